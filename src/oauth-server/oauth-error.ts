import { noticeOf } from '../pages/page.ts';
import { Fault } from '../protocol/errors.ts';
import type { Log } from '../telemetry/log.ts';

/** An error of RFC 6749 §5.2. */
export class OAuthError extends Error {
  readonly error_description: string;

  constructor(
    readonly error: string,
    description: string,
    readonly statusCode = 400,
  ) {
    super(error);
    // RFC 6749 §A.7 allows printable ASCII only, without quotes and backslashes.
    this.error_description = description.replaceAll('"', "'").replace(/[^ -[\]-~]/g, '?');
  }
}

/** The reply to a client for any failure. An outage is never `invalid_grant`, which would sign its user out. */
export function oauthReply(failure: unknown, log: Log) {
  const headers = (failure instanceof Fault && failure.details.headers) || {};
  const { error, error_description, statusCode } = failure instanceof OAuthError ? failure : translate(failure, log);
  return { status: statusCode, headers, body: { error, error_description } };
}

function translate(failure: unknown, log: Log): OAuthError {
  const { status, message } = noticeOf(failure, log);
  if (status === 503 || status === 429) return new OAuthError('temporarily_unavailable', message, status);
  return new OAuthError(status < 500 ? 'invalid_request' : 'server_error', message, status);
}
