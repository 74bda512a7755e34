// Turns the config's schema into the file that editors use, and into the tables of docs/configuration.md.
import { z } from 'zod';

const VARIABLE = { type: 'string', pattern: '\\$\\{.+\\}' };
const WORDS = { string: 'text', integer: 'whole number', number: 'number', boolean: 'boolean', object: 'map' };

const outlineOf = (config) => z.toJSONSchema(config, { io: 'input', unrepresentable: 'any' });
const formsOf = (shape) => (shape.anyOf ?? shape.oneOf)?.flatMap(formsOf) ?? [shape];
const valuesOf = (form) => (typeof form.additionalProperties === 'object' ? form.additionalProperties : undefined);
const code = (value) => `\`${typeof value === 'string' ? value : JSON.stringify(value)}\``;

/** An editor sees the file before its variables are filled in, so any scalar may be `${NAME}`. */
export function editorSchema(config) {
  const loosen = (_key, shape) => {
    if (!['string', 'integer', 'number', 'boolean'].includes(shape?.type)) return shape;
    const { description, default: fallback, filePath, kind, ...rules } = shape;
    const takesAnyText = shape.type === 'string' && Object.keys(rules).length === 1;
    return { description, default: fallback, ...(takesAnyText ? rules : { anyOf: [rules, VARIABLE] }) };
  };
  const schema = JSON.parse(JSON.stringify(outlineOf(config)), loosen);
  return { ...schema, title: 'Portico', properties: { $schema: { type: 'string' }, ...schema.properties } };
}

export function referenceTables(config) {
  const sections = [...tablesOf(outlineOf(config), '')].map(({ path, rows }) =>
    [`### ${path || 'Top level'}`, '', '| Key | Type | Default | Meaning |', '|---|---|---|---|', ...rows, ''].join(
      '\n',
    ),
  );
  return sections.join('\n');
}

/** A table for each map with known keys at or below `shape`. */
function* tablesOf(shape, path) {
  for (const form of formsOf(shape)) {
    if (form.items) yield* tablesOf(form.items, `${path}[]`);
    if (valuesOf(form)) yield* tablesOf(valuesOf(form), `${path}.<name>`);
    const keys = Object.entries(form.properties ?? {});
    if (keys.length === 0) continue;
    const variant = form.properties.type?.const;
    const title = path && code(path) + (variant ? ` with ${code(`type: ${variant}`)}` : '');
    const listed = keys.filter(([key]) => !(variant && key === 'type'));
    const rows = listed.map(([key, child]) => rowOf(key, child, form.required?.includes(key), path));
    if (rows.length > 0) yield { path: title, rows };
    for (const [key, child] of keys) yield* tablesOf(child, path ? `${path}.${key}` : key);
  }
}

function rowOf(key, shape, isRequired, path) {
  if (!shape.description) throw new Error(`The config key ${path}.${key} has no description.`);
  const hasDefault = shape.default !== undefined && !['{}', '[]', '""'].includes(JSON.stringify(shape.default));
  const fallback = isRequired ? 'required' : hasDefault ? code(shape.default) : '';
  const cells = [code(key), typeOf(shape), fallback, shape.description];
  return `| ${cells.map((cell) => cell.replaceAll('|', '\\|')).join(' | ')} |`;
}

function typeOf(shape) {
  const names = formsOf(shape).map((form) => {
    if (form.enum || form.const !== undefined) return (form.enum ?? [form.const]).map(code).join(', ');
    if (form.items) return `list of ${typeOf(form.items)}`;
    if (form.filePath) return 'path';
    if (form.format === 'uri') return 'URL';
    return (
      form.kind ??
      [form.type]
        .flat()
        .map((type) => WORDS[type] ?? 'any')
        .join(' or ')
    );
  });
  return [...new Set(names)].join(' or ');
}
