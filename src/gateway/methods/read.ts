import { hintsOf, isFresh } from '../../catalog/freshness.ts';
import type { Reads } from '../../catalog/reads.ts';
import type { Json } from '../../json/json.ts';
import type { Call } from '../../protocol/call.ts';
import { INVALID_PARAMS } from '../../protocol/errors.ts';
import { Message } from '../../protocol/message.ts';
import { amend } from '../../protocol/results.ts';
import type { Route } from '../extensions/extension.ts';
import { unknown } from '../routing/resolve-name.ts';
import type { View } from '../routing/view.ts';

/** Reads through the cache. Under rules, what is absent looks like what is hidden, and no shared cache may keep a reply. */
export async function read(asked: Call, view: View, { server, call }: Route, reads: Reads): Promise<Message> {
  const { id } = call.request;
  const { response, freshness } = await reads.read(server, call);
  const absent = response.errorCode === INVALID_PARAMS;
  if (absent && view.restricts(server)) throw unknown('resource', asked.request.name ?? '');
  if (response.outcome !== 'ok') return response.withId(id);
  if (!view.perCaller && !isFresh(freshness) && response.hasId(id as Json)) return response;
  const hints = hintsOf({ ...freshness, isPublic: freshness.isPublic && !view.perCaller });
  return Message.result(id, amend(response.result as Json, hints), 'ok');
}
