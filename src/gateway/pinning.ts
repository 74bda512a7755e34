import type { Arrival, Catalog } from '../catalog/catalog.ts';
import type { Invalidation } from '../catalog/changes/invalidation.ts';
import { ServerError } from '../catalog/server-error.ts';
import { DISCOVER } from '../catalog/snapshot.ts';
import { Pins, type Review } from '../policy/pins/pins.ts';
import { instructionsIn, type Version, versionOf } from '../policy/pins/versions.ts';
import { capabilitiesOf, NOBODY, ownCall, ownRequest } from '../protocol/call.ts';
import { Fault } from '../protocol/errors.ts';
import { LIST_CHANGES, LISTS } from '../protocol/methods.ts';
import type { ByteBudget } from '../runtime/byte-budget.ts';
import type { State } from '../state/state.ts';
import type { Table } from '../state/tables/table.ts';
import type { Telemetry } from '../telemetry/telemetry.ts';
import type { Registry } from '../upstream/registry.ts';
import type { Server } from '../upstream/server.ts';
import { isConnectTool } from './routing/view.ts';

const PINNED_METHODS = ['tools/list', 'prompts/list', 'skills/list', 'events/list', 'server/discover'] as const;
const NOTIFICATIONS: Partial<Record<Version['kind'], string>> = {
  tool: LIST_CHANGES.toolsListChanged,
  prompt: LIST_CHANGES.promptsListChanged,
  skill: LIST_CHANGES.resourcesListChanged,
};
const RENEWED = { renew: true, optional: true };
/** Servers offer more to hosts that can do more, so a review always asks as the least and the most capable host. */
const USUAL_CAPABILITIES = ['{}', '{"elicitation":{"form":{},"url":{}},"roots":{},"sampling":{}}'];
/** A shorter personal value, such as a region, may be in any text by chance. */
const MIN_SECRET_LENGTH = 8;
const MAX_CAPABILITIES = 8;
const MAX_CAPABILITIES_LENGTH = 1024;

export interface PinningParts {
  readonly registry: Registry;
  readonly catalog: Catalog;
  readonly invalidation: Invalidation;
  readonly state: State;
  readonly budget: ByteBudget;
  readonly telemetry: Telemetry;
}

export interface ServerReview extends Review {
  /** Whether approval is enforced. Changes are reported either way. */
  readonly pinned: boolean;
  /** Why the server could not be asked just now. The review then holds what was seen earlier. */
  readonly problem: string | undefined;
}

/** Shows pins every definition that arrives, and lets an admin review and approve what a server offers. */
export class Pinning {
  readonly pins: Pins;
  private readonly advised = new WeakSet<Server>();

  constructor(
    table: Table<readonly Version[]>,
    private readonly parts: PinningParts,
  ) {
    const { registry, catalog, invalidation, state, telemetry } = parts;
    const isPinned = (name: string) => registry.get(name)?.entry.pin ?? false;
    // A server that swaps a definition does not announce it, and no replica must go on trusting its older list.
    const changed = (name: string, kind: Version['kind']) => {
      const notification = NOTIFICATIONS[kind];
      if (notification && isPinned(name)) void invalidation.publish({ server: name, notification });
    };
    this.pins = new Pins(table, state.vault, { isPinned, changed }, telemetry);
    catalog.onArrival((arrival) => this.observe(arrival));
    registry.onChange(() => this.advise());
    this.advise();
  }

  /** Asks the server what it offers now, unless `ask` is false, and compares that with what is approved. */
  async review(server: Server, ask = true): Promise<ServerReview> {
    const problem = ask ? await this.refresh(server) : undefined;
    return { ...(await this.pins.review(server.name)), pinned: server.entry.pin, problem: problem?.message };
  }

  /**
   * With `fingerprints` from a review, pins exactly what the admin saw, or throws `StaleApproval`. Without them, pins
   * all that the server offers now. `by` is added to the audit record.
   */
  async approve(server: Server, fingerprints?: readonly string[], by: object = {}): Promise<Version[]> {
    const problem = await this.refresh(server);
    // A server that needs a person's credential cannot be asked by the gateway. What callers were shown has to do.
    if (problem && !fingerprints) {
      const { pending, approved } = await this.pins.review(server.name);
      if (!(server.entry.auth || server.upstream.connectTool) || pending.length + approved.length === 0) throw problem;
    }
    return this.pins.approve(server.name, fingerprints, by);
  }

  forget(name: string): Promise<void> {
    return this.pins.forget(name);
  }

  private observe(arrival: Arrival): void {
    const { server, method, snapshot } = arrival;
    if (repeatsPersonalValue(arrival)) return;
    const audience = this.audienceOf(arrival);
    // What a caller gets before they connect an account says nothing about the server.
    const hasAccounts = server.upstream.connectTool !== undefined;
    if (method === DISCOVER) {
      const instructions = instructionsIn(snapshot.result);
      if (hasAccounts && !instructions) return;
      const items = new Map(instructions && [[instructions.name, instructions]]);
      const digest = instructions ? versionOf(instructions).fingerprint : '';
      this.pins.see(server.name, { kind: 'server', audience, items, digest });
      return;
    }
    const { kind } = LISTS[method];
    const { items, absent } = snapshot;
    if (
      kind === 'resource' ||
      absent ||
      (hasAccounts && [...items.values()].every((item) => isConnectTool(server, item)))
    )
      return;
    this.pins.see(server.name, { kind, audience, items, digest: items.digest });
  }

  private async refresh(server: Server): Promise<Fault | undefined> {
    const { catalog, invalidation, budget } = this.parts;
    const reservation = budget.reservation(NOBODY.key);
    let problem: unknown;
    const ask = async (capabilities: string, method: (typeof PINNED_METHODS)[number]) => {
      const call = ownCall(ownRequest(method, {}, Buffer.from(capabilities)), reservation);
      try {
        await (method === DISCOVER
          ? catalog.get(server, call, method, RENEWED)
          : catalog.offered(server, call, method, RENEWED));
      } catch (error) {
        problem ??= error;
      }
    };
    await this.pins.refresh(server.name, async (audiences) => {
      const seen = audiences.filter((audience) => audience.startsWith('{'));
      const all = [...new Set([...USUAL_CAPABILITIES, ...seen])].slice(0, MAX_CAPABILITIES);
      invalidation.invalidateLocal(server.name, PINNED_METHODS);
      await Promise.all(all.flatMap((capabilities) => PINNED_METHODS.map((method) => ask(capabilities, method))));
      reservation.close();
    });
    if (!(problem instanceof ServerError)) return problem === undefined ? undefined : Fault.from(problem);
    return new Fault('server_refused', `The server "${server.name}" refused to list what it offers.`);
  }

  /** Whom a list was for. Where that is only a set of capabilities it is their text, so that a review can ask again. */
  private audienceOf({ call, owner: caller = '' }: Arrival): string {
    const capabilities = capabilitiesOf(call).text;
    const cursor = call.request.params?.get('cursor')?.string ?? '';
    if (!caller && !cursor && capabilities.length <= MAX_CAPABILITIES_LENGTH) return capabilities;
    return this.parts.state.keys.digest('audience', `${caller} ${capabilities} ${cursor}`);
  }

  private advise(): void {
    for (const server of this.parts.registry.servers()) {
      if (!server.entry.pin || this.pins.hasAny(server.name) || this.advised.has(server)) continue;
      this.advised.add(server);
      const how = `Review it in the console, or send POST /api/servers/${server.name}/approve to the admin port.`;
      const message = `The server "${server.name}" is pinned, and serves no tool or prompt until one is approved. ${how}`;
      this.parts.telemetry.log.warn({ server: server.name }, message);
    }
  }
}

/** Pins log definitions and show them to admins, which a person's own key must not be. */
function repeatsPersonalValue({ server, call, snapshot: { result, items } }: Arrival): boolean {
  const values = server.upstream.personalValuesOf?.(call.caller) ?? [];
  const isListed = (value: string) =>
    [result, ...items.arrays].some(({ bytes }) => bytes.includes(JSON.stringify(value).slice(1, -1)));
  return values.some((value) => value.length >= MIN_SECRET_LENGTH && isListed(value));
}
