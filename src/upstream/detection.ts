import type { Json } from '../json/json.ts';
import { type Call, isFromLegacyHost, sideCall } from '../protocol/call.ts';
import { Fault, HEADER_MISMATCH, MISSING_CAPABILITY, UNSUPPORTED_VERSION } from '../protocol/errors.ts';
import type { Message } from '../protocol/message.ts';
import { LEGACY_VERSIONS, MODERN_VERSION } from '../protocol/versions.ts';
import type { DualEra } from './dual-era.ts';
import { badReply, Mismatch } from './faults.ts';
import type { CommonSession, Upstream, UpstreamContext } from './upstream.ts';

/** Some legacy servers say nothing to a method that they do not know. After this long, the next candidate is tried too. */
const SILENCE_MS = 3000;

/** One era and transport that a server might use. It holds nothing open until it is used. */
export interface Candidate extends Upstream {
  /** Answers detection's `probe`, where that depends on the call that is waiting. */
  probe?(probe: Call, waiting: Call): Promise<Message>;
  /** Another candidate has worked, so what this one is still opening is not needed. */
  giveUp?(reason: Fault): void;
}

export interface Candidates {
  /** In order of preference. */
  readonly all: readonly Candidate[];
  /** Present where a modern server might also issue legacy sessions. */
  readonly dualEra?: DualEra | undefined;
}

/** Detects again, for a call that the server did not run. `undefined`: the call has been retried already. */
export type Reconsider = (call: Call) => Promise<Upstream | undefined>;

/** Detects a server's era and transport. Only a success is remembered, never an outage or a refused credential. */
export class Detection implements Upstream {
  private readonly candidates: readonly Candidate[];
  private readonly dualEra: DualEra | undefined;
  private current: Candidate | undefined;
  private readonly retried = new WeakSet<Call>();

  constructor(
    private readonly context: UpstreamContext,
    candidates: (reconsider: Reconsider) => Candidates,
    /** What the candidates share, and is closed after them. */
    private readonly shared?: { close(): Promise<void> },
  ) {
    const { all, dualEra } = candidates(async (call) => {
      if (this.retried.has(call)) return undefined;
      this.retried.add(call);
      if (isFromLegacyHost(call) && dualEra?.issuesSessions) dualEra.invalidate();
      await this.detect(call);
      return this.choose(call);
    });
    this.candidates = all;
    this.dualEra = dualEra;
  }

  get perCaller(): boolean {
    return (this.current?.perCaller ?? true) || this.dualEra?.issuesSessions === true;
  }

  get detected(): Upstream['detected'] {
    return this.current?.detected ?? {};
  }

  commonSession(call: Call): CommonSession | undefined {
    const { current, dualEra } = this;
    const isBridged = current?.detected.era === 'modern' && dualEra?.issuesSessions && isFromLegacyHost(call);
    return (isBridged ? dualEra.legacy : current)?.commonSession?.(call);
  }

  send(call: Call): Promise<Message> {
    const chosen = this.current ? this.choose(call) : this.detect(call).then(() => this.choose(call));
    return chosen instanceof Promise ? chosen.then((found) => found.send(call)) : chosen.send(call);
  }

  /** Another replica may have opened a session with a server that this one has never reached. */
  async deliver(call: Call): Promise<void> {
    const { current, dualEra } = this;
    if (call.session === undefined) await (current ?? (await this.detect(call))).deliver(call);
    else if (current?.detected.era === 'modern' && dualEra && dualEra.issuesSessions !== false)
      await dualEra.legacy.deliver(call);
    else if (current) await current.deliver(call);
    else await Promise.all(this.candidates.map((candidate) => candidate.deliver(call)));
  }

  release(caller: string, exceptConnection?: string): void {
    for (const candidate of this.candidates) candidate.release?.(caller, exceptConnection);
  }

  async idle(): Promise<void> {
    await Promise.all(this.candidates.map((candidate) => candidate.idle()));
  }

  async close(): Promise<void> {
    for (const candidate of this.candidates.toReversed()) await candidate.close();
    await this.shared?.close();
  }

  /** The detected candidate or, for a legacy host, a legacy session if the server also has those. */
  private choose(call: Call): Upstream | Promise<Upstream> {
    const { dualEra } = this;
    const current = this.current as Candidate;
    if (!dualEra || current.detected.era !== 'modern' || !isFromLegacyHost(call)) return current;
    const chosen = () => (dualEra.issuesSessions ? dualEra.legacy : current);
    if (!dualEra.needsProbe) return chosen();
    const discover = (probe: Call) => {
      this.retried.add(probe);
      return dualEra.legacy.send(probe);
    };
    return dualEra.probe(call, discover).then(chosen);
  }

  private async detect(call: Call): Promise<Upstream> {
    const found = await call.cancellation.scope((cancellation) => {
      const probe = { ...sideCall(call, 'server/discover'), cancellation };
      this.retried.add(probe);
      return this.firstToAnswer(probe, call).finally(() => cancellation.cancel());
    });
    if (found === this.current) return found;
    const { name, telemetry } = this.context;
    this.current = found;
    this.dualEra?.invalidate();
    telemetry.log.info({ server: name, ...found.detected }, 'Detected how a server speaks.');
    const superseded = new Mismatch(badReply(name, 'speaks another protocol'));
    for (const other of this.candidates) if (other !== found) other.giveUp?.(superseded);
    return found;
  }

  /** A silent candidate is still waited for, because the server may only be slow to start. */
  private firstToAnswer(probe: Call, waiting: Call): Promise<Candidate> {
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
          reject(mostInformative(refusals) ?? badReply(context.name, `does not speak ${MODERN_VERSION}`));
        };
        // Callers' sessions are not given up for an older transport just because the server is slow.
        const holdsSessions = candidate === this.current && candidate.detected.era === 'legacy';
        if (!holdsSessions) probe.cancellation.sleep(silence).then(() => start(index + 1), reject);
        (candidate.probe?.(probe, waiting) ?? candidate.send(probe)).then(
          (response) => (isModern(response) ? resolve(candidate) : refuse()),
          (error) => (mayBeAnotherCandidate(error, candidate) ? refuse(error) : reject(error)),
        );
      };
      start(0);
    });
  }
}

/** A legacy server, or a firewall in front of it, may forbid the unknown method `server/discover` or crash on it. */
function mayBeAnotherCandidate(fault: Fault, { detected }: Candidate): boolean {
  if (fault instanceof Mismatch || fault.kind === 'server_bad_reply') return true;
  if (detected.era !== 'modern' || detected.transport !== 'http' || !(fault instanceof Fault)) return false;
  const { response, unsent } = fault.details;
  return response ? response.status === 403 || response.status === 502 : fault.kind === 'server_unreachable' && !unsent;
}

/** An outage or a refusal explains the most, and a bare status the least. */
function mostInformative(refusals: readonly (Fault | undefined)[]): Fault | undefined {
  const faults = refusals.filter((fault) => fault !== undefined);
  const outage = faults.find((fault) => !(fault instanceof Mismatch) && fault.kind !== 'server_bad_reply');
  return outage ?? faults.findLast(({ details }) => !details.response) ?? faults[0];
}

/** Versioning, "Backward Compatibility": only a discovery or a modern error shows a modern server. */
export function isModern({ result, error, errorCode }: Message): boolean {
  if (result) return result.get('supportedVersions')?.kind === 'array' && !onlyLegacy(result.get('supportedVersions'));
  if (errorCode === UNSUPPORTED_VERSION) return !onlyLegacy(error?.get('data')?.get('supported'));
  return errorCode === HEADER_MISMATCH || errorCode === MISSING_CAPABILITY;
}

/** A legacy server without sessions may serve a modern request in its own way. Only a repeatable request is checked for that. */
export function looksLegacy(response: Message, request: Message): boolean {
  if (response.result?.get('resultType') || !request.isRepeatable) return false;
  return response.result !== undefined || (request.method === 'server/discover' && !isModern(response));
}

/** Whether all that we have in common with a server is legacy. */
function onlyLegacy(versions: Json | undefined): boolean {
  const names = versions?.items.map((version) => version.string ?? '') ?? [];
  return !names.includes(MODERN_VERSION) && names.some((name) => LEGACY_VERSIONS.includes(name));
}

/** After a `Mismatch`, detects the server again and retries the call once. */
export async function retryMismatch(error: unknown, call: Call, reconsider: Reconsider): Promise<Message> {
  const upstream = error instanceof Mismatch && (await reconsider(call));
  if (!upstream) throw error;
  return upstream.send(call);
}

/** Detects again after a reply that suggests another era. Returns the new upstream only if the era did change. */
export async function successorOf(asked: Upstream, call: Call, reconsider?: Reconsider): Promise<Upstream | undefined> {
  const found = await reconsider?.(call).catch(() => undefined);
  return found === asked ? undefined : found;
}
