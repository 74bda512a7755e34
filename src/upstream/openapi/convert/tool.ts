import { OPERATION_META } from '../../../protocol/methods.ts';
import { BODY_ARGUMENT, isJsonType, type Operation, type OperationSummary, SAFE_METHODS } from '../operation.ts';
import { bodyOf } from './bodies.ts';
import type { Definitions } from './definitions.ts';
import { type Document, listOf, type Node, nodeOf, textOf, Unusable } from './document.ts';
import { argumentsOf, type Supplied, TOKEN } from './parameters.ts';
import type { Schemas } from './schemas.ts';

const IDEMPOTENT_METHODS = ['PUT', 'DELETE'];
const OVERWRITING_METHODS = [...IDEMPOTENT_METHODS, 'PATCH'];
/** TRACE would show a caller the gateway's credential, and CONNECT names another host. */
const REFUSED_METHODS = ['TRACE', 'TRACK', 'CONNECT'];

export interface Converters {
  readonly document: Document;
  readonly schemas: Schemas;
  readonly definitions: Definitions;
  readonly supplied: Supplied;
}

/** An operation as the document has it, with its path item. */
export interface Written {
  readonly node: Node;
  readonly item: Node;
}

/** The tool's definition, and what its requests need besides a path. */
export function toolOf(
  { name, method, path, tags, summary }: OperationSummary,
  { node, item }: Written,
  converters: Converters,
): { definition: object; request: Pick<Operation, 'parameters' | 'body' | 'accept'> } {
  if (REFUSED_METHODS.includes(method) || !TOKEN.test(method))
    throw new Unusable(`uses the method ${method}, which the gateway does not send`);
  const payload = bodyOf(node.requestBody, converters);
  const written = [...listOf(item.parameters), ...listOf(node.parameters)];
  const inputs = argumentsOf(written, path.replace(/[?#].*/, ''), converters, payload !== undefined);
  const all = inputs.map(({ parameter: { argument, required }, schema }) => ({ argument, required, schema }));
  if (payload) all.push({ argument: BODY_ARGUMENT, required: payload.body.required, schema: payload.schema });

  const required = all.filter((each) => each.required).map(({ argument }) => argument);
  const inputSchema = {
    type: 'object',
    properties: Object.fromEntries(all.map(({ argument, schema }) => [argument, schema])),
    required: required.length > 0 ? required : undefined,
    additionalProperties: false,
  };
  const texts = [...new Set([summary, textOf(node.description) ?? textOf(item.description)])].filter(Boolean);
  // There is no `outputSchema`: hosts throw away a result that breaks one, and real replies often do.
  const definition = {
    name,
    title: summary,
    description: (node.deprecated === true ? 'Deprecated. ' : '') + (texts.join('\n\n') || `${method} ${path}`),
    inputSchema: { ...inputSchema, $defs: converters.definitions.reachedFrom(inputSchema) },
    annotations: annotationsOf(method),
    _meta: { [OPERATION_META]: { method, path, tags } },
  };
  const parameters = inputs.map(({ parameter }) => parameter);
  return { definition, request: { parameters, body: payload?.body, accept: acceptOf(node, converters.document) } };
}

/** A POST may do anything, so it keeps the specification's default, which is destructive. */
function annotationsOf(method: string): object {
  if (SAFE_METHODS.has(method)) return { readOnlyHint: true, destructiveHint: false, idempotentHint: true };
  return {
    readOnlyHint: false,
    destructiveHint: OVERWRITING_METHODS.includes(method) || undefined,
    idempotentHint: IDEMPOTENT_METHODS.includes(method),
  };
}

/** Asks for JSON where it is offered, and takes anything. */
function acceptOf({ responses }: Node, document: Document): string {
  const types = Object.entries(nodeOf(responses)).flatMap(([status, response]) => {
    try {
      return /^(2|default)/.test(status) ? Object.keys(nodeOf(document.resolve(response).content)) : [];
    } catch {
      // The operation can be called without knowing what it answers.
      return [];
    }
  });
  const offered = types.filter((type) => /^[\w.+-]+\/[\w.+-]+(;[\x20-\x7e]*)?$/.test(type));
  const preferred = offered.find((type) => type === 'application/json') ?? offered.find(isJsonType) ?? offered[0];
  return `${preferred ?? 'application/json'}, */*;q=0.5`;
}
