import type { Call } from '../../protocol/call.ts';
import type { Message } from '../../protocol/message.ts';
import { digest } from '../../runtime/digest.ts';
import type { UpstreamContext } from '../upstream.ts';
import { countReplacement } from './gauges.ts';
import type { PooledConnection } from './pool.ts';

/** After this long without a call, a caller is taken to expect a fresh start. */
const REMEMBERED_MS = 24 * 3_600_000;
const RENEW_MS = 3_600_000;
const MAX_CALLERS = 10_000;
const MAX_SESSIONS_PER_CALLER = 128;
const META_KEY = 'portico/notice';
const READS = new Set(['resources/read', 'prompts/get']);

type Send = PooledConnection['send'];

/**
 * Wraps the `send` of one process or session, named by `id`, to tell callers when it has taken the place of the one
 * that they used before. The store has the id that each last used, so this works whatever ended that one, and on
 * whichever replica. It is read once, beside the caller's first call.
 */
export function withReplacementNotice(context: UpstreamContext, key: string, id: string, send: Send): Send {
  const { name: server, entry, state, telemetry } = context;
  const kind = entry.command === undefined ? 'session' : 'process';
  const notice = `Note from the gateway: your ${kind} at the server "${server}" was replaced before this call. Whatever earlier calls left in its memory is gone.`;
  const recordedAt = new Map<string, number>();

  const sendAndCheck = async (call: Call, user: string): Promise<Message> => {
    const record = `last-used:${server}:${call.caller.key}`;
    const field = digest(`${key} ${user}`, 9);
    const reading = state.store.fields(record).catch(() => undefined);
    const response = await send(call);
    const uses = await reading;
    if (!uses) return response;
    const [usedAt, lastId] = uses.get(field)?.split(' ') ?? [];
    const last = Date.now() - Number(usedAt) < REMEMBERED_MS + RENEW_MS ? lastId : undefined;
    const isReplaced = last !== undefined && last !== id;
    const told = isReplaced ? addNotice(response, notice) : response;
    // Only a tool's result is sure to reach the model, so the notice is repeated until one has carried it.
    if (call.request.method !== 'tools/call' || (isReplaced && response.resultType === 'input_required')) return told;
    if (isReplaced) {
      countReplacement(context);
      const { requestId } = call.record;
      telemetry.log.warn(
        { server, requestId },
        `A caller's ${kind} was replaced, and they were told that its state is lost.`,
      );
    }
    if (recordedAt.size >= MAX_CALLERS) recordedAt.clear();
    recordedAt.set(user, performance.now());
    const changes = { ...withoutOldest(uses), [field]: `${Date.now()} ${id}` };
    state.store.putFields(record, changes, REMEMBERED_MS + RENEW_MS).catch(() => recordedAt.delete(user));
    return told;
  };

  return (call) => {
    const { method } = call.request;
    if (method !== 'tools/call' && !READS.has(method)) return send(call);
    // A host's new session expects nothing of the last one's.
    const user = `${call.caller.key} ${call.session ?? ''}`;
    const isRecorded = performance.now() - (recordedAt.get(user) ?? -Infinity) < RENEW_MS;
    return isRecorded ? send(call) : sendAndCheck(call, user);
  };
}

/** Hosts that open a session for every call must not fill the store. Returns the fields to delete. */
function withoutOldest(uses: ReadonlyMap<string, string>): Record<string, undefined> {
  const newestFirst = [...uses].sort(([, a], [, b]) => Number.parseInt(b, 10) - Number.parseInt(a, 10));
  return Object.fromEntries(newestFirst.slice(MAX_SESSIONS_PER_CALLER).map(([field]) => [field, undefined]));
}

function addNotice(response: Message, notice: string): Message {
  const { result, error } = response;
  const [content, message] = [result?.get('content'), error?.get('message')];
  return response.edit((splice) => {
    if (message) splice.replace(message, `${message.string} ${notice}`);
    if (content?.kind === 'array') splice.replace(content, [...content.items, { type: 'text', text: notice }]);
    if (result?.isObject) splice.merge(result, ['_meta'], { [META_KEY]: notice });
  });
}
