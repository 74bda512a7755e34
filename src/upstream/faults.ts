import { Fault, type FaultDetails, formatBytes } from '../protocol/errors.ts';

export const MAY_HAVE_RUN = 'The call may have run, so check its effect before repeating it.';

/** The server is not what we took it for: it may be of another era or transport. Nothing ran. */
export class Mismatch extends Fault {
  constructor({ kind, message, details }: Fault) {
    super(kind, message, { ...details, unsent: true });
  }
}

/** The session is over, which may also mean that the server was replaced. A new one may work. */
export class Expired extends Mismatch {}

/** Ends a subscription at a server where the caller has no session or account, until they do. */
export class NothingToWatch extends Fault {
  constructor(server: string) {
    super('not_connected', `The server "${server}" has nothing of yours to watch.`);
  }
}

/** Whether a call found nothing where it was sent, so that it may be sent somewhere else. */
export function isGone(error: unknown): error is Fault {
  return error instanceof Fault && error.kind === 'unavailable' && error.details.unsent === true;
}

export function unreachable(server: string, cause: unknown, unsent: boolean): Fault {
  const message = unsent
    ? `The server "${server}" cannot be reached. Try again shortly.`
    : `The connection to the server "${server}" broke. ${MAY_HAVE_RUN}`;
  return new Fault('server_unreachable', message, { cause, unsent });
}

/** `problem` finishes the sentence "The server ...". */
export function badReply(server: string, problem: string, details: FaultDetails = {}): Fault {
  const message = `The server "${server}" ${problem}. Tell the gateway's operator if this continues.`;
  return new Fault('server_bad_reply', message, { cause: problem, ...details });
}

export function oversized(server: string, limit: number): Fault {
  return badReply(server, `sent a message over the limit of ${formatBytes(limit)} (bounds.serverMessage)`);
}

export function timedOut(server: string, problem: string): Fault {
  return new Fault('server_timeout', `The server "${server}" ${problem}. ${MAY_HAVE_RUN}`, { cause: problem });
}

/** An HTTP status that is not passed on as a JSON-RPC response. A server's 401 is never the host's to fix. */
export function refusedByStatus(server: string, status: number, challenge?: string, reason?: string): Fault {
  const details = { cause: `HTTP ${status}`, response: { status, challenge } };
  if (status === 401 || status === 403) {
    const problem =
      status === 401
        ? "refused the gateway's credential. Ask the gateway's operator to check it"
        : `refused the request (${reason ?? 'HTTP 403'}). Ask the gateway's operator whether it should be allowed`;
    const message = `The server "${server}" ${problem}.`;
    return new Fault('server_refused', message, { ...details, unsent: true });
  }
  if (status === 429) return new Fault('server_busy', `The server "${server}" is busy. Try again shortly.`, details);
  if (status >= 502 && status <= 504) {
    return new Fault('server_unreachable', `The server "${server}" is unavailable (HTTP ${status}).`, details);
  }
  return badReply(server, `answered HTTP ${status} with no JSON-RPC response`, details);
}

export function forgotten(server: string): Fault {
  return badReply(server, 'no longer knows its session');
}

export function closedHere(server: string): Fault {
  const message = `The gateway closed its connection to the server "${server}" during the call, which may have run.`;
  return new Fault('outcome_unknown', message);
}

export function holderLost(server: string, cause?: unknown): Fault {
  const problem = `The gateway replica that held this call to the server "${server}" has stopped or cannot be reached.`;
  return new Fault('outcome_unknown', `${problem} ${MAY_HAVE_RUN}`, { cause });
}

/** Not a 503, which would invite the host to run the call again. */
export function noRoom(server: string, cause?: unknown): Fault {
  const message = `The gateway had no room for the reply of the server "${server}". The call did run.`;
  return new Fault('outcome_unknown', message, { cause });
}
