import { readFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { install } from '../hosts/install.js';

const JUDGES = {
  npm: ['openapi-backend@5.26.1', 'json-schema-faker@0.5.9', 'ajv@8', 'ajv-formats@3', 'qs@6', 'swagger2openapi@7.0.8'],
};
const peer = createRequire(`${install(JUDGES)}/`);
const { OpenAPIBackend } = peer('openapi-backend');
const { JSONSchemaFaker: faker } = peer('json-schema-faker');
const [Ajv, addFormats, qs] = ['ajv/dist/2020', 'ajv-formats', 'qs'].map(peer);

const ATTEMPTS = 8;
const METHODS = ['get', 'put', 'post', 'delete', 'options', 'head', 'patch', 'trace'];
const LENIENT = { strict: false, logger: false, code: { optimize: false }, inlineRefs: false };

/** Up to two sets of arguments that the schema allows: with the required ones only, and with all of them. */
export function argumentsFor(schema) {
  let seed = 1;
  const random = () => {
    seed = (seed * 48271) % 2147483647;
    return seed / 2147483647;
  };
  let isValid;
  try {
    isValid = addFormats(new Ajv({ ...LENIENT, validateSchema: false })).compile(schema);
  } catch {
    return [];
  }
  const usable = JSON.stringify(schema, (_, value) => {
    if (value?.contentEncoding === 'base64') return { const: 'AAEC/w==' };
    // The generator would otherwise make up further keys, and empty strings and arrays, which no URL can hold.
    if (value?.properties && value.type === 'object') return { additionalProperties: false, ...value };
    if (value?.type === 'array') return { minItems: 1, ...value };
    return value?.type === 'string' && !value.enum && !value.format ? { minLength: 1, ...value } : value;
  });
  return [false, true].flatMap((all) => {
    const shape = { requiredOnly: !all, alwaysFakeOptionals: all, maxItems: 2, maxLength: 40, fillProperties: false };
    faker.option({ ...shape, random, failOnInvalidFormat: false, failOnInvalidTypes: false, refDepthMax: 2 });
    for (let attempt = 0; attempt < ATTEMPTS; attempt++) {
      try {
        const args = JSON.parse(JSON.stringify(faker.generate(JSON.parse(usable))));
        if (isValid(args)) return [args];
      } catch {
        // The generator gives up on some schemas, and may do better with other choices.
      }
    }
    return [];
  });
}

/** `problemOf(request)` is '' for a valid request, and `undefined` for one whose operation it cannot judge. */
export async function judgeOf(file) {
  let document = JSON.parse(readFileSync(file, 'utf8'));
  if (document.swagger) document = (await peer('swagger2openapi').convertObj(document, { patch: true })).openapi;
  // The validator drops a request's final slash, and then cannot match a path that has one.
  const paths = Object.entries(document.paths ?? {}).map(([path, item]) => [path.replace(/(.)\/$/, '$1'), item]);
  document.paths = Object.fromEntries(paths);
  const operations = Object.values(document.paths ?? {}).flatMap((item) => METHODS.flatMap((each) => item[each] ?? []));
  for (const [index, operation] of operations.entries()) {
    Object.assign(operation, { operationId: `${index}`, responses: {}, security: [] });
    // The validator reads a JSON body's schema only under this type.
    const content = operation.requestBody?.content ?? {};
    const json = Object.keys(content).find((type) => type === '*/*' || /\+json/.test(type));
    if (json) content['application/json'] ??= content[json];
  }
  // A form holds only text, so its values are converted to the schema's types. JSON is taken as it is.
  const [strict, coercing] = await Promise.all(
    [false, 'array'].map((coerceTypes) => {
      const ajvOpts = { ...LENIENT, coerceTypes };
      const definition = structuredClone(document);
      return new OpenAPIBackend({ definition, quick: true, ajvOpts, customizeAjv: (ajv) => addFormats(ajv) }).init();
    }),
  );

  async function problemOf({ method, url, headers, body }) {
    const [path, query = ''] = url.split('?');
    const type = headers['content-type'] ?? '';
    const isForm = /urlencoded|multipart/.test(type);
    const backend = isForm ? coercing : strict;
    const request = { method, path, query, headers, body: body.length > 0 ? await decoded(body, type) : undefined };
    const operation = backend.matchOperation(request);
    if (!operation) return 'it matches no operation';
    const declared = Object.keys(operation.requestBody?.content ?? {}).map((each) => each.split(';')[0]);
    if (body.length > 0 && !declared.some((each) => each.includes('*') || type.startsWith(each)))
      return `its content type is "${type}"`;
    try {
      const { errors } = backend.validateRequest(request, operation);
      return errors?.map(({ instancePath, message }) => `${instancePath} ${message}`).join('; ') ?? '';
    } catch {
      return undefined;
    }
  }
  return { operations: operations.length, problemOf };
}

async function decoded(body, type) {
  if (/json/.test(type)) return JSON.parse(body);
  if (!/urlencoded|multipart/.test(type)) return body.toString();
  const form = await new Response(body, { headers: { 'content-type': type } }).formData();
  const text = new URLSearchParams(Array.from(form, ([name, value]) => [name, `${value}`])).toString();
  const fields = qs.parse(text, { depth: 20, parameterLimit: Number.POSITIVE_INFINITY });
  return JSON.parse(JSON.stringify(fields), (_, value) =>
    /^\{.*\}$/s.test(value) && typeof value === 'string' ? JSON.parse(value) : value,
  );
}
