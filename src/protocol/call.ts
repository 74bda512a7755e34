import { Json } from '../json/json.ts';
import type { ByteReservation } from '../runtime/byte-budget.ts';
import { Cancellation } from '../runtime/cancellation.ts';
import { digest } from '../runtime/digest.ts';
import type { Item, SkillMembership } from './item.ts';
import { Message, type Outcome } from './message.ts';
import { META } from './methods.ts';
import { GATEWAY_INFO, LEGACY_VERSIONS, MODERN_VERSION } from './versions.ts';

/** Who is calling. One object serves every call made with one token, so it can key a `WeakMap`. */
export interface Caller {
  readonly issuer: string;
  readonly subject: string;
  /** Issuer and subject in one short string. It outlives any one token. */
  readonly key: string;
  readonly email: string | undefined;
  /** The OAuth client. */
  readonly client: string | undefined;
  /** The client's name, if its token has one. */
  readonly clientName: string | undefined;
  readonly groups: readonly string[];
  /** No person stands behind the token. */
  readonly machine: boolean;
  readonly scopes: ReadonlySet<string>;
  readonly claims: Readonly<Record<string, unknown>>;
  /** The access token. It may be exchanged at its issuer, and is never sent to a server or logged. */
  readonly token: string;
  /** In milliseconds since the epoch. */
  readonly expiresAt: number;
}

export function callerKey(issuer: string, subject: string): string {
  return digest(JSON.stringify([issuer, subject]), 16);
}

export type HeaderFields = Readonly<Record<string, string>>;

/** A promise means that the reader is slow: send nothing more until it resolves. It never rejects. */
export type Notify = (message: Message) => Promise<void> | undefined;

/** One modern message on its way from a host to a server. A step that changes it passes on a copy. */
export interface Call {
  readonly request: Message;
  readonly caller: Caller;
  /** The name after `/mcp/`, or the empty string for `/mcp`. */
  readonly endpoint: string;
  /** A short, stable name for the host's session, where the host has one. */
  readonly session: string | undefined;
  /** The request's log level is the gateway's: its legacy host has set none, and takes whatever the server sends. */
  readonly logLevelImplied?: boolean | undefined;
  /** `Mcp-Param-*`, with names in lower case. Absent when the host cannot send them, and we derive them. */
  readonly paramHeaders: HeaderFields | undefined;
  /** For a method that the gateway has no `Mcp-Name` rule for: the parameter that the header mirrors. */
  readonly nameParam?: string | undefined;
  /** Headers that authenticate this call to its server. */
  readonly credential: HeaderFields | undefined;
  /** Names the caller's account at the server, where they connected one. No session outlives it. */
  readonly connection: string | undefined;
  readonly cancellation: Cancellation;
  readonly reservation: ByteReservation;
  readonly record: CallRecord;
  /** Sends the host a message ahead of the response. */
  readonly notify: Notify;
}

/** What a call is about, in its server's own names. Rules and limits are matched against it. */
export interface Target {
  readonly server: string;
  readonly method: string;
  readonly kind: Item['kind'] | 'method';
  /** The item's name or URI, or the method. */
  readonly name: string;
  /** For a resource, where policy selects skills. */
  readonly skills?: SkillMembership | undefined;
}

/** The target of a message that names no tool, prompt or resource. */
export function methodTarget(server: string, method: string): Target {
  return { server, method, kind: 'method', name: method };
}

/** What each step learned about one request. It becomes the audit line and the metrics. */
export class CallRecord {
  readonly startedAt = performance.now();
  caller: Caller | undefined;
  /** The name that the host gives itself in `clientInfo`. */
  host: string | undefined;
  version: string | undefined;
  method: string | undefined;
  server: string | undefined;
  name: string | undefined;
  arguments: Json | undefined;
  /** Present in the record of an event that a server sent. */
  eventId: string | undefined;
  /** What policy decided, and the rule, limit, pin or guard that decided it. */
  decision: string | undefined;
  rule: string | undefined;
  /** The rules with `dryRun` that would have applied. */
  dryRun: string[] | undefined;
  /** How many values of each kind were masked. */
  masked: Record<string, number> | undefined;
  /** The gateway answered in the server's place, so the call certainly did not run. */
  unsent = false;
  /** The server has listed this tool, so its name is not a caller's invention. */
  listed = false;
  cached = false;
  /** Time spent waiting for servers. */
  upstreamMs = 0;
  /** When it last waited in the gateway for a process or session, by `performance.now()`. `Infinity` while it does. */
  queuedUntil = Number.NEGATIVE_INFINITY;
  outcome: Outcome | 'http_error' | 'cancelled' = 'ok';
  status = 200;
  errorCode: number | undefined;
  /** The kind of fault, when the gateway made the error. */
  errorKind: string | undefined;
  /** Why, in words for the operator. */
  cause: string | undefined;
  /** The response, if it is an error that the gateway did not make. */
  failure: Message | undefined;
  /** Headers that steps add to the response, such as `RateLimit`, as names and values in turn. */
  readonly headers: string[] = [];

  constructor(
    readonly requestId: string,
    readonly address: string,
    readonly endpoint: string,
  ) {}
}

/** Stands in where the gateway asks a server something on no one's behalf. */
export const NOBODY: Caller = {
  issuer: '',
  subject: '',
  key: '',
  email: undefined,
  client: undefined,
  clientName: undefined,
  groups: [],
  machine: true,
  scopes: new Set(),
  claims: {},
  token: '',
  expiresAt: Number.POSITIVE_INFINITY,
};

const NO_CAPABILITIES = Json.read(Buffer.from('{}'));

export const ignore: Notify = () => undefined;

export function capabilitiesOf(call: Call): Json {
  return call.request.meta?.get(META.capabilities) ?? NO_CAPABILITIES;
}

/** Only a legacy host has a session, and it has none yet when it sends `initialize`. */
export function isFromLegacyHost({ session, record }: Call): boolean {
  return session !== undefined || LEGACY_VERSIONS.includes(record.version ?? '');
}

/** A modern request of the gateway's own. */
export function ownRequest(method: string, params: object = {}, capabilities: unknown = NO_CAPABILITIES): Message {
  const _meta = { [META.version]: MODERN_VERSION, [META.clientInfo]: GATEWAY_INFO, [META.capabilities]: capabilities };
  return Message.request(1, method, { ...params, _meta });
}

/** A further request for the same caller, with the same capabilities. The host sees none of its notifications. */
export function sideCall(call: Call, method: string, params?: object): Call {
  return { ...call, request: ownRequest(method, params, capabilitiesOf(call)), paramHeaders: {}, notify: ignore };
}

/** A call that belongs to no host. Close its reservation when it is done. */
export function ownCall(request: Message, reservation: ByteReservation, cancellation = new Cancellation()): Call {
  return {
    request,
    caller: NOBODY,
    endpoint: '',
    session: undefined,
    paramHeaders: {},
    credential: undefined,
    connection: undefined,
    cancellation,
    reservation,
    record: new CallRecord('', '', ''),
    notify: ignore,
  };
}
