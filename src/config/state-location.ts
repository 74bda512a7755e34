import { hash } from 'node:crypto';
import { existsSync, readFileSync, realpathSync, statSync } from 'node:fs';
import { homedir } from 'node:os';
import { basename, dirname, isAbsolute, join, relative, resolve, sep } from 'node:path';
import { expandHome } from './placeholders.ts';
import type { ServerEntry } from './schema/servers.ts';

/** The file in `.portico` that says where the state has gone. It follows a project that is renamed. */
export const POINTER = 'moved-to';

/** Variables that name a folder without offering its files. */
const BASE_VARIABLE = /^(HOME|USERPROFILE|PWD|TE?MP(DIR)?|PATH|PYTHONPATH|NODE_PATH|XDG_\w+)$/;

/** Where default state is, and where it belongs. They differ until `serve` has moved it. */
export interface StateLocation {
  /** `.portico`, beside the config file. */
  readonly local: string;
  readonly current: string;
  readonly wanted: string;
}

/** Default state lies beside the config file, unless the user's state folder is further from the stdio servers. */
export function locateState(folder: string, servers: ServerEntry[], env: NodeJS.Dict<string>): StateLocation {
  const local = join(folder, '.portico');
  const isLocal = holdsState(local);
  if (!isLocal && existsSync(join(local, POINTER))) {
    const moved = readFileSync(join(local, POINTER), 'utf8').trim();
    return { local, current: moved, wanted: moved };
  }
  const base =
    env.XDG_STATE_HOME && isAbsolute(env.XDG_STATE_HOME) ? env.XDG_STATE_HOME : join(homedir(), '.local', 'state');
  const outside = join(
    base,
    'portico',
    `${basename(folder).replace(/^\./, '')}-${hash('sha256', folder).slice(0, 12)}`,
  );
  const named = (place: string) => servers.some((entry) => keyThatNames(entry, place));
  const startedIn = (place: string) => servers.some((entry) => startsAbove(entry, place));
  // Another file system may be a container's own, which does not last. Only a certain leak is worth that risk.
  const isBetter = named(local) || (startedIn(local) && !startedIn(outside) && deviceOf(local) === deviceOf(outside));
  const wanted = isBetter && !named(outside) ? outside : local;
  return { local, current: isLocal ? local : wanted, wanted };
}

export function holdsState(folder: string): boolean {
  return ['secret', 'state.mdb'].some((name) => existsSync(join(folder, name)));
}

/** The key of a stdio server's entry that names `path`, or a folder that holds it. */
export function keyThatNames({ command, args, env, cwd = '' }: ServerEntry, path: string): 'args' | 'env' | undefined {
  if (command === undefined) return undefined;
  const names = (value: string) => pathsIn(value).some((each) => holds(resolve(cwd, expandHome(each)), path));
  if (args.some(names)) return 'args';
  return Object.entries(env).some(([name, value]) => !BASE_VARIABLE.test(name) && names(value)) ? 'env' : undefined;
}

/** Many servers offer the files of their working folder. */
export function startsAbove({ cwd }: ServerEntry, path: string): boolean {
  return cwd !== undefined && holds(cwd, path);
}

/** A value may be a path, or hold some: `--root=a`, `a:/mount`, `file:///a`, a JSON list or a shell's command line. */
function pathsIn(value: string): string[] {
  const parts = value.split(/[=,:;"']/);
  // In a script, a lone `/` or `.` is more likely an operator.
  return /\s/.test(value)
    ? [value, ...[...parts, ...value.split(/[\s=,:;"']/)].filter((part) => part.length > 2)]
    : [value, ...parts].filter((part) => part !== '' && part !== '//');
}

function holds(folder: string, path: string): boolean {
  if (!existsSync(folder) && !resolve(path).startsWith(folder)) return false;
  const way = relative(realPathOf(folder), realPathOf(path));
  return way.split(sep)[0] !== '..' && !isAbsolute(way);
}

function realPathOf(path: string): string {
  const existing = nearestExisting(path);
  return join(realpathSync(existing), relative(existing, path));
}

function deviceOf(path: string): number {
  return statSync(nearestExisting(path)).dev;
}

function nearestExisting(path: string): string {
  return existsSync(path) || path === dirname(path) ? path : nearestExisting(dirname(path));
}
