import { z } from 'zod';
import { configSchema } from '../schema/config.ts';
import type { Path } from '../tree.ts';

export function keysAt(path: Path): string[] {
  return [...new Set(formsAt(path).flatMap((form) => (form instanceof z.ZodObject ? Object.keys(form.shape) : [])))];
}

/** The types that the value at `path` may be written in, such as `string`, `number` and `boolean`. */
export function typesAt(path: Path): Set<string> {
  const typeOf = (form: z.ZodType) => {
    if (form instanceof z.ZodLiteral) return typeof form.value;
    return form instanceof z.ZodEnum ? 'string' : form.type;
  };
  return new Set(formsAt(path).map(typeOf));
}

/** Whether `text` names a file, as the value at `path`. Some settings take a file or a URL. */
export function isFilePath(path: Path, text: string): boolean {
  const forms = formsAt(path);
  if (/^[a-z]+:\/\//i.test(text) && forms.some((form) => form instanceof z.ZodURL)) return false;
  return forms.some((form) => form.meta()?.filePath);
}

/** The forms that the value at `path` may take as it is written, before any transform. */
function formsAt(path: Path): z.ZodType[] {
  return path.reduce((forms, key) => forms.flatMap((form) => formsOf(childOf(form, key))), formsOf(configSchema));
}

function childOf(form: z.ZodType, key: string | number): unknown {
  if (typeof key === 'number') return form instanceof z.ZodArray && form.element;
  if (form instanceof z.ZodObject) return form.shape[key];
  return form instanceof z.ZodRecord && form.valueType;
}

function formsOf(schema: unknown): z.ZodType[] {
  if (schema instanceof z.ZodUnion) return schema.options.flatMap(formsOf);
  if (schema instanceof z.ZodPipe) return formsOf(schema.in);
  if (!(schema instanceof z.ZodType)) return [];
  return 'innerType' in schema.def ? formsOf(schema.def.innerType) : [schema];
}
