import { randomBytes } from 'node:crypto';

export const SIZES = { '64KB': 64_000, '1MB': 1_000_000, '8MB': 8_000_000 };
export const SHAPES = { base64: 'base64', string: 'prose', values: 'small values' };

const WORDS = 'the quarterly "report" lists\tcafé orders by region and\nflags late invoices for review'.split(' ');

/** About `bytes` of JSON: a file in `base64`, one `string` of prose with escapes, or many small `values`. */
export function payload(shape, bytes) {
  if (shape === 'base64') return { text: randomBytes(bytes * 0.75).toString('base64') };
  if (shape === 'values') {
    const row = (id) => ({ id, name: `item ${id}`, price: id * 1.25, tags: ['a', 'b'], sold: id % 3 === 0 });
    return { rows: Array.from({ length: Math.ceil(bytes / 80) }, (_, id) => row(id)) };
  }
  return { text: Array.from({ length: Math.ceil(bytes / 8.1) }, (_, i) => WORDS[(i * 7) % WORDS.length]).join(' ') };
}

const LARGE_TOOLS = Object.keys(SIZES).flatMap((size) => Object.keys(SHAPES).map((shape) => `${shape}-${size}`));

function toolOf(name) {
  const field = (description) => ({ type: 'string', description });
  const properties = { text: field('What to look for.'), owner: field('Limits the search to one owner.') };
  const description = `Looks up the records of ${name} that match a query, and returns the newest first.`;
  return { name, description, inputSchema: { type: 'object', properties }, annotations: { readOnlyHint: true } };
}

function resultOf(method, name, options) {
  const { tools, ttlMs = 60_000 } = options;
  const caching = { ttlMs: Number(ttlMs), cacheScope: 'public' };
  if (method === 'server/discover')
    return { supportedVersions: ['2026-07-28'], capabilities: { tools: {} }, ...caching };
  if (method === 'tools/list') {
    const names = tools
      ? Array.from({ length: tools }, (_, i) => `tool_${i}`)
      : ['small', 'streamed', ...(options.large ? LARGE_TOOLS : [])];
    return { tools: names.map(toolOf), ...caching };
  }
  const [shape, size] = name.split('-');
  if (!size) return { content: [{ type: 'text', text: 'hello' }] };
  const data = payload(shape, SIZES[size]);
  return shape === 'values' ? { content: [], structuredContent: data } : { content: [{ type: 'text', ...data }] };
}

const made = new Map();

/** A result as bytes, made once. */
export function resultBytes(method, params, options) {
  const key = `${method} ${params?.name} ${options.tools} ${options.ttlMs} ${options.legacy} ${options.large}`;
  if (!made.has(key)) {
    const result = { resultType: options.legacy ? undefined : 'complete', ...resultOf(method, params?.name, options) };
    made.set(key, Buffer.from(JSON.stringify(result)));
  }
  return made.get(key);
}
