import { isUtf8 } from 'node:buffer';
import { type IncomingHttpHeaders, STATUS_CODES } from 'node:http';
import { Json } from '../../../json/json.ts';
import { MAX_DEPTH } from '../../../json/scanner.ts';
import { mediaType } from '../../../protocol/http/headers.ts';
import { type Id, Message } from '../../../protocol/message.ts';
import type { HttpReply } from '../../transports/http/reply-reader.ts';
import { isJsonType, isTextType } from '../operation.ts';

const MAX_ERROR_LENGTH = 16_000;
/** The images that models can look at. A host may fail the whole conversation over another kind. */
const IMAGE_TYPES = ['image/png', 'image/jpeg', 'image/gif', 'image/webp'];
/** Headers that say where the rest is, or when to come back. */
const TELLING_HEADER = /^(link|location|retry-after|content-range|x-(total|next|pagination)[\w-]*)$/;
/** What a HEAD or an OPTIONS is sent for. */
const DESCRIBING_HEADER = /^(allow|content-(type|length)|etag|last-modified)$/;
/** These redirects say that the request was not carried out. */
const MOVED = [301, 307, 308];
const NOTHING = Buffer.alloc(0);

/** Takes the gateway's own credentials out of a text. */
export type Mask = (text: string) => string;

/** A tool's result from the service's reply. The reply is never checked against the document, which may be wrong. */
export function resultOf(id: Id | undefined, reply: HttpReply, method: string, mask: Mask): Message {
  const { status, headers, body = NOTHING } = reply;
  if (status >= 400 || MOVED.includes(status)) {
    const content = [textBlock(wordsOf(reply, mask))];
    return Message.result(id, { resultType: 'complete', content, isError: true }, 'tool_error');
  }
  const notes = mask(linesOf(headers, method === 'HEAD' || method === 'OPTIONS'));
  if (body.length === 0 || status >= 300)
    return Message.result(id, { resultType: 'complete', content: [textBlock(statusLine(status) + notes)] }, 'ok');

  const type = mediaType(headers['content-type']) || '';
  const text = textIn(body, headers);
  // Services often send JSON under another type, or under none.
  const isJson = text !== undefined && (isJsonType(type) || /^\s*[{[]/.test(text));
  const structuredContent = isJson ? jsonIn(isUtf8(body) && body[0] !== 0xef ? body : Buffer.from(text)) : undefined;
  const content = [text === undefined ? fileBlock(body, type, headers) : textBlock(text)];
  if (notes) content.push(textBlock(statusLine(status) + notes));
  return Message.result(id, { resultType: 'complete', content, structuredContent }, 'ok');
}

/** The status of a failed request, and what the service said about it. */
export function wordsOf({ status, headers, body = NOTHING }: HttpReply, mask: Mask): string {
  const text = mask(`${statusLine(status)}${linesOf(headers, false)}\n${textIn(body, headers) ?? ''}`).trimEnd();
  return text.length > MAX_ERROR_LENGTH ? `${text.slice(0, MAX_ERROR_LENGTH)} (cut short)` : text;
}

function statusLine(status: number): string {
  return `HTTP ${status} ${STATUS_CODES[status] ?? ''}`.trimEnd();
}

function linesOf(headers: IncomingHttpHeaders, describing: boolean): string {
  let lines = '';
  for (const name in headers) {
    if (TELLING_HEADER.test(name) || (describing && DESCRIBING_HEADER.test(name)))
      lines += `\n${name}: ${headers[name]}`;
  }
  return lines;
}

/** `undefined` for a file. */
function textIn(body: Buffer, headers: IncomingHttpHeaders): string | undefined {
  const type = String(headers['content-type'] ?? '');
  if (!isTextType(type) && (type !== '' || !isUtf8(body) || body.includes(0))) return undefined;
  const [, charset = 'utf-8'] = /charset="?([\w-]+)/i.exec(type) ?? [];
  if (charset === 'utf-8' && body[0] !== 0xef) return body.toString();
  try {
    return new TextDecoder(charset).decode(body);
  } catch {
    return body.toString();
  }
}

/** The bytes go into the result as they are, so anything that a host's parser might refuse stays text only. */
function jsonIn(bytes: Buffer): Json | undefined {
  try {
    const json = Json.readStrictly(bytes, MAX_DEPTH / 2);
    return json.isNull ? undefined : json;
  } catch {
    return undefined;
  }
}

function textBlock(text: string): object {
  return { type: 'text', text };
}

function fileBlock(body: Buffer, type: string, headers: IncomingHttpHeaders): object {
  const [data, mimeType] = [body.toString('base64'), type || 'application/octet-stream'];
  if (IMAGE_TYPES.includes(type)) return { type: 'image', data, mimeType };
  if (type.startsWith('audio/')) return { type: 'audio', data, mimeType };
  const [, name = 'file'] = /filename="?([^";]+)/i.exec(String(headers['content-disposition'])) ?? [];
  return { type: 'resource', resource: { uri: `attachment:${name.replace(/[^\w.-]+/g, '_')}`, mimeType, blob: data } };
}
