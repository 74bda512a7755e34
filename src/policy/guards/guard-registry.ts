import { Counter } from 'prom-client';
import type { Dispatcher } from 'undici';
import type { GuardEntry } from '../../config/schema/policy.ts';
import type { Outbound } from '../../net/outbound.ts';
import type { Call, Target } from '../../protocol/call.ts';
import type { Telemetry } from '../../telemetry/telemetry.ts';
import { useOf } from '../selector.ts';
import { Guard } from './guard.ts';
import { GuardChain } from './guard-chain.ts';

/** The config's guards, and which of them see a call. */
export class GuardRegistry {
  private guards: readonly Guard[] = [];
  /** By origin. They outlive a reload, as calls in flight do. */
  private readonly pools = new Map<string, Dispatcher>();
  private readonly checks: Counter<'guard' | 'stage' | 'outcome'>;

  constructor(
    private readonly outbound: Outbound,
    private readonly largestAnswer: number,
    private readonly telemetry: Telemetry,
  ) {
    this.checks = new Counter({
      name: 'portico_guard_checks_total',
      help: 'Messages sent to guards, by what came of it: allow, block, rewrite or failed.',
      labelNames: ['guard', 'stage', 'outcome'],
      registers: [telemetry.registry],
    });
  }

  configure(entries: readonly GuardEntry[]): void {
    this.guards = entries.map((entry, position) => {
      const url = new URL(entry.url);
      const pool = this.pools.get(url.origin) ?? this.outbound.dispatcher(url);
      this.pools.set(url.origin, pool);
      return new Guard(entry.name ?? `guards[${position}]`, entry, pool, this.largestAnswer);
    });
  }

  selectByName(server: string): boolean {
    return this.guards.length > 0 && this.guards.some(({ selector }) => !selector.blanket && selector.server(server));
  }

  /** Whether a guard, which is told who calls, could give callers different results from any of the servers. */
  seeResults(servers: ReadonlyMap<string, unknown>): boolean {
    return this.guards.some(
      ({ entry, selector }) => entry.on.includes('result') && [...servers.keys()].some(selector.server),
    );
  }

  /** For a call to one server. A guard of a tool also sees that tool's tasks. */
  forCall(call: Call, target: Target): GuardChain | undefined {
    if (this.guards.length === 0) return undefined;
    const { server, kind, name } = target;
    const use = kind === 'method' ? target : useOf(server, { kind, name });
    return this.screen(call, target, [server], ({ selector }) => selector.selects(target) || selector.selects(use));
  }

  /** For what the gateway answers itself, such as a list. Only a guard that names the method sees it. */
  forAnswer(call: Call, target: Target, servers: readonly string[]): GuardChain | undefined {
    return this.screen(call, target, servers, ({ selector }) => selector.method?.(target.method));
  }

  /** For what a server says between calls. It could be about any tool, so every guard of those servers sees it. */
  forStream(call: Call, target: Target, servers: readonly string[]): GuardChain | undefined {
    return this.screen(call, target, servers, () => true);
  }

  async close(): Promise<void> {
    await Promise.all([...this.pools.values()].map((pool) => pool.destroy()));
  }

  private screen(call: Call, target: Target, servers: readonly string[], sees: (guard: Guard) => unknown) {
    const guards = this.guards.filter((guard) => servers.some(guard.selector.server) && sees(guard));
    if (guards.length === 0) return undefined;
    const { log, audit } = this.telemetry;
    const { requestId } = call.record;
    return new GuardChain(guards, call, target, ({ label: guard }, stage, outcome, err) => {
      this.checks.inc({ guard, stage, outcome });
      if (outcome === 'failed') log.warn({ err, guard, stage, requestId }, 'A guard failed, so it blocks.');
      if (outcome !== 'allow') audit.event('guard.acted', { requestId, server: target.server, guard, stage, outcome });
    });
  }
}
