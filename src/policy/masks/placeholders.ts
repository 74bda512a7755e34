import { RE2JS } from 're2js';
import type { Json } from '../../json/json.ts';
import { ofItem, ofMember, subschemasOf } from '../schemas/subschemas.ts';
import type { Finding } from './finding.ts';
import { pathOf, type Slot } from './texts.ts';

type Style = (kind: string, value: string) => string;

const LABEL: Style = (kind) => `[masked:${kind}]`;
/** Square brackets are not allowed in a URI. */
const IN_URI: Style = (kind) => `masked-${kind}`;
/** Tried in order, until the value fits its schema. The last keeps an id's letters, if it is mostly digits. */
const STYLES: Style[] = [
  LABEL,
  (kind, value) => (kind === 'emails' ? 'masked@example.invalid' : IN_URI(kind, value)),
  IN_URI,
  (_, value) =>
    value
      .replace(/\d/g, '0')
      .replace(/\p{Lu}/gu, 'X')
      .replace(/[^\P{L}X]/gu, 'x'),
  (kind, value) =>
    value.replace(/\d/g, '').length * 2 <= value.length && kind !== 'secrets' && kind !== 'emails'
      ? value.replace(/\d/g, '0')
      : LABEL(kind, value),
];
const FORMATS: Record<string, RegExp> = {
  email: /^[\w.+-]+@[\w-]+(\.[\w-]+)+$/,
  uri: /^[^[\]\s]*$/,
  'uri-reference': /^[^[\]\s]*$/,
  uuid: /^[\da-f-]{36}$/i,
};

/** Chooses what stands in for masked values, so that a tool's result still fits its output schema where that can be. */
export class Placeholders {
  private readonly patterns = new Map<string, RE2JS | undefined>();

  constructor(private readonly outputSchema: Json | undefined) {}

  /** The slot's new text. `undefined` leaves it, since the schema itself spells it out. */
  textFor(slot: Slot, findings: readonly Finding[]): string | undefined {
    const path = this.pathInOutput(slot);
    if (slot.form === 'key') {
      const isDeclared = this.schemasAt(path?.slice(0, -1)).some((schema) => schema.get('properties')?.get(slot.text));
      return isDeclared ? undefined : replaced(slot.text, findings, LABEL);
    }
    const schemas = this.schemasAt(path);
    if (slot.form === 'number') return schemas.find((each) => each.get('minimum'))?.get('minimum')?.text ?? '0';
    const choices = schemas.flatMap((schema) => schema.get('enum')?.items ?? schema.get('const') ?? []);
    if (choices.some((choice) => choice.string === slot.text)) return undefined;
    const isUri = slot.place.key === 'uri' && !slot.place.isFreeForm;
    const fits = (style: Style) => schemas.every((schema) => this.fits(replaced(slot.text, findings, style), schema));
    return replaced(slot.text, findings, isUri ? IN_URI : (STYLES.find(fits) ?? LABEL));
  }

  private pathInOutput({ place }: Slot): (string | number)[] | undefined {
    if (!this.outputSchema) return undefined;
    // A task's result is one level further down.
    const path = pathOf(place);
    const at = path[0] === 'result' ? 1 : 0;
    return path[at] === 'structuredContent' ? path.slice(at + 1) : undefined;
  }

  private schemasAt(path: readonly (string | number)[] | undefined): Json[] {
    const root = this.outputSchema;
    if (!root || !path) return [];
    const expand = (schemas: Json[]) => subschemasOf(schemas, root, undefined, (branches) => branches);
    const below = (schemas: Json[], key: string | number) =>
      expand(typeof key === 'number' ? ofItem(schemas, key) : ofMember(schemas, key));
    return path.reduce(below, expand([root]));
  }

  private fits(text: string, schema: Json): boolean {
    const [min = 0, max = Infinity] = [schema.get('minLength')?.number, schema.get('maxLength')?.number];
    const format = schema.get('format')?.string ?? '';
    const pattern = schema.get('pattern')?.string;
    if (text.length < min || text.length > max) return false;
    if (Object.hasOwn(FORMATS, format) && !FORMATS[format]?.test(text)) return false;
    return pattern === undefined || (this.compiled(pattern)?.test(text) ?? true);
  }

  /** The pattern is a server's, so it runs in linear time or not at all. */
  private compiled(pattern: string): RE2JS | undefined {
    if (!this.patterns.has(pattern)) {
      try {
        this.patterns.set(pattern, RE2JS.compile(pattern));
      } catch {
        this.patterns.set(pattern, undefined);
      }
    }
    return this.patterns.get(pattern);
  }
}

function replaced(text: string, findings: readonly Finding[], style: Style): string {
  let [result, at] = ['', 0];
  for (const { start, end, kind } of findings) {
    result += text.slice(at, start) + style(kind, text.slice(start, end));
    at = end;
  }
  return result + text.slice(at);
}
