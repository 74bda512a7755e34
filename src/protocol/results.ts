import type { Json } from '../json/json.ts';
import type { Fault } from './errors.ts';
import { foldCase } from './host-message.ts';
import { type Id, Message } from './message.ts';
import { META } from './methods.ts';
import { GATEWAY_INFO } from './versions.ts';

/** The hints of a result that no cache may keep. */
export const UNCACHED = { ttlMs: 0, cacheScope: 'private' } as const;

/** A result that the gateway itself is the author of. */
export function ownResult(fields: object): object {
  return { resultType: 'complete', ...fields, _meta: { [META.serverInfo]: GATEWAY_INFO } };
}

/**
 * An object with some fields set, and those given as `undefined` removed. The rest keep their bytes, but for a field's
 * name in another case, which some hosts would read in its place.
 */
export function amend(object: Json | undefined, fields: object): object {
  const names = new Set(Object.keys(fields).map(foldCase));
  const kept = object?.members.filter(({ key }) => Object.hasOwn(fields, key) || !names.has(foldCase(key))) ?? [];
  return { ...Object.fromEntries(kept.map((member) => [member.key, member])), ...fields };
}

/** Asks the host something. Its retry brings the answers, and `requestState` back. */
export function inputRequired(id: Id | undefined, inputRequests: object, requestState: string): Message {
  return Message.result(id, { resultType: 'input_required', inputRequests, requestState }, 'input_required');
}

/** Hosts show a tool's error to the model, and may hide a protocol error from it. */
export function refusalOf({ id, method }: Message, fault: Fault): Message {
  return method === 'tools/call' ? Message.toolError(id, fault.message) : Message.fault(id, fault);
}
