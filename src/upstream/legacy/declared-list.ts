import type { Json } from '../../json/json.ts';
import { capabilityFor, LISTS, type ListMethod } from '../../protocol/methods.ts';

/** A list that the server says it has. Unlike `ping`, it is something that hosts really ask for, so it must work. */
export function declaredList(capabilities: Json | undefined): ListMethod {
  const methods = Object.keys(LISTS) as ListMethod[];
  return methods.find((method) => capabilityFor(capabilities, method)?.isObject) ?? 'tools/list';
}
