import { Json } from '../../../json/json.ts';
import { Splice } from '../../../json/splice.ts';
import { BlockedNotification } from '../../../policy/guards/guard-chain.ts';
import type { Policy } from '../../../policy/policy.ts';
import { note, Refusal } from '../../../policy/refusal.ts';
import type { Requirements } from '../../../policy/rules/plan.ts';
import { type Call, CallRecord, type Target } from '../../../protocol/call.ts';
import { Fault } from '../../../protocol/errors.ts';
import { EVENTS } from '../../../protocol/extensions/events.ts';
import { Message } from '../../../protocol/message.ts';
import type { Telemetry } from '../../../telemetry/telemetry.ts';
import type { Seals } from '../../pipeline/seals.ts';
import type { Views } from '../../routing/view-cache.ts';

/** Sends the host's request to its server, with some changes to the call. */
export type Send = (changes: Partial<Call>) => Promise<Message>;

/** Hosts order and deduplicate events by these, so they stay as the server sent them even if they look like secrets. */
const KEPT_FIELDS = ['eventId', 'timestamp'];

/** One caller's subscription to one event type. It can outlast a reload, so policy is asked anew for each event. */
export class EventSubscription {
  /** The cursor that the host brought: the server's own, and the sealed one. */
  private brought: { own: string; sealed: string } | undefined;

  constructor(
    private readonly parts: { policy: Policy; seals: Seals; views: Views; telemetry: Telemetry },
    /** The request that made the subscription, in the server's own names. */
    readonly call: Call,
    readonly target: Target,
    /** What the host calls the event type. */
    readonly hostName: string,
    readonly definition: Json | undefined,
  ) {}

  /** The request with the server's own cursor. A cursor opens only for the caller and the event type that it is from. */
  openCursor(request: Message): Message {
    const sealed = request.params?.get('cursor');
    if (!sealed) return request;
    const own = this.parts.seals.open(
      'eventCursor',
      this.call,
      this.subject,
      sealed,
      'Subscribe without it.',
    ) as string;
    this.brought = { own, sealed: sealed.string as string };
    return request.edit((splice) => splice.replace(sealed, own));
  }

  /** Seals the cursor in an object. Hosts compare cursors to see if they advance, so one that has not is returned as it came. */
  sealCursorIn(splice: Splice, owner: Json | undefined): void {
    const cursor = owner?.get('cursor');
    if (cursor && !cursor.isNull) splice.replace(cursor, this.sealed(cursor));
  }

  sealed(cursor: Json | undefined): string | null {
    const own = cursor?.string;
    if (own === undefined) return null;
    return own === this.brought?.own
      ? this.brought.sealed
      : this.parts.seals.seal('eventCursor', this.call, this.subject, own);
  }

  /** Throws unless the caller may still have this subscription. */
  async authorize(record = this.call.record): Promise<Requirements> {
    const { call, target, definition, parts } = this;
    if (parts.views.require(call.caller, call.endpoint, record).server(target.server) === undefined) {
      throw new Refusal("The gateway's rules no longer allow these events.");
    }
    return parts.policy.authorize({ ...call, record }, target, definition);
  }

  /**
   * Takes one event past the rules and the guards, and writes its audit record. Resolves with the event as the host gets
   * it, or with nothing if a guard blocks it. Rejects if it could not be checked or if `deliver` fails, so that it is
   * delivered again.
   */
  async admit(event: Json, deliver?: (event: Buffer) => Promise<void>): Promise<Buffer | undefined> {
    const record = this.recordOf(event);
    try {
      const { marks } = await this.authorize(record);
      if (marks.length > 0) await this.parts.policy.marks.add(this.call.caller, marks);
      const bare = Json.read(new Splice(event).remove(event, 'cursor').toBytes());
      const checked = (await this.guard(Message.notification(EVENTS.event, bare), record))?.params;
      if (!checked) return void Object.assign(record, { outcome: 'rpc_error', errorKind: 'denied' });
      const kept = Object.fromEntries(KEPT_FIELDS.map((field) => [field, event.get(field)]));
      const cursor = event.get('cursor') && this.sealed(event.get('cursor'));
      const shown = new Splice(checked).merge(checked, [], { ...kept, name: this.hostName, cursor }).toBytes();
      await deliver?.(shown);
      return shown;
    } catch (error) {
      record.outcome = 'rpc_error';
      record.errorKind = Fault.from(error).kind;
      throw error;
    } finally {
      this.parts.telemetry.audit.call(record, performance.now() - record.startedAt);
    }
  }

  /** A notification as the guards leave it, or nothing if one blocks it. */
  async guard(message: Message, record = this.call.record): Promise<Message | undefined> {
    try {
      const guards = this.parts.policy.guards.forCall({ ...this.call, record }, this.target);
      return await (guards?.notification(message) ?? message);
    } catch (error) {
      if (!(error instanceof BlockedNotification)) throw error;
      note(record, error.ruling);
      if (error.ruling.decision !== 'blocked') throw new Fault('unavailable', `An event is withheld: ${error.message}`);
      return undefined;
    }
  }

  private get subject(): string {
    return `${this.target.server} ${this.target.name}`;
  }

  /** An event's record has the request id of the poll, the stream or the subscription that brought it. */
  private recordOf(event: Json): CallRecord {
    const { requestId, address, endpoint, host, version } = this.call.record;
    const { caller } = this.call;
    const about = { server: this.target.server, method: EVENTS.event, name: this.target.name };
    const eventId = event.get('eventId')?.string;
    return Object.assign(new CallRecord(requestId, address, endpoint), { caller, host, version, eventId }, about);
  }
}

/** A refusal gets the extension's own code, after which hosts do not try again. A guard that is down has refused nothing. */
export function asEventsFault(error: unknown, { decision }: CallRecord): Fault {
  const fault = Fault.from(error);
  const isRefusal = (fault.kind === 'denied' || fault.kind === 'not_found') && decision !== 'guard_failed';
  return isRefusal ? new Fault('event_forbidden', fault.message) : fault;
}
