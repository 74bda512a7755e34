import { randomUUID } from 'node:crypto';
import type { Json } from '../../../json/json.ts';
import { BODY_ARGUMENT, type Body, type Field, isJsonType, type Serialization } from '../operation.ts';
import { BadArguments, joinPairs, pairsOf, present, queryEncoder, textOf, verbatim } from './styles.ts';

/** Many frameworks let a field or a query parameter of this name replace the request's method. */
export const METHOD_OVERRIDE = '_method';

const FORM: Serialization = { style: 'form', explode: true };
const AS_JSON: Serialization = { style: 'json', explode: false };
const DATA_URL = /^data:([\w.+-]+\/[\w.+-]+)?((?:;[^;,]*)*?);base64,/;

export interface Payload {
  readonly bytes: Buffer;
  readonly contentType: string;
}

interface File {
  readonly bytes: Buffer;
  readonly type: string | undefined;
  readonly name: string | undefined;
}

/** JSON is sent as the caller's own bytes. */
export function payloadOf({ kind, mediaType, fields }: Body, value: Json): Payload {
  if (value.get(METHOD_OVERRIDE) && !fields?.has(METHOD_OVERRIDE))
    throw new BadArguments(
      `"${BODY_ARGUMENT}" cannot have the key "${METHOD_OVERRIDE}", which would choose another operation.`,
    );
  const payload = (content: Buffer | string) => ({
    bytes: typeof content === 'string' ? Buffer.from(content) : content,
    contentType: mediaType,
  });
  if (kind === 'json') return payload(value.bytes);
  if (kind === 'text') return payload(textOf(value));
  if (kind === 'lines') {
    const lines = value.kind === 'array' ? value.items : [value];
    return payload(value.string ?? lines.map(({ text }) => `${text.replace(/[\r\n]/g, ' ')}\n`).join(''));
  }
  if (kind === 'binary') {
    const { bytes, type } = fileOf(value, BODY_ARGUMENT);
    return { bytes, contentType: (mediaType === 'application/octet-stream' && type) || mediaType };
  }
  if (!value.isObject) throw new BadArguments(`"${BODY_ARGUMENT}" must be an object with the fields of the form.`);
  const members = present(value.members);
  if (kind === 'form') return payload(joinPairs(members.flatMap((each) => formPairs(each, fields?.get(each.key)))));

  const boundary = `portico-${randomUUID()}`;
  const parts = members.flatMap((member) => partsOf(member, fields?.get(member.key) ?? {}));
  const pieces = parts.flatMap(([head, content]) => [`--${boundary}\r\n${head}\r\n`, content, '\r\n']);
  return {
    bytes: Buffer.concat(
      [...pieces, `--${boundary}--\r\n`].map((each) => (typeof each === 'string' ? Buffer.from(each) : each)),
    ),
    contentType: `${mediaType.replace(/;.*/, '')}; boundary=${boundary}`,
  };
}

/** "Encoding Object": without a style an object is sent as JSON, and an array as one field for each item. */
function formPairs(value: Json, { serialization, contentType = '' }: Field = {}) {
  const isJson = value.isObject || (isJsonType(contentType) && value.kind !== 'array');
  const style = serialization ?? (isJson ? AS_JSON : FORM);
  return pairsOf(value.key, value, style, queryEncoder(style));
}

function partsOf(
  value: Json,
  { serialization, contentType, isFile }: Field,
): [head: string, content: Buffer | string][] {
  const { key } = value;
  if (serialization && !isFile)
    return pairsOf(key, value, serialization, verbatim).map(([name, text]) => [headOf(name), text]);
  return (value.kind === 'array' ? present(value.items) : [value]).map((item) => {
    if (isFile) {
      const { bytes, type = contentType ?? 'application/octet-stream', name = key } = fileOf(item, key);
      return [headOf(key, type, name), bytes];
    }
    const type = contentType ?? (item.isObject || item.kind === 'array' ? 'application/json' : undefined);
    return [headOf(key, type), textOf(item)];
  });
}

function headOf(name: string, type?: string, fileName?: string): string {
  const quoted = (text: string) => `"${text.replace(/["\\\r\n]/g, encodeURIComponent)}"`;
  const disposition = `form-data; name=${quoted(name)}${fileName === undefined ? '' : `; filename=${quoted(fileName)}`}`;
  return `Content-Disposition: ${disposition}\r\n${type ? `Content-Type: ${type}\r\n` : ''}`;
}

/** Node would skip whatever is not base64, and send a corrupt file. */
function fileOf({ string }: Json, argument: string): File {
  const [prefix = '', type, parameters = ''] = DATA_URL.exec(string?.slice(0, 2000) ?? '') ?? [];
  const base64 = string
    ?.slice(prefix.length)
    .replace(/[\r\n]/g, '')
    .replace(/={1,2}$/, '');
  if (base64 === undefined || /[^\w+/-]/.test(base64) || base64.length % 4 === 1)
    throw new BadArguments(`"${argument}" must be the file's bytes in base64.`);
  const name = new URLSearchParams(parameters.replaceAll(';', '&')).get('name') ?? undefined;
  return { bytes: Buffer.from(base64, 'base64'), type, name };
}
