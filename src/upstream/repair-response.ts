import type { Json } from '../json/json.ts';
import type { Splice } from '../json/splice.ts';
import type { Call } from '../protocol/call.ts';
import {
  HEADER_MISMATCH,
  INTERNAL_ERROR,
  INVALID_PARAMS,
  METHOD_NOT_FOUND,
  RESOURCE_NOT_FOUND,
  UNSUPPORTED_VERSION,
} from '../protocol/errors.ts';
import { EVENT_ERRORS, EVENT_METHODS } from '../protocol/extensions/events.ts';
import type { Message } from '../protocol/message.ts';
import { CACHEABLE_METHODS, isListMethod, LISTS } from '../protocol/methods.ts';

type Era = 'modern' | 'legacy';

/** Fields of a result for which serialisers write `null` when they mean an empty array, or nothing at all. */
const ARRAYS = new Set(['content', 'contents', 'messages', ...Object.values(LISTS).map(({ field }) => field)]);
const OPTIONAL = new Set([
  '_meta',
  'description',
  'instructions',
  'isError',
  'nextCursor',
  'inputRequests',
  'requestState',
]);
const PAGE_FIELDS = new Set(['_meta', 'nextCursor', 'resultType', 'ttlMs', 'cacheScope']);
/** Basic, "Error Codes": only the specification may define these. */
const RESERVED_CODES = { highest: -32020, lowest: -32099 };

/**
 * Fixes the mistakes in a server's response whose meaning is plain, so that the gateway and its hosts see only valid
 * ones. A valid response is returned as it is.
 */
export function repairResponse(response: Message, call: Pick<Call, 'request' | 'session'>, era: Era): Message {
  const { result, error } = response;
  if (error) return response.edit((splice) => repairError(splice, error, call, era));
  return result ? response.edit((splice) => repairResult(splice, result, call.request.method, era)) : response;
}

function repairResult(splice: Splice, result: Json, method: string, era: Era): void {
  for (const member of result.members) {
    if (!member.isNull) continue;
    if (ARRAYS.has(member.key)) splice.replace(member, []);
    // Only 2026-07-28 allows structured content that is not an object.
    else if (OPTIONAL.has(member.key) || (member.key === 'structuredContent' && era === 'legacy')) {
      splice.remove(result, member.key);
    }
  }
  if (!CACHEABLE_METHODS.has(method)) return;
  if (method === 'server/discover') repairCapabilities(splice, result.get('capabilities'));
  if (isListMethod(method) && result.members.every(({ key }) => PAGE_FIELDS.has(key))) {
    splice.set(result, LISTS[method].field, []);
  }
  const [ttl, scope] = [result.get('ttlMs'), result.get('cacheScope')];
  const ttlMs = Math.min(Math.max(Math.floor(ttl?.number ?? 0), 0), Number.MAX_SAFE_INTEGER);
  if (ttl && ttl.number !== ttlMs) splice.replace(ttl, ttlMs);
  if (scope && scope.string !== 'public' && scope.string !== 'private') splice.replace(scope, 'private');
}

/** A capability is an object or absent. PHP writes an empty object as `[]`. */
function repairCapabilities(splice: Splice, capabilities: Json | undefined): void {
  if (capabilities && !capabilities.isObject) splice.replace(capabilities, {});
  for (const capability of capabilities?.members ?? []) {
    if (capability.isTrue || capability.kind === 'array') splice.replace(capability, {});
    else if (capability.isNull || capability.kind === 'boolean') splice.remove(capabilities, capability.key);
    for (const option of capability.members) if (option.isNull) splice.remove(capability, option.key);
  }
}

function repairError(
  splice: Splice,
  error: Json,
  { request, session }: Pick<Call, 'request' | 'session'>,
  era: Era,
): void {
  if (error.get('message')?.kind !== 'string') splice.set(error, 'message', 'The server gave no message.');
  const code = error.get('code')?.number ?? 0;
  // A legacy host, which is one with a session, may be given any code.
  if (code === RESOURCE_NOT_FOUND && (session === undefined || request.method === 'resources/read')) {
    splice.set(error, 'code', INVALID_PARAMS);
  }
  // Many legacy servers say this of an unknown tool. A modern host would get HTTP 404, as if there were no tools at all.
  if (code === METHOD_NOT_FOUND && era === 'legacy' && session === undefined && request.method === 'tools/call') {
    splice.set(error, 'code', INVALID_PARAMS);
  }
  const isReserved = code <= RESERVED_CODES.highest && code >= RESERVED_CODES.lowest;
  const isDefined = era === 'modern' && code <= HEADER_MISMATCH && code >= UNSUPPORTED_VERSION;
  const isEventError = EVENT_METHODS.includes(request.method) && Object.values<number>(EVENT_ERRORS).includes(code);
  if (!isReserved || isDefined || isEventError || session !== undefined) return;
  splice.set(error, 'code', INTERNAL_ERROR);
  if (!error.get('data')) splice.set(error, 'data', { serverCode: code });
}
