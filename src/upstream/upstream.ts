import type { Bounds } from '../config/schema/bounds.ts';
import type { ServerEntry } from '../config/schema/servers.ts';
import type { Outbound } from '../net/outbound.ts';
import type { Call, Caller } from '../protocol/call.ts';
import type { Message } from '../protocol/message.ts';
import type { ByteBudget } from '../runtime/byte-budget.ts';
import type { Cancellation } from '../runtime/cancellation.ts';
import type { State } from '../state/state.ts';
import type { Telemetry } from '../telemetry/telemetry.ts';
import type { SessionIndex } from './session-index.ts';

/** A way to reach one server. Whatever the server speaks, this side of it is 2026-07-28. */
export interface Upstream {
  /**
   * Resolves with the response, which has the request's id, or rejects with a fault. Notifications go to
   * `call.notify`. A cancelled call rejects with the cancellation's reason.
   */
  send(call: Call): Promise<Message>;
  /**
   * Delivers a message that gets no response: a notification, or the answer to a request that the server made on
   * a session's subscription. An answer reaches every server of the endpoint, and only the one that asked uses it.
   */
  deliver(call: Call): Promise<void>;
  /** Whether the server can tell callers apart, by credential or by session. True until that is known. */
  readonly perCaller: boolean;
  /** Whether the credential tells the server who is calling. */
  readonly identifiesCallers?: boolean;
  /** For a legacy server, the session that serves lists to callers like this one who have none of their own. */
  commonSession?(call: Call): CommonSession | undefined;
  /** Present where a caller is offered one tool of the gateway's own, as JSON text, until they connect an account. */
  readonly connectTool?: { readonly name: string; readonly definition: string; invite(call: Call): Message };
  /** The personal values that the caller's calls carry at the moment, so that they can be kept out of logs. */
  personalValuesOf?(caller: Caller): readonly string[];
  /** Whether the gateway gave this response in the server's place, so that it says nothing of the server's health. */
  isOwnAnswer?(response: Message): boolean;
  /** For operators. Each is absent until it has been detected. */
  readonly detected: { era?: 'modern' | 'legacy'; transport?: 'http' | 'sse' | 'stdio' | 'openapi' };
  /** Ends the sessions that this replica holds for a caller, whose credential is no longer theirs to use. */
  release?(caller: string, exceptConnection?: string): void;
  /** Winds down: hands over what other replicas use here, and resolves when no call is parked or runs for them. */
  idle(): Promise<void>;
  close(): Promise<void>;
}

export interface CommonSession {
  readonly key: string;
  /** Since when its notifications have been reaching this replica, on the clock of `performance.now()`. */
  readonly listeningSince: number;
}

/** What the parts of one server's upstream are built from. */
export interface UpstreamContext {
  readonly name: string;
  readonly entry: ServerEntry;
  /** The names of the headers with personal values. A transport gets them with each call, and not in `entry`. */
  readonly personalHeaders?: readonly string[];
  /** In the context of one stdio process: the values of the person whom it is for. */
  readonly personalValues?: Readonly<Record<string, string>> | undefined;
  /** Whether the credential of a call tells the server who is calling. */
  readonly identifiesCallers?: boolean;
  readonly publicUrl: string;
  readonly bounds: Bounds;
  readonly budget: ByteBudget;
  readonly outbound: Outbound;
  readonly state: State;
  readonly sessionIndex: SessionIndex;
  readonly telemetry: Telemetry;
  /** Cancelled when this replica is stopping, and has begun to wait for its calls. */
  readonly stopping: Cancellation;
}
