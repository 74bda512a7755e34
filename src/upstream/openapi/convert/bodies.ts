import { type Body, type Field, isJsonType, isTextType } from '../operation.ts';
import { isBinary } from './dialect.ts';
import { type Document, type Node, nodeOf, textOf, Unusable } from './document.ts';
import { serializationOf } from './parameters.ts';
import type { Schemas } from './schemas.ts';

const MEDIA_TYPE = /^[\w.+*-]+\/[\w.+*-]+\s*(;[\x20-\x7e]*)?$/;
/** Of several media types, the one that a model writes most reliably is used. */
const KINDS: readonly Body['kind'][] = ['json', 'form', 'multipart', 'lines', 'text', 'binary'];
const FILE_HINT = 'Base64, or a data: URL that also gives the type and name: data:image/png;name=a.png;base64,...';

interface Parts {
  readonly document: Document;
  readonly schemas: Schemas;
}

export interface BodyArgument {
  readonly body: Body;
  readonly schema: Node;
}

export function bodyOf(written: unknown, parts: Parts): BodyArgument | undefined {
  const { document } = parts;
  const { content, required, description } = document.resolve(written);
  const offered = Object.entries(nodeOf(content));
  if (offered.length === 0) return undefined;
  const [best] = offered
    .filter(([mediaType]) => MEDIA_TYPE.test(mediaType))
    .map(([mediaType, media]) => candidateOf(mediaType, document.resolve(media), parts))
    .sort((a, b) => a.rank - b.rank);
  if (!best) throw new Unusable(`takes a body of the type "${offered[0]?.[0]}", which is not a media type`);

  const { kind, mediaType, media } = best;
  const fields = kind === 'form' || kind === 'multipart' ? fieldsOf(media, parts) : undefined;
  const schema = schemaOf(kind, mediaType, media, parts);
  const takesNothing = schema.additionalProperties === false && Object.keys(nodeOf(schema.properties)).length === 0;
  if (takesNothing && fields && required !== true && !schema.patternProperties) return undefined;
  const hasFiles = kind === 'multipart' && [...(fields?.values() ?? [])].some(({ isFile }) => isFile);
  const texts = new Set([
    textOf(description),
    textOf(schema.description),
    /patch/i.test(mediaType) && `Sent as ${mediaType}.`,
    hasFiles && `Files: ${FILE_HINT}`,
  ]);
  return {
    body: { kind, mediaType, required: required === true, fields },
    schema: { ...schema, description: [...texts].filter(Boolean).join('\n') || undefined },
  };
}

function candidateOf(declared: string, media: Node, parts: Parts) {
  const schema = parts.document.resolve(media.schema);
  const kind = kindOf(declared.toLowerCase(), schema);
  const fallback = { json: 'application/json', multipart: 'multipart/form-data', text: 'text/plain' }[kind as string];
  const mediaType = /^[^;]*\*/.test(declared) ? (fallback ?? 'application/octet-stream') : declared;
  let rank = KINDS.indexOf(kind);
  if (kind === 'multipart' && [...fieldsOf(media, parts).values()].some(({ isFile }) => isFile)) rank -= 1.5;
  // A JSON Patch is an array, whatever the schema that Kubernetes shares between its kinds of patch says.
  if (kind === 'json' && !/^application\/json\s*(;|$)/i.test(mediaType))
    rank += /json-patch/i.test(mediaType) ? 0.2 : 0.1;
  return { kind, mediaType, media, rank };
}

function kindOf(mediaType: string, schema: Node): Body['kind'] {
  if (mediaType.startsWith('application/x-www-form-urlencoded')) return 'form';
  if (mediaType.startsWith('multipart/')) return isBinary(schema) ? 'binary' : 'multipart';
  if (/[/-](ndjson|jsonl(ines)?)\b/.test(mediaType)) return 'lines';
  if (isJsonType(mediaType)) return 'json';
  if (isTextType(mediaType)) return 'text';
  return /^(\*|application)\/\*/.test(mediaType) && !isBinary(schema) ? 'json' : 'binary';
}

function schemaOf(kind: Body['kind'], mediaType: string, media: Node, { schemas }: Parts): Node {
  const contentMediaType = mediaType;
  if (kind === 'binary') return { type: 'string', contentEncoding: 'base64', contentMediaType, description: FILE_HINT };
  if (kind === 'lines' && media.itemSchema) return { type: 'array', items: schemas.inline(media.itemSchema) };
  const schema = schemas.inline(media.schema);
  if (kind === 'lines') return schema.type === 'object' ? { type: 'array', items: schema } : schema;
  if (kind !== 'text')
    return kind === 'json' || (media.schema && schemas.allows(schema, 'object')) ? schema : { type: 'object' };
  // JSON is YAML too.
  if (/ya?ml/i.test(mediaType) && schema.type !== 'string' && media.schema) return schema;
  if (schema.type === 'string' && !schema.contentEncoding) return { ...schema, contentMediaType };
  const fields = Object.keys(nodeOf(schema.properties)).join(', ');
  return { type: 'string', contentMediaType, description: `The text of ${mediaType}${fields && `, with ${fields}`}.` };
}

function fieldsOf(media: Node, { document, schemas }: Parts): Map<string, Field> {
  const encodings = nodeOf(media.encoding);
  const properties = new Map(schemas.propertiesOf(media.schema));
  const fields = [...new Set([...properties.keys(), ...Object.keys(encodings)])].map((name): [string, Field] => {
    const [property, encoding] = [properties.get(name) ?? {}, nodeOf(encodings[name])];
    const item = property.items ? document.resolve(property.items) : property;
    const isStyled = ['style', 'explode', 'allowReserved'].some((key) => encoding[key] !== undefined);
    const [contentType = ''] = (textOf(encoding.contentType ?? item.contentMediaType) ?? '').split(/\s*,/);
    const isFile =
      isBinary(item) ||
      (item.type === 'string' && !!item.contentMediaType && !item.contentEncoding && !isTextType(contentType));
    return [
      name,
      {
        serialization: isStyled ? serializationOf({ ...property, ...encoding }) : undefined,
        contentType: MEDIA_TYPE.test(contentType) && !contentType.includes('*') ? contentType : undefined,
        isFile,
      },
    ];
  });
  return new Map(fields);
}
