import { homedir } from 'node:os';
import { basename, dirname, resolve, sep } from 'node:path';
import type { ConfigSource } from './source.ts';
import { mapScalars, type Path, type Problem, valueAt } from './tree.ts';
import { isFilePath, typesAt } from './validation/outline.ts';

/** `${VAR}`, `${VAR:-default}` and Cursor's `${env:VAR}`. A second `$` in front keeps the rest as it is. */
const REFERENCE = /\$(\$?)\{(?:env:)?([A-Za-z_]\w*|\/)(?::-([^}]*))?\}/g;

export interface Surroundings {
  readonly env: NodeJS.Dict<string>;
  /** The folder of the config file. */
  readonly folder: string;
}

/** Cursor keeps a project's file in `.cursor/`, and means the project by its relative paths. */
export function workspaceOf(folder: string): string {
  return basename(folder) === '.cursor' ? dirname(folder) : folder;
}

/**
 * Fills in variables, gives each scalar the type that its key takes, and makes file paths absolute.
 * The file is already parsed, so whatever a variable holds stays one value.
 */
export function resolveValues(tree: unknown, source: ConfigSource, around: Surroundings, problems: Problem[]): unknown {
  const workspaceFolder = workspaceOf(around.folder);
  const variables = new Map(
    Object.entries({
      userHome: homedir(),
      workspaceFolder,
      workspaceFolderBasename: basename(workspaceFolder),
      pathSeparator: sep,
      '/': sep,
      ...around.env,
    }),
  );

  const fill = (text: string, path: Path) =>
    text.replace(REFERENCE, (reference, escaped: string, name: string, fallback: string | undefined) => {
      if (escaped) return reference.slice(1);
      const value = variables.get(name);
      if (fallback !== undefined) return value || fallback;
      // Claude Desktop fills in nothing, and leaves programs such as mcp-remote to read the entry's own `env`.
      const isPrograms = path[2] === 'args' && valueAt(tree, [...path.slice(0, 2), 'env', name]) !== undefined;
      if (value === undefined && isPrograms) return reference;
      const message = `needs the variable ${name}, which is not set. Set it, or write \${${name}:-default}.`;
      if (value === undefined) problems.push({ path, message });
      return value ?? '';
    });

  return mapScalars(tree, (scalar, path) => {
    if (scalar === null || scalar === undefined) return scalar;
    const types = typesAt(path);
    if (typeof scalar !== 'string') {
      const onlyText = types.size === 1 && types.has('string');
      return onlyText ? (source.spellingAt(path) ?? String(scalar)) : scalar;
    }
    const text = fill(scalar, path);
    if (types.has('boolean') && /^(true|false)$/.test(text)) return text === 'true';
    if (types.has('number') && !types.has('string') && /^-?\d+(\.\d+)?$/.test(text)) return Number(text);
    return text && isFilePath(path) ? resolve(workspaceFolder, text) : text;
  });
}
