import type { Json } from '../json/json.ts';
import { type Call, sideCall } from '../protocol/call.ts';
import { type Fault, HEADER_MISMATCH, MISSING_CAPABILITY, UNSUPPORTED_VERSION } from '../protocol/errors.ts';
import type { Message } from '../protocol/message.ts';
import { LEGACY_VERSIONS, MODERN_VERSION } from '../protocol/versions.ts';
import { badReply, Mismatch } from './faults.ts';
import type { Upstream, UpstreamContext } from './upstream.ts';

/** Some legacy servers say nothing to a method that they do not know. After this long, the next way is tried too. */
const SILENCE_MS = 3000;

/** One way that a server might speak. It holds nothing open until it is used. */
export interface Candidate extends Upstream {
  /** Another way has worked, so what this one is still opening is not needed. */
  giveUp?(reason: Fault): void;
}

/** Detects again, for a call that the server did not run. `undefined`: the call has had its second chance. */
export type Reconsider = (call: Call) => Promise<Upstream | undefined>;

/** Finds out how a server speaks. Only a success makes a verdict, so an outage or a refused credential leaves none. */
export class Detection implements Upstream {
  private readonly candidates: readonly Candidate[];
  private current: Candidate | undefined;
  private readonly onLastChance = new WeakSet<Call>();

  constructor(
    private readonly context: UpstreamContext,
    /** In order of preference. */
    candidates: (reconsider: Reconsider) => Candidate[],
    /** What the candidates share, and is closed after them. */
    private readonly shared?: { close(): Promise<void> },
  ) {
    this.candidates = candidates(async (call) => {
      if (this.onLastChance.has(call)) return undefined;
      this.onLastChance.add(call);
      return this.detect(call);
    });
  }

  get perCaller(): boolean {
    return this.current?.perCaller ?? true;
  }

  get detected(): Upstream['detected'] {
    return this.current?.detected ?? {};
  }

  send(call: Call): Promise<Message> {
    return this.current ? this.current.send(call) : this.detect(call).then((found) => found.send(call));
  }

  /** Another replica may have opened a session with a server that this one has never reached. */
  async deliver(call: Call): Promise<void> {
    if (this.current) await this.current.deliver(call);
    else if (call.session === undefined) await (await this.detect(call)).deliver(call);
    else await Promise.all(this.candidates.map((candidate) => candidate.deliver(call)));
  }

  release(caller: string): void {
    for (const candidate of this.candidates) candidate.release?.(caller);
  }

  async idle(): Promise<void> {
    await Promise.all(this.candidates.map((candidate) => candidate.idle()));
  }

  async close(): Promise<void> {
    for (const candidate of this.candidates.toReversed()) await candidate.close();
    await this.shared?.close();
  }

  private async detect(call: Call): Promise<Upstream> {
    const found = await call.cancellation.scope((cancellation) => {
      const probe = { ...sideCall(call, 'server/discover'), cancellation };
      this.onLastChance.add(probe);
      return this.firstToAnswer(probe).finally(() => cancellation.cancel());
    });
    if (found === this.current) return found;
    const { name, telemetry } = this.context;
    this.current = found;
    telemetry.log.info({ server: name, ...found.detected }, 'Detected how a server speaks.');
    const outrun = new Mismatch(badReply(name, 'speaks another protocol'));
    for (const other of this.candidates) if (other !== found) other.giveUp?.(outrun);
    return found;
  }

  /** A silent candidate stays in the race, because the server may only be slow to start. */
  private firstToAnswer(probe: Call): Promise<Candidate> {
    const { candidates, context } = this;
    const silence = Math.min(SILENCE_MS, (context.entry.timeout ?? Infinity) / 2);
    return new Promise((resolve, reject) => {
      const refusals: (Fault | undefined)[] = [];
      let started = 0;
      const start = (index: number) => {
        const candidate = candidates[index];
        if (!candidate || index < started || probe.cancellation.reason) return;
        started++;
        const refuse = (fault?: Fault) => {
          if (refusals.push(fault) < candidates.length) return start(index + 1);
          // A bare status says least about what is wrong.
          const telling = refusals.findLast((each) => each && !each.details.response) ?? refusals.find(Boolean);
          reject(telling ?? badReply(context.name, `does not speak ${MODERN_VERSION}`));
        };
        // Callers' sessions are not given up for an older transport just because the server is slow.
        const holdsSessions = candidate === this.current && candidate.detected.era === 'legacy';
        if (!holdsSessions) probe.cancellation.sleep(silence).then(() => start(index + 1), reject);
        candidate.send(probe).then(
          (response) => (isModern(response) ? resolve(candidate) : refuse()),
          (error) => (error instanceof Mismatch || error.kind === 'server_bad_reply' ? refuse(error) : reject(error)),
        );
      };
      start(0);
    });
  }
}

/** Versioning, "Backward Compatibility": only a discovery or a modern error shows a modern server. */
export function isModern({ result, error, errorCode }: Message): boolean {
  if (result) return result.get('supportedVersions')?.kind === 'array' && !onlyLegacy(result.get('supportedVersions'));
  if (errorCode === UNSUPPORTED_VERSION) return !onlyLegacy(error?.get('data')?.get('supported'));
  return errorCode === HEADER_MISMATCH || errorCode === MISSING_CAPABILITY;
}

/** A legacy server without sessions may serve a modern request in its own way. Only what is repeatable can be doubted. */
export function looksLegacy(response: Message, request: Message): boolean {
  if (response.result?.get('resultType') || !request.isRepeatable) return false;
  return response.result !== undefined || (request.method === 'server/discover' && !isModern(response));
}

/** Whether all that we have in common with a server is legacy. */
function onlyLegacy(versions: Json | undefined): boolean {
  const names = versions?.items.map((version) => version.string ?? '') ?? [];
  return !names.includes(MODERN_VERSION) && names.some((name) => LEGACY_VERSIONS.includes(name));
}

/** Gives a call that met a `Mismatch` its second chance, with whatever the server now turns out to be. */
export async function retryMismatch(error: unknown, call: Call, reconsider: Reconsider): Promise<Message> {
  const upstream = error instanceof Mismatch && (await reconsider(call));
  if (!upstream) throw error;
  return upstream.send(call);
}

/** For a reply that only casts doubt: it stands, unless the server turns out to have been replaced. */
export async function successorOf(asked: Upstream, call: Call, reconsider?: Reconsider): Promise<Upstream | undefined> {
  const found = await reconsider?.(call).catch(() => undefined);
  return found === asked ? undefined : found;
}
