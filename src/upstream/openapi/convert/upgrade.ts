import { isNode, listOf, type Node, nodeOf, Unusable } from './document.ts';

/** Carries the `collectionFormat`s that OpenAPI 3 has no style for. */
export const DELIMITER = 'x-portico-delimiter';
const DELIMITERS = new Map([
  ['ssv', ' '],
  ['tsv', '\t'],
  ['pipes', '|'],
]);

/** The document as OpenAPI 3. Its minor versions differ only in ways that the conversion to tools reads directly. */
export async function upgrade(root: Node): Promise<Node> {
  // YAML reads an unquoted `2.0` or `3.0` as a number.
  const versionOf = (value: unknown) => (typeof value === 'number' ? value.toFixed(1) : String(value));
  if (root.openapi === undefined && root.swagger === undefined)
    throw new Unusable('is not an OpenAPI document: it has no "openapi" or "swagger" field');
  const version = versionOf(root.openapi ?? root.swagger);
  if (/^3\.[012]\b/.test(version)) return { ...root, openapi: version };
  if (!version.startsWith('2.0'))
    throw new Unusable(`has the version ${version}, and only Swagger 2.0 and OpenAPI 3.0 to 3.2 are read`);

  const { upgradeFromTwoToThree } = await import('@scalar/openapi-upgrader/2.0-to-3.0');
  const paths = Object.values(nodeOf(root.paths)).map(nodeOf);
  for (const owner of [root, ...paths.flatMap((item) => [item, ...Object.values(item).filter(isNode)])]) prepare(owner);
  const parameters = Object.entries(nodeOf(root.parameters)).map(([name, each]) => [name, prepareParameter(each)]);
  // With no `schemes`, or a choice of them, the service is reached as the document was, which a relative URL says.
  const { host, ...rest } = root;
  const scheme = listOf(root.schemes).length === 1 ? `${root.schemes}:` : '';
  const servers = [{ url: `${host ? `${scheme}//${host}` : ''}${root.basePath ?? '/'}` }];
  const prepared = {
    ...rest,
    swagger: '2.0',
    parameters: Object.fromEntries(parameters),
    securityDefinitions: undefined,
  };
  return { ...upgradeFromTwoToThree(prepared), servers };
}

/** The upgrader throws on a malformed part of any operation, which would cost all the others. */
function prepare(owner: Node): void {
  if (Array.isArray(owner.parameters)) owner.parameters = owner.parameters.map(prepareParameter);
  for (const key of ['consumes', 'produces']) if (owner[key]) owner[key] = [owner[key]].flat().map(String);
  const responses = Object.entries(nodeOf(owner.responses));
  if (owner.responses) owner.responses = Object.fromEntries(responses.filter(([, response]) => isNode(response)));
}

function prepareParameter(written: unknown): Node {
  const { $ref, ...parameter } = nodeOf(written);
  if (typeof $ref === 'string') return { $ref };
  parameter.in ||= 'nowhere';
  if (parameter.type !== 'array') return parameter;
  parameter.collectionFormat ??= 'csv';
  const delimiter = DELIMITERS.get(String(parameter.collectionFormat));
  return delimiter ? { ...parameter, collectionFormat: 'csv', [DELIMITER]: delimiter } : parameter;
}
