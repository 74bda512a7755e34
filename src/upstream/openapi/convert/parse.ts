import { isUtf8 } from 'node:buffer';
import { scan, spaceEnd } from '../../../json/scanner.ts';
import { isNode, type Node, Unusable } from './document.ts';

const MAX_NESTING = 128;
/** GitHub's document has about a tenth of this. */
const MAX_VALUES = 3_000_000;

/** An integer that a double cannot hold is carried as a string with this prefix, until it is written again. */
const LONG = '\0integer ';
const WRITTEN_LONG = /(?<!\\)"\\u0000integer (-?\d+)"/g;
const LONG_DIGITS = /^-?[1-9]\d{15,}$/;
const BYTE_ORDER_MARK = Buffer.from('\uFEFF');

/** A number as the schemas carry it, even if the document has it in quotes. `undefined` for anything else. */
export function numberOf(value: unknown): unknown {
  if (typeof value !== 'string') return Number.isFinite(value) ? value : undefined;
  if (LONG_DIGITS.test(value)) return LONG + value;
  if (value.startsWith(LONG)) return value;
  return /^-?\d+(\.\d+)?$/.test(value) ? Number(value) : undefined;
}

/** As `JSON.stringify`, with 64-bit integers as the document spelled them. */
export function stringify(value: unknown): string {
  return JSON.stringify(value).replace(WRITTEN_LONG, '$1');
}

/** Reads JSON or YAML, within the limits on nesting and on the number of values. */
export async function parseDocument(file: Buffer): Promise<Node> {
  if (!isUtf8(file)) throw new Unusable('is not UTF-8 text. Save it as UTF-8');
  const bytes = file.subarray(BYTE_ORDER_MARK.equals(file.subarray(0, 3)) ? 3 : 0);
  const first = String.fromCharCode(bytes[spaceEnd(bytes, 0)] ?? 0);
  if (first === '<') throw new Unusable('is a web page or XML. Name the JSON or YAML document itself');
  const value = ('{['.includes(first) ? parseJson(bytes) : undefined) ?? (await parseYaml(bytes.toString()));
  if (!isNode(value)) throw new Unusable('is not an OpenAPI document');
  return value;
}

/** `undefined` if it is not JSON, since YAML may start with a bracket too. */
function parseJson(bytes: Buffer): unknown {
  const count = valueCounter();
  const open: number[] = [];
  const longs: [start: number, end: number][] = [];
  const observer = {
    enter: (start: number) => count(open.push(start)),
    leave(end: number) {
      const start = open.pop() as number;
      const mayBeLong = end - start > 15 && bytes[start] !== 0x22 && (bytes[start] as number) <= 0x39;
      if (mayBeLong && LONG_DIGITS.test(bytes.toString('latin1', start, end))) longs.push([start, end]);
    },
    knownEnd: () => undefined,
  };
  try {
    // `JSON.parse` cannot be stopped halfway, so the limits are checked before it.
    scan(bytes, spaceEnd(bytes, 0), observer, false, MAX_NESTING + 1);
    let text = '';
    let at = 0;
    for (const [start, end] of longs) {
      text += bytes.toString('utf8', at, start) + JSON.stringify(LONG + bytes.toString('latin1', start, end));
      at = end;
    }
    return JSON.parse(text + bytes.toString('utf8', at));
  } catch (error) {
    if (error instanceof Unusable) throw error;
    return undefined;
  }
}

async function parseYaml(text: string): Promise<unknown> {
  const { CORE_SCHEMA, intCoreTag, load, mergeTag, YAMLException } = await import('js-yaml');
  const integers: typeof intCoreTag = {
    ...intCoreTag,
    resolve: (source, ...rest) =>
      LONG_DIGITS.test(source) ? ((LONG + source) as never) : intCoreTag.resolve(source, ...rest),
  };
  let value: unknown;
  try {
    // With `json`, the last of two equal keys wins, as it does in JSON.
    value = load(text, { schema: CORE_SCHEMA.withTags(integers, mergeTag), json: true, maxDepth: 2 * MAX_NESTING });
  } catch (error) {
    if (!(error instanceof YAMLException)) throw error;
    if (error.reason.includes('maxDepth')) throw tooDeep();
    throw new Unusable(
      `is not valid JSON or YAML: ${error.reason}${error.mark ? `, on line ${error.mark.line + 1}` : ''}`,
    );
  }
  // An alias counts each time that it is used, so one that multiplies or holds itself meets the limits.
  const count = valueCounter();
  const expand = (each: unknown, depth: number): unknown => {
    count(depth);
    if (Array.isArray(each)) return each.map((item) => expand(item, depth + 1));
    if (!isNode(each)) return each;
    return Object.fromEntries(Object.entries(each).map(([key, member]) => [key, expand(member, depth + 1)]));
  };
  return expand(value, 1);
}

function valueCounter(): (depth: number) => true {
  let values = 0;
  return (depth) => {
    if (depth > MAX_NESTING) throw tooDeep();
    if (++values > MAX_VALUES) throw new Unusable(`has more than ${MAX_VALUES.toLocaleString('en')} values`);
    return true;
  };
}

function tooDeep(): Unusable {
  return new Unusable(`is nested more than ${MAX_NESTING} levels deep`);
}
