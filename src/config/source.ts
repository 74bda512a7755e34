import {
  type Document,
  type ErrorCode,
  isAlias,
  isMap,
  isNode,
  isScalar,
  isSeq,
  LineCounter,
  parseDocument,
} from 'yaml';
import { formatPath, type Path, type Problem } from './tree.ts';

/** A config that cannot be used. Its message has one line for each problem. */
export class ConfigError extends Error {
  constructor(readonly problems: readonly string[]) {
    super(problems.join('\n'));
  }
}

const QUOTE_IT =
  'Put quotes around a value that has ": " or " #" in it, starts with a symbol, or has ${...} inside { } or [ ].';

/** The parser's own messages quote the file, which may hold secrets. */
const SYNTAX: Partial<Record<ErrorCode, string>> = {
  DUPLICATE_KEY: 'This key appears twice. Remove one.',
  TAB_AS_INDENT: 'YAML is indented with spaces, not tabs.',
  BAD_INDENT: 'The indentation is wrong, or a bracket above is not closed.',
  MISSING_CHAR: `A quote, bracket, comma, colon or space is missing. ${QUOTE_IT}`,
  BAD_DQ_ESCAPE: 'Inside double quotes a backslash must be doubled.',
  MULTIPLE_DOCS: 'The file holds more than one YAML document.',
};

/** What pasting from a web page or a chat leaves behind, and is hard to see in an editor. */
const PASTED: readonly [RegExp, string][] = [
  [/^\s*```/, 'Remove the ``` lines around the config.'],
  [/[\u00a0\u200b\u202f\u3000]/, 'This line has a no-break or invisible space. Type it again.'],
  [/[“”‘’]/, 'This line has curly quotes. Use straight ones.'],
];

const STRING_OR_COMMENT = /("(?:\\.|[^"\\])*")|\/\/.*|\/\*[\s\S]*?\*\//g;

/** A config file's text, parsed, which remembers the line of every key. */
export class ConfigSource {
  readonly value: unknown;
  readonly isJson: boolean;
  private readonly lines = new LineCounter();
  private readonly document: Document;

  constructor(
    private readonly file: string,
    text: string,
  ) {
    this.isJson = /\.jsonc?$/i.test(file);
    // Cursor allows comments in its JSON. Blanking them keeps the line numbers.
    const blank = (found: string, string?: string) => string ?? found.replace(/./g, ' ');
    const rows = text.split(/\r\n?|\n/);
    const yaml = this.isJson ? rows.join('\n').replace(STRING_OR_COMMENT, blank) : rows.join('\n');
    const options = { lineCounter: this.lines, prettyErrors: false, merge: true, stringKeys: true };
    this.document = parseDocument(yaml, options);

    const unknownTags = this.document.warnings.filter(({ code }) => code === 'TAG_RESOLVE_FAILED');
    const byLine = new Map<number, string>();
    for (const { code, pos } of [...this.document.errors, ...unknownTags]) {
      const { line } = this.lines.linePos(pos[0]);
      const pasted = PASTED.find(([sign]) => sign.test(rows[line - 1] ?? ''))?.[1];
      const message = pasted ?? SYNTAX[code] ?? `This is not valid ${this.isJson ? 'JSON.' : `YAML. ${QUOTE_IT}`}`;
      if (!byLine.has(line)) byLine.set(line, `${file}:${line}: ${message}`);
    }
    if (byLine.size > 0) throw new ConfigError([...byLine.values()]);
    try {
      this.value = this.document.toJS() ?? {};
      JSON.stringify(this.value);
    } catch {
      throw new ConfigError([
        `${file}: An alias (*name) has no anchor, holds itself or repeats too often. ${QUOTE_IT}`,
      ]);
    }
  }

  /** A scalar as it was written: `1.10` and `007` are not `1.1` and `7`. */
  spellingAt(path: Path): string | undefined {
    const { node } = this.locate(path);
    return isScalar(node) ? node.source : undefined;
  }

  /** One line for each problem, in the order of the file. */
  describe(problems: readonly Problem[]): string[] {
    return problems
      .map((problem) => ({ line: this.lines.linePos(this.locate(problem.path).offset).line, problem }))
      .sort((a, b) => a.line - b.line)
      .map(({ line, problem }) => `${this.file}:${line}: ${sentenceOf(problem)}`);
  }

  /** The node at `path`, and the offset of the deepest key on the way that the file has. */
  private locate(path: Path): { node: unknown; offset: number } {
    let node: unknown = this.document.contents;
    let offset = 0;
    for (const key of path) {
      const pair = isMap(node) ? node.items.find((item) => isScalar(item.key) && item.key.value === key) : undefined;
      node = isSeq(node) ? node.items[key as number] : pair?.value;
      const marker = pair?.key ?? node;
      if (isNode(marker)) offset = marker.range?.[0] ?? offset;
      if (isAlias(node)) node = node.resolve(this.document);
    }
    return { node, offset };
  }
}

export function sentenceOf({ path, message }: Problem): string {
  return `${formatPath(path) || 'The config'} ${message}${/[.?]$/.test(message) ? '' : '.'}`;
}
