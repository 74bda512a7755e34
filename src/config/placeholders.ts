import { homedir } from 'node:os';
import { basename, resolve, sep } from 'node:path';
import { escapePerCaller } from './per-caller.ts';
import { type Mapping, mappingOf } from './tree.ts';

/** `${…}`, which may hold one more pair of braces, or a `${` that is never closed. A second `$` in front escapes it. */
const PLACEHOLDER = /\$(\$?)\{(?:((?:[^{}]|\{[^{}]*\})*)\})?/g;

/** What a placeholder can read. */
export interface Surroundings {
  readonly env: NodeJS.Dict<string>;
  /** The folder that relative paths start from. */
  readonly workspace: string;
  read(file: string): string;
}

/** The value that holds a placeholder. */
export interface Place extends Surroundings {
  /** The entry of `mcpServers` that the value is part of, as written, and its key that holds the value. */
  readonly server?: { readonly entry: Mapping; readonly key: unknown };
  /** Is told each value that comes from a variable or a file. */
  onFilled(value: string): void;
}

/** A placeholder that has no value. With `serverOnly`, the rest of the config can run without this server. */
export class PlaceholderError extends Error {
  constructor(
    message: string,
    readonly serverOnly = false,
  ) {
    super(message);
  }
}

/** Matches what is between the braces, and gives the text that replaces the placeholder. */
type Kind = readonly [form: RegExp, fill: (place: Place, ...parts: string[]) => string];

/** Every placeholder that Portico knows. The first that matches applies. */
const KINDS: readonly Kind[] = [
  [/^callerHome$/, callerHome],
  [/^(?:personal|input):([\w.-][^{}]*)$/, personalValue],
  [/^file:(?!-)(.+)$/s, fileContent],
  [/^(?:env:)?([A-Za-z_]\w*|\/)(?::-(.*))?$/s, variable],
];

/** Replaces the placeholders in one value. What they give is never searched for more. */
export function fillPlaceholders(text: string, place: Place): string {
  return text.replace(PLACEHOLDER, (written, escaped: string, inside: string | undefined) => {
    if (escaped) return literal(written.slice(1), place);
    for (const [form, fill] of KINDS) {
      const match = form.exec(inside ?? '');
      if (match) return fill(place, ...match.slice(1));
    }
    // Arguments may hold a script, with its own `${1}` or `${name%.*}`. No shell writes `${vault:key}`.
    if (place.server?.key === 'args' && !/^[a-z]\w*:[A-Za-z_/.~]/.test(inside ?? ''))
      return inside === undefined ? written : `\${${fillPlaceholders(inside, place)}}`;
    throw new PlaceholderError(
      'has a ${…} that Portico does not know. Write ${NAME}, ${NAME:-default} or ${file:PATH}, or $${ for the characters ${',
    );
  });
}

/** An absolute path, where `~` is the home folder. */
export function absolutePath(path: string, { workspace }: Pick<Surroundings, 'workspace'>): string {
  return resolve(workspace, expandHome(path));
}

export function expandHome(text: string): string {
  return text.replace(/^~(?=$|[/\\])/, homedir);
}

function variable(place: Place, name: string, fallback?: string): string {
  const value = Object.hasOwn(place.env, name) ? place.env[name] : undefined;
  if (value) place.onFilled(value);
  const found = value ?? builtInVariables(place).get(name);
  if (!found && fallback !== undefined) return fillPlaceholders(fallback, place);
  if (found !== undefined) return literal(found, place);
  // Claude Desktop fills in nothing, and leaves programs such as mcp-remote to read the entry's own `env`.
  if (place.server?.key === 'args' && Object.hasOwn(mappingOf(place.server.entry.env), name)) return `\${${name}}`;
  throw new PlaceholderError(`needs the variable ${name}, which is not set. Set it, or write \${${name}:-default}.`);
}

/** The variables that hosts define for their own files. */
function builtInVariables({ workspace }: Surroundings): Map<string, string> {
  return new Map([
    ['userHome', homedir()],
    ['workspaceFolder', workspace],
    ['workspaceFolderBasename', basename(workspace)],
    ['pathSeparator', sep],
    ['/', sep],
    ['extensionPath', workspace],
    ['CLAUDE_PLUGIN_ROOT', workspace],
    ['CLAUDE_PROJECT_DIR', workspace],
  ]);
}

function fileContent(place: Place, name: string): string {
  const file = absolutePath(fillPlaceholders(name, { ...place, server: undefined, onFilled() {} }), place);
  let content: string;
  try {
    content = place.read(file).replace(/\r?\n$/, '');
  } catch (error) {
    throw new PlaceholderError(`needs a file that cannot be read. ${(error as Error).message}`);
  }
  if (content === '') throw new PlaceholderError(`needs the file ${file}, which is empty`);
  place.onFilled(content);
  return literal(content, place);
}

function callerHome({ server }: Place): string {
  if (server?.key === 'args' || server?.key === 'env') return '${callerHome}';
  throw new PlaceholderError('cannot hold ${callerHome}, which is for the "args" and "env" of a stdio server');
}

function personalValue({ server }: Place, name: string): string {
  if (server?.key === 'env' || server?.key === 'headers') return `\${personal:${name}}`;
  const message = `asks each person for "${name}", which only a server's "env" and "headers" can do. Write \${NAME} or \${file:PATH} to give everyone one value`;
  throw new PlaceholderError(message, server !== undefined);
}

function literal(text: string, { server }: Place): string {
  return ['args', 'env', 'headers'].includes(String(server?.key)) ? escapePerCaller(text) : text;
}
