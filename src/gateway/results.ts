import type { Json } from '../protocol/json.ts';
import { GATEWAY_INFO } from '../protocol/versions.ts';
import { META } from '../protocol/vocabulary.ts';

/** A result that the gateway itself is the author of. */
export function ownResult(fields: object): object {
  return { resultType: 'complete', ...fields, _meta: { [META.serverInfo]: GATEWAY_INFO } };
}

/** A server's result with some fields set, and those given as `undefined` removed. The rest keep their bytes. */
export function amend(result: Json, fields: object): object {
  return { ...Object.fromEntries(result.members.map((member) => [member.key, member])), ...fields };
}
