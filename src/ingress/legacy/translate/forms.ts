import type { Json } from '../../../json/json.ts';
import { Fault } from '../../../protocol/errors.ts';

const LABELS = ['type', 'title', 'description', 'default'];
const NUMBER = [...LABELS, 'minimum', 'maximum'];
const CHOICE = [...LABELS, 'enum', 'enumNames'];
/** Elicitation, "Requested Schema": the keywords that a field of each type may have. */
const KEYWORDS = new Map([
  ['string', [...LABELS, 'minLength', 'maxLength', 'format']],
  ['number', NUMBER],
  ['integer', NUMBER],
  ['boolean', LABELS],
]);
const FORMATS = ['email', 'uri', 'date', 'date-time'];
const DEFINITION = /^#\/(\$defs|definitions)\/([^/]+)$/;

type Keywords = Map<string, Json>;

/**
 * A form's schema in the subset of JSON Schema that 2025-06-18 defines. Servers often generate theirs from a class,
 * which adds keywords such as a top-level `title`, and a strict host (Codex) cancels a form with any that it does not
 * know. The server still validates the answer against its own schema.
 */
export function lowerForm(schema: Json, version: string): object {
  const required = schema.get('required');
  const properties: [string, object][] = [];
  let flat = true;
  for (const field of schema.get('properties')?.members ?? []) {
    const keywords = keywordsOf(field, schema);
    if (keywords.get('type')?.string !== 'array') {
      const lowered = lowerField(keywords);
      flat &&= lowered !== undefined;
      properties.push([field.key, lowered ?? field]);
    } else if (required?.items.some((name) => name.string === field.key)) {
      const message = `This call needs a form with a multiple choice, which MCP ${version} lacks.`;
      throw new Fault('missing_capability', message);
    }
  }
  // A field that no form can hold is passed on for a lenient host, with any definitions that it refers to.
  const kept = schema.members.filter(({ key }) => !flat || key === '$schema' || key === 'type');
  return {
    ...Object.fromEntries(kept.map((each) => [each.key, each])),
    properties: Object.fromEntries(properties),
    required,
  };
}

/** A field's keywords, with those of the one schema that it wraps (as an optional value does) or refers to. */
function keywordsOf(field: Json, schema: Json): Keywords {
  const choices = (field.get('anyOf') ?? field.get('allOf'))?.items.filter(
    (each) => each.get('type')?.string !== 'null',
  );
  const wrapped = choices?.length === 1 ? choices[0] : undefined;
  const [, section = '', name = ''] = DEFINITION.exec((wrapped ?? field).get('$ref')?.string ?? '') ?? [];
  const members = [schema.get(section)?.get(name), wrapped, field].flatMap((each) => each?.members ?? []);
  return new Map(members.filter(({ kind }) => kind !== 'null').map((member) => [member.key, member]));
}

/** `undefined` when the field is not of a primitive type. */
function lowerField(keywords: Keywords): object | undefined {
  const declared = keywords.get('type');
  const types = declared?.kind === 'array' ? declared.items.filter(({ string }) => string !== 'null') : [declared];
  const type = types.length === 1 ? types[0]?.string : undefined;
  const titled = keywords.get('oneOf')?.items;
  const constant = keywords.get('const');
  const allowed = type === 'string' && (titled || constant || keywords.has('enum')) ? CHOICE : KEYWORDS.get(type ?? '');
  if (!allowed) return undefined;

  const field: Record<string, unknown> = Object.fromEntries([...keywords].filter(([key]) => allowed.includes(key)));
  field.type = type;
  if (!FORMATS.includes(keywords.get('format')?.string ?? '')) field.format = undefined;
  if (allowed === CHOICE && constant) field.enum = [constant];
  if (allowed === CHOICE && titled) {
    field.enum = titled.map((choice) => choice.get('const'));
    field.enumNames = titled.map((choice) => choice.get('title') ?? choice.get('const'));
  }
  // A choice among numbers has no spelling in a form, so it stays as it is for the hosts that can show it.
  if (allowed !== CHOICE) field.enum = keywords.get('enum');
  return field;
}
