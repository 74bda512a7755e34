import type { z } from 'zod';
import { formatPath, type Path, type Problem, valueAt } from '../tree.ts';
import { keysAt } from './outline.ts';
import { closest, suggest } from './spelling.ts';

type Issue = z.core.$ZodIssue;

const TYPE_NAMES: Record<string, string> = {
  string: 'text',
  number: 'a number',
  int: 'a whole number',
  boolean: 'true or false',
  array: 'a list',
  object: 'a map of keys and values',
  record: 'a map of keys and values',
};
const UNITS: Record<string, string> = { string: ' characters long', array: ' items long' };

/** Parses `value`, which lies at `base` in the config, and adds what is wrong with it to `problems`. */
export function parseWith<T>(schema: z.ZodType<T>, value: unknown, base: Path, problems: Problem[]): T | undefined {
  const parsed = schema.safeParse(value, { error: wording, reportInput: true });
  for (const issue of parsed.error?.issues ?? []) problems.push(...problemsOf(issue, base));
  return parsed.data;
}

/** Where an unknown key was probably meant to go: under its right name, or one level further in. */
export function intendedKey(parent: Path, key: string): string | undefined {
  const siblings = keysAt(parent);
  const homes = siblings.filter((sibling) => keysAt([...parent, sibling]).includes(key));
  return closest(key, siblings) ?? (homes[0] && formatPath([homes[0], key]));
}

/** zod's error map for messages that follow a key's name, such as "is required". */
export function wording(issue: z.core.$ZodRawIssue): string | undefined {
  switch (issue.code) {
    case 'invalid_type':
      if (issue.input === null) return 'has no value. Give it one, or remove it.';
      return issue.input === undefined ? 'is required' : `must be ${TYPE_NAMES[issue.expected] ?? issue.expected}`;
    case 'too_small':
      if (issue.origin in UNITS && issue.minimum === 1) return 'must not be empty';
      return `must be ${issue.inclusive ? 'at least' : 'more than'} ${issue.minimum}${UNITS[issue.origin] ?? ''}`;
    case 'too_big':
      return `must be ${issue.inclusive ? 'at most' : 'less than'} ${issue.maximum}${UNITS[issue.origin] ?? ''}`;
    case 'invalid_value':
      return wrongChoice(issue.input, issue.values);
    case 'invalid_union':
      if (!issue.discriminator || !Array.isArray(issue.options)) return 'is not in a form that this key takes';
      return wrongChoice(valueAt(issue.input, [issue.discriminator]), issue.options);
    default:
      return undefined;
  }
}

function wrongChoice(written: unknown, choices: readonly unknown[]): string {
  if (written === undefined) return `is required. Choose from: ${choices.join(', ')}.`;
  return `is not a known value. ${suggest(String(written), choices.map(String))}`;
}

function problemsOf(issue: Issue, base: Path): Problem[] {
  const path = [...base, ...(issue.path as Path)];
  if (issue.code === 'unrecognized_keys') return issue.keys.map((key) => unknownKey(path, key));
  if (issue.code === 'invalid_key') return issue.issues.flatMap((inner) => problemsOf(inner, path));
  if (issue.code !== 'invalid_union' || issue.errors.length === 0) return [{ path, message: issue.message }];

  const isOtherType = (inner: Issue) => inner.code === 'invalid_type' && inner.path.length === 0;
  const [nearest] = issue.errors.filter((form) => !form.some(isOtherType)).sort((a, b) => a.length - b.length);
  if (nearest) return nearest.flatMap((inner) => problemsOf(inner, path));
  const forms = new Set(issue.errors.flat().map((inner) => inner.message));
  return [{ path, message: [...forms].join(', or ').replaceAll('or must be', 'or') }];
}

function unknownKey(parent: Path, key: string): Problem {
  const meant = intendedKey(parent, key);
  const known = keysAt(parent).filter((name) => name !== key);
  const advice = meant && meant !== key ? `Did you mean "${meant}"?` : suggest('', known);
  return { path: [...parent, key], message: `is not a known key here. ${advice}` };
}
