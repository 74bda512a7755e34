import { EVENT_ERRORS } from './extensions/events.ts';

export const PARSE_ERROR = -32700;
export const INVALID_REQUEST = -32600;
export const METHOD_NOT_FOUND = -32601;
export const INVALID_PARAMS = -32602;
export const INTERNAL_ERROR = -32603;
export const HEADER_MISMATCH = -32020;
export const MISSING_CAPABILITY = -32021;
export const UNSUPPORTED_VERSION = -32022;
/** 2026-07-28 dropped these two, so only the bridges send or read them. */
export const RESOURCE_NOT_FOUND = -32002;
export const URL_ELICITATION_REQUIRED = -32042;

/**
 * Every way a call can fail, with its HTTP status and JSON-RPC code. Our own codes lie outside the reserved range.
 * Failures behind the gateway travel on 200, because many hosts drop the whole connection on an HTTP error.
 */
export const FAULTS = {
  unreadable: { status: 400, code: PARSE_ERROR },
  invalid_request: { status: 400, code: INVALID_REQUEST },
  invalid_envelope: { status: 400, code: INVALID_PARAMS },
  header_mismatch: { status: 400, code: HEADER_MISMATCH },
  missing_capability: { status: 400, code: MISSING_CAPABILITY },
  unsupported_version: { status: 400, code: UNSUPPORTED_VERSION },
  unknown_method: { status: 404, code: METHOD_NOT_FOUND },
  invalid_params: { status: 200, code: INVALID_PARAMS },
  internal: { status: 200, code: INTERNAL_ERROR },

  event_not_found: { status: 200, code: EVENT_ERRORS.notFound },
  event_forbidden: { status: 200, code: EVENT_ERRORS.forbidden },
  event_limit: { status: 200, code: EVENT_ERRORS.resourceExhausted },
  event_unsupported: { status: 200, code: EVENT_ERRORS.unsupported },
  event_callback_failed: { status: 200, code: EVENT_ERRORS.callbackEndpointError },

  unauthenticated: { status: 401, code: -31401 },
  forbidden: { status: 403, code: -31403 },
  not_found: { status: 404, code: -31404 },
  method_not_allowed: { status: 405, code: -31405 },
  not_acceptable: { status: 406, code: -31406 },
  slow_sender: { status: 408, code: -31408 },
  too_large: { status: 413, code: -31413 },
  unsupported_media: { status: 415, code: -31415 },
  rate_limited: { status: 429, code: -31429 },
  headers_too_large: { status: 431, code: -31431 },
  unavailable: { status: 503, code: -31503 },

  cancelled: { status: 200, code: -31000 },
  server_unreachable: { status: 200, code: -31001 },
  server_timeout: { status: 200, code: -31002 },
  server_bad_reply: { status: 200, code: -31003 },
  server_refused: { status: 200, code: -31004 },
  server_busy: { status: 200, code: -31005 },
  outcome_unknown: { status: 200, code: -31006 },
  not_connected: { status: 200, code: -31007 },
  denied: { status: 200, code: -31008 },
} as const;

export type FaultKind = keyof typeof FAULTS;

export interface FaultDetails {
  /** The JSON-RPC `error.data`. */
  data?: unknown;
  /** Response headers, such as `www-authenticate`. */
  headers?: Record<string, string>;
  /** Scopes that would let the call through. They become an `insufficient_scope` challenge. */
  scopes?: readonly string[];
  /** For the log only, so it may hold internal addresses. */
  cause?: unknown;
  /** The server certainly did not run the request, so it may be sent again. */
  unsent?: boolean;
  /** What a server's HTTP reply said, when the fault is that reply. */
  response?: { status: number; challenge?: string | undefined };
  /** That reply in a REST service's own words. If nothing recovers from the fault, they are the tool's error. */
  said?: string;
}

/** A failure whose message is safe to show to the caller, and says what to do next. */
export class Fault extends Error {
  constructor(
    readonly kind: FaultKind,
    message: string,
    readonly details: FaultDetails = {},
  ) {
    // A fault is an answer, and what went wrong is in its cause. A stack would cost more than the rest of a refusal.
    const { stackTraceLimit } = Error;
    Error.stackTraceLimit = 0;
    super(message, { cause: details.cause });
    Error.stackTraceLimit = stackTraceLimit;
  }

  get status(): number {
    return FAULTS[this.kind].status;
  }

  get code(): number {
    return FAULTS[this.kind].code;
  }

  /** The text of an unexpected error stays in the log. */
  static from(error: unknown): Fault {
    if (error instanceof Fault) return error;
    return new Fault('internal', 'The gateway failed unexpectedly. Its log has the cause.', { cause: error });
  }
}

export function unavailable(message: string, cause?: unknown, retryAfterSeconds = 1): Fault {
  return new Fault('unavailable', message, { cause, headers: { 'retry-after': String(retryAfterSeconds) } });
}

export function tooMany(message: string, waitMs: number): Fault {
  const seconds = String(Math.ceil(waitMs / 1000));
  return new Fault('rate_limited', `${message} Try again in ${seconds} s.`, { headers: { 'retry-after': seconds } });
}

export function tooManyStreams(most: number): Fault {
  return tooMany(`You have ${most} streams open, which is the limit (bounds.streamsPerCaller). Close one.`, 5000);
}

/** The replica holds as many streams as it can. */
export class StreamsFull extends Fault {
  constructor(most: number) {
    const message = `This replica of the gateway is at its limit of ${most} streams (bounds.streams). Try again shortly.`;
    super('unavailable', message, { headers: { 'retry-after': '5' } });
  }
}

/** The status that a modern host gets with a server's error. */
export function statusOfCode(code: number | undefined): number {
  if (code === METHOD_NOT_FOUND) return 404;
  return code === HEADER_MISMATCH || code === MISSING_CAPABILITY || code === UNSUPPORTED_VERSION ? 400 : 200;
}

/** A size as the config spells it, for messages that name a limit. */
export function formatBytes(bytes: number): string {
  if (bytes % 2 ** 20 === 0) return `${bytes / 2 ** 20} MiB`;
  return bytes % 2 ** 10 === 0 ? `${bytes / 2 ** 10} KiB` : `${bytes} bytes`;
}
