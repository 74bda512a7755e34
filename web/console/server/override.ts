import { listIn, type Values } from '../../shared/components/form.tsx';
import type { Server } from '../servers/health.tsx';
import { withoutEmpty } from '../servers/settings.ts';
import type { Tool } from '../servers/tool-picker.tsx';

export type Override = NonNullable<Server['entry']['tools']>[string];

export const HINTS = { readOnlyHint: 'Only reads', destructiveHint: 'May delete or overwrite' } as const;
const MODES = ['value', 'from', 'default'] as const;

/** One argument of a tool, as its fields show it. */
export interface Argument {
  readonly name: string;
  /** Its value is typed as it is, and not as JSON. */
  readonly isText: boolean;
  readonly mode: string;
  readonly text: string;
  readonly description: string | undefined;
  readonly ownDescription: string | undefined;
}

export function argumentsOf({ original }: Tool, override: Override): Argument[] {
  const schema = original?.inputSchema as { properties?: Record<string, { type?: unknown; description?: string }> };
  const names = new Set([...Object.keys(schema?.properties ?? {}), ...Object.keys(override.arguments ?? {})]);
  return [...names].map((name) => {
    const [own, given = {}] = [schema?.properties?.[name], override.arguments?.[name]];
    const mode = MODES.find((each) => given[each] !== undefined);
    const value = mode && given[mode];
    const isText = own?.type === 'string' && (value === undefined || typeof value === 'string');
    const text = mode === 'from' || isText ? String(value ?? '') : (JSON.stringify(value) ?? '');
    return { name, isText, mode: mode ?? '', text, description: given.description, ownDescription: own?.description };
  });
}

/** The override that the editor's fields describe, or `null` for none. Annotations without a field stay as they were. */
export function overrideIn(values: Values, args: Argument[], before: Override): Override | null {
  const hints = Object.keys(HINTS).map((hint) => [hint, values[hint] ? values[hint] === 'true' : undefined]);
  const fields = listIn(values.fields);
  if (values.result && fields.length === 0) throw new Error('Name the fields of the result, such as items.id.');
  const override = withoutEmpty({
    name: values.name || undefined,
    description: values.description || undefined,
    annotations: withoutEmpty({ ...before.annotations, ...Object.fromEntries(hints) }),
    arguments: withoutEmpty(Object.fromEntries(args.map((each) => [each.name, argumentIn(values, each)]))),
    result: values.result ? { [values.result]: fields } : undefined,
  });
  return (override as Override | undefined) ?? null;
}

function argumentIn(values: Values, { name, isText }: Argument): object | undefined {
  const [mode, text = ''] = [values[`mode ${name}`], values[`value ${name}`]];
  const description = values[`description ${name}`] || undefined;
  if (!mode) return withoutEmpty({ description });
  try {
    return { description, [mode]: mode === 'from' || isText ? text : JSON.parse(text) };
  } catch {
    throw new Error(`The value of ${name} must be JSON, such as 20, true or "text".`);
  }
}
