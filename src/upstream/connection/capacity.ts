import { NOBODY } from '../../protocol/call.ts';
import { Fault } from '../../protocol/errors.ts';
import type { Cancellation } from '../../runtime/cancellation.ts';
import { SerialQueue } from '../../runtime/serial-queue.ts';
import type { UpstreamContext } from '../upstream.ts';

/** However small its share, a caller may run a legacy and a modern host. */
const MIN_PROCESSES = 2;
const POLL_MS = 20;
/** A caller waits for room until the queue has stood still for `STALL_MS`, and never longer than `MAX_WAIT_MS`. */
const STALL_MS = 5000;
const MAX_WAIT_MS = 60_000;
/** Work that has been running for longer than this is not about to finish. */
const BRIEF_MS = 1000;

/** A process or session that counts against the caps. */
export interface Occupant {
  readonly owner: string;
  readonly isOpening: boolean;
  readonly usedAt: number;
  /** When it will be closed for idleness: `Infinity` while it is opening or busy. */
  expiresAt(now: number): number;
  close(): Promise<void> | undefined;
}

interface FullCap {
  /** Whose queue waits for it: a caller's, or with `undefined` everyone's. */
  readonly owner: string | undefined;
  readonly setting: string;
  readonly occupants: Occupant[];
  /** Finishes the sentence "The server ...". */
  readonly problem: string;
}

/** The caps on one server's processes or sessions. At a cap the longest idle is closed, and with none idle callers queue. */
export class Capacity {
  readonly occupants = new Set<Occupant>();
  private readonly queues = new SerialQueue();
  private admittedAt = 0;

  constructor(
    private readonly context: UpstreamContext,
    private readonly holds: 'process' | 'session',
  ) {}

  hasRoomFor(owner: string): boolean {
    return this.fullCap(owner) === undefined;
  }

  /** Only a promise at a cap. It resolves once the occupant whose place was taken has closed. */
  admit(occupant: Occupant, cancellation: Cancellation): Promise<void> | undefined {
    const cap = this.fullCap(occupant.owner);
    if (!cap) return void this.occupants.add(occupant);
    const since = performance.now();
    const turn = this.queues.run(cap.owner === undefined ? 'all' : `of ${cap.owner}`, async () => {
      for (;;) {
        if (cancellation.reason) throw cancellation.reason;
        const admitted = this.tryToAdmit(occupant, since);
        if (admitted) return admitted;
        await cancellation.sleep(POLL_MS);
      }
    });
    return turn.then(({ room }) => room);
  }

  private tryToAdmit(occupant: Occupant, since: number): { room: Promise<void> | undefined } | undefined {
    const now = performance.now();
    const cap = this.fullCap(occupant.owner);
    const [idlest] = (cap?.occupants ?? [])
      .filter((each) => each.expiresAt(now) < Infinity)
      .sort((a, b) => a.expiresAt(now) - b.expiresAt(now) || a.usedAt - b.usedAt);
    // The process that answers lists holds no one's state, so it is worth a short wait to close that one instead.
    const isSoonFree = (each: Occupant) =>
      each.owner === NOBODY.key && each.expiresAt(now) === Infinity && (each.isOpening || now - each.usedAt < BRIEF_MS);
    if (idlest && idlest.owner !== NOBODY.key && now - since < STALL_MS && cap?.occupants.some(isSoonFree))
      return undefined;
    if (cap && !idlest) {
      if (cap.occupants.some(({ isOpening }) => isOpening)) this.admittedAt = now;
      if (now - Math.max(since, this.admittedAt) < STALL_MS && now - since < MAX_WAIT_MS) return undefined;
      const message = `The server "${this.context.name}" ${cap.problem}. Try again shortly.`;
      throw new Fault('server_busy', message, { unsent: true });
    }
    this.admittedAt = now;
    this.occupants.add(occupant);
    if (!idlest) return { room: undefined };
    this.occupants.delete(idlest);
    const { name: server, telemetry } = this.context;
    telemetry.log.info({ server, cap: cap?.setting }, `An idle ${this.holds} was closed to make room for another.`);
    return { room: idlest.close() };
  }

  private fullCap(owner: string): FullCap | undefined {
    const { processes, sessionsPerCaller, callerShare } = this.context.bounds;
    const all = [...this.occupants];
    const own = all.filter((each) => each.owner === owner);
    const yours = (setting: string, what: string) => {
      return { owner, setting, occupants: own, problem: `has ${own.length} busy ${what} of yours (${setting})` };
    };
    if (own.length >= sessionsPerCaller) return yours('bounds.sessionsPerCaller', 'sessions');
    if (this.holds !== 'process') return undefined;
    // Otherwise one caller, by varying its capabilities, could close every other caller's process.
    if (own.length >= Math.max(processes * callerShare, MIN_PROCESSES)) return yours('bounds.callerShare', 'processes');
    if (all.length < processes) return undefined;
    const advice = 'If callers may share one process, the operator can set "shared: true"';
    const problem = `has ${all.length} busy processes (bounds.processes). ${advice}`;
    return { owner: undefined, setting: 'bounds.processes', occupants: all, problem };
  }
}
