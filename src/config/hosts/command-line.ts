import { existsSync } from 'node:fs';
import { absolutePath, fillPlaceholders, type Surroundings } from '../placeholders.ts';
import { listOf, type Mapping } from '../tree.ts';

const WORD = /(?:"[^"]*"|'[^']*'|\$\{[^}]*\}|\S)+/g;
/** These run their arguments on another machine, where `~` is another folder. */
const REMOTE = /(^|[/\\])(ssh|wsl|kubectl)(\.exe)?$/;

/** Cursor takes a whole command line as `command`. A program's path with a space in it is left whole. */
export function splitCommand(entry: Mapping, around: Surroundings): Mapping {
  const { command } = entry;
  if (typeof command !== 'string' || !/\s/.test(command) || namesFile(command, around)) return entry;
  const [program, ...args] = (command.match(WORD) ?? []).map((word) => word.replace(/"([^"]*)"|'([^']*)'/g, '$1$2'));
  return { ...entry, command: program, args: [...args, ...listOf(entry.args)] };
}

/** A program that read `~` itself would find its caller's private home, and not the folder that was meant. */
export function withHomeExpanded(entry: Mapping): Mapping {
  const { command, args } = entry;
  if (typeof command !== 'string') return entry;
  const expand = (word: unknown) => (typeof word === 'string' ? word.replace(/^~(?=$|[/\\])/, '${userHome}') : word);
  return {
    ...entry,
    command: expand(command),
    args: Array.isArray(args) && !REMOTE.test(command) ? args.map(expand) : args,
  };
}

function namesFile(command: string, around: Surroundings): boolean {
  try {
    return existsSync(absolutePath(fillPlaceholders(command, { ...around, onFilled() {} }), around));
  } catch {
    // The placeholder is reported when the values are filled in.
    return false;
  }
}
