import { Json } from '../json/json.ts';
import { Fault } from '../protocol/errors.ts';
import { Message } from '../protocol/message.ts';
import { badReply } from './faults.ts';
import type { UpstreamContext } from './upstream.ts';

/** Reads one message from a server. What cannot be read is the server's fault, and is never passed on. */
export function readServerMessage(bytes: Buffer, { name, bounds }: UpstreamContext): Message {
  try {
    return read(bytes, bounds.nesting);
  } catch (error) {
    if (!(error instanceof Fault)) throw error;
    throw badReply(name, `sent a reply that cannot be read (${error.message.replace(/\.$/, '')})`);
  }
}

/** Whether a server's id or progress token is the one that it was sent. Some echo `1` as `"1"`, or the reverse. */
export function echoes(echoed: Json | undefined, sent: Json | undefined): boolean {
  if (!echoed || !sent) return false;
  return echoed.spelledAs(sent) || (echoed.string ?? String(echoed.number)) === (sent.string ?? String(sent.number));
}

/** One of the gateway's own numbers, as a server echoed it. */
export function echoedNumber(echoed: Json | undefined): number | undefined {
  return echoed?.number ?? (/^\d+$/.test(echoed?.string ?? '') ? Number(echoed?.string) : undefined);
}

function read(bytes: Buffer, maxDepth: number): Message {
  const sent = new Message(bytes, Json.read(bytes, maxDepth));
  // These are the levels that the gateway reads, so the host must not be able to read them differently.
  if (sent.json.repeatsKey || sent.result?.repeatsKey || sent.error?.repeatsKey || sent.params?.repeatsKey) {
    throw new Fault('invalid_request', 'A key appears twice in one object.');
  }
  const message = sent.json.members.some(isBlank) ? withoutBlanks(sent) : sent;
  const { json, method, result, error } = message;
  const parts = Number(method !== '') + Number(result !== undefined) + Number(error !== undefined);
  const whole = method !== '' || result?.isObject || message.errorCode !== undefined;
  if (parts !== 1 || !whole || json.get('jsonrpc')?.string !== '2.0') {
    throw new Fault('invalid_request', 'The message is not one JSON-RPC request, notification or response.');
  }
  return message;
}

/** Serialisers write `null` for a field that they did not set, and PHP writes an empty object as `[]`. */
function isBlank(member: Json): boolean {
  return member.isNull || (member.kind === 'array' && member.items.length === 0);
}

function withoutBlanks(message: Message): Message {
  const { json, method, error } = message;
  const isResult = method === '' && (!error || isBlank(error));
  return message.edit((splice) => {
    for (const member of json.members.filter(isBlank)) {
      if (member.key === 'result' && isResult) splice.replace(member, {});
      else if (['id', 'method', 'params', 'result', 'error'].includes(member.key)) splice.remove(json, member.key);
    }
  });
}
