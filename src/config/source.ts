import { extname } from 'node:path';
import { parseJson } from './syntax/json.ts';
import type { Parsed } from './syntax/syntax.ts';
import { parseToml } from './syntax/toml.ts';
import { parseYaml } from './syntax/yaml.ts';
import { formatPath, type Path, type Problem } from './tree.ts';

/** A config that cannot be used. Its message has one line for each problem. */
export class ConfigError extends Error {
  constructor(readonly problems: readonly string[]) {
    super(problems.join('\n'));
  }
}

/** By the file's extension. Any other is YAML. */
const SYNTAXES: NodeJS.Dict<(text: string) => Parsed> = { '.json': parseJson, '.jsonc': parseJson, '.toml': parseToml };

/** What pasting from a web page or a chat leaves behind, and is hard to see in an editor. */
const PASTED: readonly [RegExp, string][] = [
  [/^\s*```/, 'Remove the ``` lines around the config.'],
  [/[\u00a0\u200b\u202f\u3000]/, 'This line has a no-break or invisible space. Type it again.'],
  [/[“”‘’]/, 'This line has curly quotes. Use straight ones.'],
];

/** A config file's text, parsed, which remembers the line of every key. */
export class ConfigSource {
  readonly value: unknown;
  readonly isYaml: boolean;
  /** Where the file keeps what Portico calls `mcpServers`. */
  serversAt: Path = ['mcpServers'];
  private readonly text: string;
  private readonly parsed: Parsed;

  constructor(
    readonly file: string,
    text: string,
  ) {
    const parse = SYNTAXES[extname(file).toLowerCase()] ?? parseYaml;
    const rows = text.split(/\r\n?|\n/);
    this.isYaml = parse === parseYaml;
    this.text = rows.join('\n');
    this.parsed = parse(this.text);
    this.value = this.parsed.value ?? {};

    const byLine = new Map<number, string>();
    for (const { offset, message } of this.parsed.errors) {
      const line = this.lineAt(offset);
      const pasted = PASTED.find(([sign]) => sign.test(rows[line - 1] ?? ''))?.[1];
      if (!byLine.has(line)) byLine.set(line, `${file}:${line}: ${pasted ?? message}`);
    }
    if (byLine.size > 0) throw new ConfigError([...byLine.values()]);
  }

  /** A scalar as it was written: `1.10` and `007` are not `1.1` and `7`. */
  spellingAt(path: Path): string | undefined {
    return this.parsed.locate(this.asWritten(path)).spelling;
  }

  /** One line for each problem, in the order of the file. */
  describe(problems: readonly Problem[]): string[] {
    return problems
      .map(({ path, message }) => ({ path: this.asWritten(path), message }))
      .map((problem) => ({ line: this.lineAt(this.parsed.locate(problem.path).offset), problem }))
      .sort((a, b) => a.line - b.line)
      .map(({ line, problem }) => `${this.file}:${line}: ${sentenceOf(problem)}`);
  }

  private asWritten(path: Path): Path {
    return path[0] === 'mcpServers' ? [...this.serversAt, ...path.slice(1)] : path;
  }

  private lineAt(offset: number): number {
    return this.text.slice(0, offset).split('\n').length;
  }
}

export function sentenceOf({ path, message }: Problem): string {
  return `${formatPath(path) || 'The config'} ${message}${/[.?]$/.test(message) ? '' : '.'}`;
}
