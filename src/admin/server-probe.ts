import type { Catalog } from '../catalog/catalog.ts';
import { ServerError } from '../catalog/server-error.ts';
import { NOBODY, ownCall, ownRequest } from '../protocol/call.ts';
import { Fault } from '../protocol/errors.ts';
import type { ByteBudget } from '../runtime/byte-budget.ts';
import type { Server } from '../upstream/server.ts';

/** How long a finding stands for a reader who waits for the server, and for one who polls. */
const WAITING_MS = 1000;
const POLLING_MS = 10_000;

export interface ProbeResult {
  /** The last list that it gave, which a failure does not erase. */
  tools?: { name: string; description: string | undefined }[];
  problem?: string | undefined;
}

interface Checkup {
  finding?: ProbeResult;
  endedAt: number;
  running?: Promise<void> | undefined;
}

/** Asks servers for their tools on the admins' behalf: one request at a time, however many are looking. */
export class ServerProbe {
  private readonly checkups = new WeakMap<Server, Checkup>();

  constructor(
    private readonly catalog: Catalog,
    private readonly budget: ByteBudget,
  ) {}

  /** Without `wait` it gives the last finding at once, and none before the first. */
  async of(server: Server, wait: boolean): Promise<ProbeResult | undefined> {
    const checkup = this.checkups.get(server) ?? { endedAt: Number.NEGATIVE_INFINITY };
    this.checkups.set(server, checkup);
    if (performance.now() - checkup.endedAt > (wait ? WAITING_MS : POLLING_MS)) {
      checkup.running ??= this.ask(server).then((found) => {
        checkup.finding = { ...checkup.finding, ...found };
        checkup.endedAt = performance.now();
        checkup.running = undefined;
      });
    }
    if (wait) await checkup.running;
    return checkup.finding;
  }

  private async ask(server: Server): Promise<ProbeResult> {
    const call = ownCall(ownRequest('tools/list'), this.budget.reservation(NOBODY.key));
    try {
      const listing = await this.catalog.known(server, call, 'tools/list');
      // A list may be kept for hours, and then says nothing about the server's health.
      if (server.health.problem || performance.now() - (listing?.fetchedAt ?? Infinity) > POLLING_MS) {
        await this.catalog.promptly(server, call, (bounded) => server.send(bounded));
      }
      const tools = [...(listing?.items.values() ?? [])].map(({ name, definition }) => ({
        name,
        description: definition.get('description')?.string,
      }));
      return { tools, problem: undefined };
    } catch (error) {
      return { problem: error instanceof ServerError ? error.message : Fault.from(error).message };
    } finally {
      call.reservation.close();
    }
  }
}
