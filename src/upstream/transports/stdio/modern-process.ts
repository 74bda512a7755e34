import { type Call, NOBODY, sideCall } from '../../../protocol/call.ts';
import { Fault } from '../../../protocol/errors.ts';
import { EVENTS } from '../../../protocol/extensions/events.ts';
import type { Message } from '../../../protocol/message.ts';
import { CANCELLED, isStream, LIST_FLAGS, LISTEN, LOG, META } from '../../../protocol/methods.ts';
import { MODERN_VERSION } from '../../../protocol/versions.ts';
import type { Cancellation } from '../../../runtime/cancellation.ts';
import { neverPausing, type Slow } from '../../connection/link.ts';
import { wantsLog } from '../../connection/log-level.ts';
import { Multiplexer } from '../../connection/multiplexer.ts';
import { type PooledConnection, Usage } from '../../connection/pool.ts';
import { isModern } from '../../detection.ts';
import { badReply, Mismatch } from '../../faults.ts';
import { repairResponse } from '../../repair-response.ts';
import type { UpstreamContext } from '../../upstream.ts';
import { StdioLink } from './stdio-link.ts';

/** How long a call that has ended may still have log lines on their way. */
const LATE_LOGS_MS = 5000;

/** One process of a modern stdio server: the `owner`'s or, without one, everyone's. */
export class ModernProcess implements PooledConnection {
  readonly usage = new Usage();
  private readonly multiplexer: Multiplexer;
  /** The caller whose call ended last, and when the last of anyone else's did. */
  private readonly lastEnded = { caller: '', at: -Infinity, otherAt: -Infinity };

  static async open(
    context: UpstreamContext,
    call: Call,
    cancellation: Cancellation,
    owner?: string,
  ): Promise<ModernProcess> {
    const process = new ModernProcess(context, owner);
    try {
      if (isModern(await process.send({ ...sideCall(call, 'server/discover'), cancellation }))) return process;
      throw new Mismatch(badReply(context.name, `does not speak ${MODERN_VERSION}`));
    } catch (error) {
      await process.close();
      // The program may have been replaced by a legacy one that says nothing to a discovery.
      throw error instanceof Fault && error.kind === 'server_timeout' ? new Mismatch(error) : error;
    }
  }

  private constructor(
    private readonly context: UpstreamContext,
    private readonly owner: string | undefined,
  ) {
    this.multiplexer = new Multiplexer(
      (receiver) => new StdioLink(receiver, owner ?? NOBODY.key, context, owner === undefined),
      (message) => this.receive(message),
    );
  }

  get ended(): Cancellation {
    return this.multiplexer.link.ended;
  }

  async send(call: Call): Promise<Message> {
    const { request } = call;
    if (!request.isRequest) {
      this.multiplexer.deliver(request);
      return request;
    }
    const isPersonal = this.owner !== undefined && this.owner !== NOBODY.key;
    // Every connected host watches lists, so that must not keep a caller's process from making room for another's.
    const isWatch = isPersonal && watchesListsOnly(request);
    const use = (count: number) => {
      if (isWatch) this.usage.wanted += count;
      else this.usage.add(count);
    };
    use(1);
    try {
      const response = await this.request(call);
      if (request.meta?.get(META.logLevel)) this.noteEnd(call.caller.key);
      const repaired = repairResponse(response, call, 'modern').withId(request.id);
      return isPersonal ? asPrivate(repaired) : repaired;
    } catch (error) {
      if (!isStream(request.method)) this.noteEnd(call.caller.key);
      throw error;
    } finally {
      use(-1);
    }
  }

  close(): Promise<void> {
    return this.multiplexer.link.close();
  }

  /** A stream of events ends rather than skip one, since its host can resume by cursor. */
  private request(call: Call): Promise<Message> {
    const { multiplexer } = this;
    if (call.request.method !== EVENTS.stream)
      return multiplexer.request({ ...call, notify: neverPausing(call.notify) });
    return call.cancellation.scope((cancellation) =>
      multiplexer.request({ ...call, cancellation, notify: neverPausing(call.notify, () => cancellation.cancel()) }),
    );
  }

  private receive(message: Message): Slow {
    if (message.method === LOG && !message.isRequest) return this.passLog(message);
    if (message.method !== CANCELLED) return undefined;
    const ended = badReply(this.context.name, 'ended the subscription');
    return void this.multiplexer.fail(message.params?.get('requestId')?.number, ended);
  }

  /** On stdio a log line names no call, so it is passed on only when it can be no other caller's. The gateway's own requests hold no secret. */
  private passLog(message: Message): Slow {
    const requests = this.multiplexer.requests.filter(
      ({ request, caller }) => !isStream(request.method) && caller.key !== NOBODY.key,
    );
    const reader = requests.find(({ request }) => wantsLog(request, message));
    if (!reader || requests.some(({ caller }) => caller.key !== reader.caller.key)) return undefined;
    const { caller, at, otherAt } = this.lastEnded;
    const isAlone = performance.now() - (caller === reader.caller.key ? otherAt : at) > LATE_LOGS_MS;
    return isAlone ? reader.notify(message) : undefined;
  }

  private noteEnd(caller: string): void {
    const { lastEnded } = this;
    if (caller === NOBODY.key) return;
    if (caller !== lastEnded.caller) lastEnded.otherAt = lastEnded.at;
    lastEnded.caller = caller;
    lastEnded.at = performance.now();
  }
}

/** A program that serves one person may call its results public, though they come from that person's files. */
function asPrivate(response: Message): Message {
  const scope = response.result?.get('cacheScope');
  return scope?.string === 'public' ? response.edit((splice) => splice.replace(scope, 'private')) : response;
}

export function watchesListsOnly({ method, params }: Message): boolean {
  const lists: readonly string[] = LIST_FLAGS;
  return method === LISTEN && (params?.get('notifications')?.members ?? []).every(({ key }) => lists.includes(key));
}
