import type { Catalog } from '../../catalog/catalog.ts';
import { isNotConnected } from '../../credentials/faults.ts';
import { NOBODY, ownCall, ownRequest } from '../../protocol/call.ts';
import type { ByteBudget } from '../../runtime/byte-budget.ts';
import type { Server } from '../../upstream/server.ts';
import { type Failure, failureOf } from './failure.ts';

/** How long a result is reused for a reader who waits for the server, and for one who polls. */
const WAITING_MS = 1000;
const POLLING_MS = 10_000;

export interface ProbeResult {
  /** The last list that it gave, which a failure does not erase. */
  tools?: { name: string; description: string | undefined }[];
  failure?: Failure | undefined;
}

interface ProbeState {
  result?: ProbeResult;
  endedAt: number;
  running?: Promise<void> | undefined;
}

/** Asks servers for their tools on the admins' behalf: one request at a time, however many are looking. */
export class ServerProbe {
  private readonly states = new WeakMap<Server, ProbeState>();

  constructor(
    private readonly catalog: Catalog,
    private readonly budget: ByteBudget,
  ) {}

  /** Without `wait` it gives the last result at once, and none before the first. */
  async of(server: Server, wait: boolean): Promise<ProbeResult | undefined> {
    const state = this.states.get(server) ?? { endedAt: Number.NEGATIVE_INFINITY };
    this.states.set(server, state);
    if (performance.now() - state.endedAt > (wait ? WAITING_MS : POLLING_MS)) {
      state.running ??= this.ask(server).then((found) => {
        state.result = { ...state.result, ...found };
        state.endedAt = performance.now();
        state.running = undefined;
      });
    }
    if (wait) await state.running;
    return state.result;
  }

  private async ask(server: Server): Promise<ProbeResult> {
    const call = ownCall(ownRequest('tools/list'), this.budget.reservation(NOBODY.key));
    try {
      // A list may be kept for hours, and then says nothing about the server's health.
      const answeredAt = this.catalog.latestOf(server, 'tools/list')?.answeredAt ?? 0;
      const renew = server.health.problem !== undefined || performance.now() - answeredAt > POLLING_MS;
      const { items } = await this.catalog.get(server, call, 'tools/list', {
        renew,
        maxAgeMs: POLLING_MS,
        optional: true,
      });
      const tools = [...items.values()].map(({ name, definition }) => ({
        name,
        description: definition.get('description')?.string,
      }));
      const failure = await server.probeService(call).then(
        () => undefined,
        (error) => failureOf(server, error),
      );
      return { tools, failure };
    } catch (error) {
      if (!isNotConnected(error)) return { failure: failureOf(server, error) };
      // It asked for a person's account, so it is up.
      server.health.succeeded();
      return { failure: undefined };
    } finally {
      call.reservation.close();
    }
  }
}
