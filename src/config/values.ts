import { absolutePath, fillPlaceholders, PlaceholderError, type Surroundings } from './placeholders.ts';
import type { ConfigSource } from './source.ts';
import { type Mapping, mappingOf, mapScalars, type Path, type Problem, valueAt } from './tree.ts';
import { isFilePath, typesAt } from './validation/outline.ts';

/** The keys whose value lets someone in to the gateway. */
const GATEWAY_SECRET = /^(secret|admin\.token|auth\.clients\..+\.secret)(\.\d+)?$/;
/** Other programs' placeholders: `$NAME`, `$(NAME)`, `%NAME%`, `{{ name }}`, `{env:NAME}` and `<name>`. */
const FOREIGN_PLACEHOLDER = /^(\$[A-Z_][A-Z\d_]*|\$\(.+\)|%\w+%|\{\{.+\}\}|\{(env|file):.+\}|<[\w -]+>)$/;

export interface ResolvedValues {
  readonly values: Mapping;
  readonly problems: Problem[];
  /** Problems that stop only the server that they are in. */
  readonly serverProblems: Problem[];
  /** What variables and files supplied, by the name of the server. */
  readonly filled: Map<unknown, string[]>;
  /** The files that hold the gateway's own secrets. */
  readonly secretFiles: string[];
  /** One of those secrets is in the config file itself. */
  readonly hasWrittenSecret: boolean;
}

/**
 * Fills in placeholders, gives each scalar the type that its key takes, and makes file paths absolute.
 * The file is already parsed, so whatever a variable holds stays one value.
 */
export function resolveValues(tree: Mapping, source: ConfigSource, around: Surroundings): ResolvedValues {
  const problems: Problem[] = [];
  const serverProblems: Problem[] = [];
  const filled = new Map<unknown, string[]>();
  const secretFiles: string[] = [];
  let hasWrittenSecret = false;

  const fill = (text: string, path: Path) => {
    const [section, name, key] = path;
    const server = section === 'mcpServers' ? { entry: mappingOf(valueAt(tree, path.slice(0, 2))), key } : undefined;
    const onFilled = (value: string) => server && filled.set(name, [...(filled.get(name) ?? []), value]);
    const isSecret = GATEWAY_SECRET.test(path.join('.'));
    const read = (file: string) => {
      if (isSecret) secretFiles.push(file);
      return around.read(file);
    };
    if (isSecret && !text.includes('${')) hasWrittenSecret = true;
    if (isSecret && FOREIGN_PLACEHOLDER.test(text))
      problems.push({ path, message: 'is a placeholder that was not filled in. Write ${NAME} or ${file:PATH}.' });
    try {
      return fillPlaceholders(text, { ...around, read, server, onFilled });
    } catch (error) {
      if (!(error instanceof PlaceholderError)) throw error;
      (error.serverOnly ? serverProblems : problems).push({ path, message: error.message });
      return '';
    }
  };

  const values = mapScalars(tree, (scalar, path) => {
    if (scalar === null || scalar === undefined) return scalar;
    const types = typesAt(path);
    if (typeof scalar !== 'string') {
      const onlyText = types.size === 1 && types.has('string');
      // A host's entry may have been rearranged, so the spelling must be this value's.
      const spelling = source.spellingAt(path);
      const isOther = typeof scalar === 'number' && Number.isFinite(Number(spelling)) && Number(spelling) !== scalar;
      return onlyText ? ((isOther ? undefined : spelling) ?? String(scalar)) : scalar;
    }
    const text = fill(scalar, path);
    if (types.has('boolean') && /^(true|false)$/.test(text)) return text === 'true';
    if (types.has('number') && !types.has('string') && /^-?\d+(\.\d+)?$/.test(text)) return Number(text);
    return text && isFilePath(path, text) ? absolutePath(text, around) : text;
  });
  return { values: mappingOf(values), problems, serverProblems, filled, secretFiles, hasWrittenSecret };
}
