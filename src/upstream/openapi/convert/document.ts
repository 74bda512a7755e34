/** An object of the document. Nothing about it is trusted, its shape included. */
export type Node = Record<string, unknown>;

/** The document, or one of its operations, cannot be used. The message finishes the sentence "It ...". */
export class Unusable extends Error {}

const MAX_REFERENCE_CHAIN = 32;

export function isNode(value: unknown): value is Node {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}

export const nodeOf = (value: unknown): Node => (isNode(value) ? value : {});
export const listOf = (value: unknown): unknown[] => (Array.isArray(value) ? value : []);
export const textOf = (value: unknown) => (typeof value === 'string' && value.trim() ? value.trim() : undefined);

/** An OpenAPI 3 document, whose references lead only to its own parts: no file or URL is ever read for one. */
export class Document {
  private anchors: Map<string, Node> | undefined;

  constructor(readonly root: Node) {}

  /** From 3.1 on a schema is plain JSON Schema, in which the keywords beside a `$ref` count. */
  get hasJsonSchema(): boolean {
    return !String(this.root.openapi).startsWith('3.0');
  }

  target(reference: string): unknown {
    const pointer = reference.startsWith('#/') ? reference.slice(2).split('/') : undefined;
    const found = pointer ? pointer.map(unescapeKey).reduce(childOf, this.root) : this.named(reference);
    if (found !== undefined) return found;
    throw new Unusable(
      reference.startsWith('#')
        ? `refers to "${reference}", which the document lacks`
        : `refers to "${reference}", which is outside the document. Bundle the document into one file`,
    );
  }

  /** The object itself, or the one that it refers to with its own fields laid over. */
  resolve(value: unknown): Node {
    let node = nodeOf(value);
    for (let followed = 0; typeof node.$ref === 'string'; followed++) {
      const { $ref, ...own } = node;
      if (followed === MAX_REFERENCE_CHAIN) throw new Unusable(`refers to "${$ref}", which refers to itself`);
      node = { ...nodeOf(this.target($ref)), ...own };
    }
    return node;
  }

  /** The schema that has this `$id` or `$anchor`. */
  private named(reference: string): Node | undefined {
    this.anchors ??= anchorsIn(this.root, new Map());
    return this.anchors.get(reference);
  }
}

function childOf(parent: unknown, key: string): unknown {
  return typeof parent === 'object' && parent && Object.hasOwn(parent, key) ? (parent as Node)[key] : undefined;
}

/** RFC 6901 §6. */
export function unescapeKey(key: string): string {
  const decoded = key.replace(/(%[\da-f]{2})+/gi, (run) => Buffer.from(run.replaceAll('%', ''), 'hex').toString());
  return decoded.replaceAll('~1', '/').replaceAll('~0', '~');
}

function anchorsIn(value: unknown, anchors: Map<string, Node>): Map<string, Node> {
  if (typeof value !== 'object' || value === null) return anchors;
  const node = value as Node;
  if (typeof node.$id === 'string') anchors.set(node.$id, node);
  if (typeof node.$anchor === 'string') anchors.set(`#${node.$anchor}`, node);
  for (const child of Object.values(node)) anchorsIn(child, anchors);
  return anchors;
}
