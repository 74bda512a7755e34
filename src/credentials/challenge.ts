import { Fault } from '../protocol/errors.ts';

/** RFC 9110 §11.2: a parameter, or else the name of a scheme. */
const PART = /([\w!#$%&'*+.^`|~-]+)(?:\s*=\s*(?:"((?:[^"\\]|\\.)*)"|([^\s,]*)))?/g;
const SCOPE = /[!#-[\]-~]+/g;
/** Scopes travel in links, which must stay short enough to follow. */
const MAX_SCOPES_LENGTH = 2000;

/** A server's 401 or 403, which it gave without running the call. */
export interface Challenge {
  readonly status: number;
  readonly error: string | undefined;
  readonly scopes: string[];
  readonly resourceMetadata: string | undefined;
}

/** `undefined` for any other failure. */
export function challengeOf(failure: unknown): Challenge | undefined {
  if (!(failure instanceof Fault) || failure.kind !== 'server_refused') return undefined;
  const { response, unsent } = failure.details;
  if (!response || !unsent) return undefined;
  const parameters = bearerParameters(response.challenge ?? '');
  const scope = parameters.get('scope') ?? '';
  return {
    status: response.status,
    error: parameters.get('error'),
    scopes: (scope.length <= MAX_SCOPES_LENGTH && scope.match(SCOPE)) || [],
    resourceMetadata: parameters.get('resource_metadata'),
  };
}

/** One header may hold the challenges of several schemes. */
function bearerParameters(header: string): Map<string, string> {
  const parameters = new Map<string, string>();
  let scheme = '';
  for (const [, name = '', quoted, bare] of header.matchAll(PART)) {
    const value = quoted?.replace(/\\(.)/g, '$1') ?? bare;
    if (value === undefined) scheme = name.toLowerCase();
    else if (scheme === 'bearer') parameters.set(name.toLowerCase(), value);
  }
  return parameters;
}
