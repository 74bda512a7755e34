import type { Json } from '../../../json/json.ts';
import type { Splice } from '../../../json/splice.ts';

/** Removes a member of one of `owner`'s objects, and that object too if nothing else is in it. */
export function removeWithin(splice: Splice, owner: Json | undefined, object: string, key: string): Splice {
  const inner = owner?.get(object);
  return inner?.get(key) && inner.members.length === 1 ? splice.remove(owner, object) : splice.remove(inner, key);
}
