import { Counter } from 'prom-client';
import type { Dispatcher } from 'undici';
import type { GuardEntry } from '../../config/schema/policy.ts';
import type { Outbound } from '../../net/outbound.ts';
import type { Call, Target } from '../../protocol/call.ts';
import type { Telemetry } from '../../telemetry/telemetry.ts';
import { useOf } from '../selector.ts';
import type { Guard, GuardRequest, Stage } from './guard.ts';
import { GuardChain, type GuardOutcome } from './guard-chain.ts';
import { HttpGuard } from './http-guard.ts';
import { MaskGuard } from './mask-guard.ts';

/** The config's guards, and which of them see a call. */
export class GuardRegistry {
  private guards: readonly Guard[] = [];
  /** By origin. They outlive a reload, as calls in flight do. */
  private readonly pools = new Map<string, Dispatcher>();
  private readonly checks: Counter<'guard' | 'stage' | 'outcome'>;

  constructor(
    private readonly outbound: Outbound,
    private readonly maxAnswerBytes: number,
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
      const label = entry.name ?? `guards[${position}]`;
      if (entry.url === undefined) return new MaskGuard(label, entry);
      const url = new URL(entry.url);
      const pool = this.pools.get(url.origin) ?? this.outbound.dispatcher(url);
      this.pools.set(url.origin, pool);
      return new HttpGuard(label, { ...entry, url: entry.url }, pool, this.maxAnswerBytes);
    });
  }

  get isEmpty(): boolean {
    return this.guards.length === 0;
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

  /** Whether any guard sees this use of a tool, prompt or resource. */
  see(use: Target): boolean {
    return this.guards.some(({ selector }) => selector.server(use.server) && selector.selects(use));
  }

  /** For a call to one server. A guard of a tool also sees that tool's tasks. */
  forCall(call: Call, target: Target, findTool?: GuardRequest['findTool']): GuardChain | undefined {
    if (this.guards.length === 0) return undefined;
    const { server, kind, name } = target;
    const use = kind === 'method' ? target : useOf(server, { kind, name });
    const sees = ({ selector }: Guard) => selector.selects(target) || selector.selects(use);
    return this.chain(call, target, [server], sees, findTool);
  }

  /** For what the gateway answers itself, such as a list. Only a guard that names the method sees it. */
  forAnswer(call: Call, target: Target, servers: readonly string[]): GuardChain | undefined {
    return this.chain(call, target, servers, ({ selector }) => selector.method?.(target.method));
  }

  /** For what a server says between calls. It could be about any tool, so every guard of those servers sees it. */
  forStream(call: Call, target: Target, servers: readonly string[]): GuardChain | undefined {
    return this.chain(call, target, servers, () => true);
  }

  async close(): Promise<void> {
    await Promise.all([...this.pools.values()].map((pool) => pool.destroy()));
  }

  private chain(
    call: Call,
    target: Target,
    servers: readonly string[],
    sees: (guard: Guard) => unknown,
    findTool?: GuardRequest['findTool'],
  ) {
    const guards = this.guards.filter((guard) => servers.some(guard.selector.server) && sees(guard));
    if (guards.length === 0) return undefined;
    const { log, audit } = this.telemetry;
    const { requestId } = call.record;
    const observe = ({ label: guard }: Guard, stage: Stage, outcome: GuardOutcome, err?: unknown) => {
      this.checks.inc({ guard, stage, outcome });
      if (outcome === 'failed') log.warn({ err, guard, stage, requestId }, 'A guard failed, so it blocks.');
      if (outcome !== 'allow') audit.event('guard.acted', { requestId, server: target.server, guard, stage, outcome });
    };
    return new GuardChain(guards, call, target, observe, findTool);
  }
}
