import { Fault } from '../protocol/errors.ts';

/** An issuer answered with one of OAuth's errors. Its words are for the log, and only `code` is for callers. */
export class Declined extends Error {
  override readonly name = 'Declined';
  readonly code: string;

  constructor(code: string, description: unknown) {
    super(`The issuer answered ${code}${typeof description === 'string' ? `: ${description}` : '.'}`);
    this.code = /^\w{1,64}$/.test(code) ? code : 'an error';
  }
}

/** The server is not to blame, so this is not a kind that opens its breaker. */
export function noCredential(server: string, cause: unknown): Fault {
  if (cause instanceof Fault) return cause;
  const advice =
    cause instanceof Declined
      ? `its issuer answered ${cause.code}. Tell the gateway's operator.`
      : "try again shortly, and tell the gateway's operator if this continues.";
  const message = `The gateway could not get a credential for the server "${server}": ${advice}`;
  return new Fault('server_refused', message, { cause, unsent: true });
}

export function isNotConnected(error: unknown): boolean {
  return error instanceof Fault && error.kind === 'not_connected';
}
