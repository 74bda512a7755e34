import { mkdtempSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fillPerCaller, perCallerUses } from '../../../config/per-caller.ts';
import type { ServerEntry } from '../../../config/schema/servers.ts';
import type { Call } from '../../../protocol/call.ts';
import type { UpstreamContext } from '../../upstream.ts';
import { environmentOf } from './environment.ts';
import { packageCaches } from './package-caches.ts';

/** How one process is started. */
export interface Launch {
  readonly command: string;
  readonly args: string[];
  readonly env: NodeJS.ProcessEnv;
  readonly cwd: string | undefined;
  /** Its private temporary folder, to be removed when it ends. */
  readonly temp: string | undefined;
}

/** The context of a process that a call starts. A program takes no headers, so its credential is the caller's own values. */
export function contextFor(context: UpstreamContext, { credential }: Call): UpstreamContext {
  return credential ? { ...context, personalValues: credential } : context;
}

/** Unless it `servesAll`, a process gets its caller's home, and a temporary folder of its own. */
export function prepareLaunch(context: UpstreamContext, caller: string, servesAll: boolean): Launch {
  const { name, entry, state, personalValues: personal = {} } = context;
  const missing = perCallerUses(entry).personal.find((each) => !Object.hasOwn(personal, each));
  if (missing) throw new Error(`The personal value "${missing}" is missing.`);
  const isPrivate = !servesAll && !setsHome(entry) && !state.homes.isOperator(caller);
  const own = isPrivate || perCallerUses(entry).callerHome ? state.homes.open(name, caller) : undefined;
  const fill = (text: string) => fillPerCaller(text, own ? { callerHome: own.home, personal } : { personal });
  const env = Object.fromEntries(Object.entries(entry.env).map(([key, value]) => [key, fill(value)]));
  const base = { command: entry.command as string, args: entry.args.map(fill), cwd: entry.cwd };
  if (!own || !isPrivate) return { ...base, env: environmentOf(env, process.env), temp: undefined };

  // An entry that moves a cache keeps its choice, in whichever case it spells the name.
  const taken = new Set(Object.keys(env).map((key) => key.toUpperCase()));
  const caches = Object.entries(packageCaches(own.folder)).filter(([key]) => !taken.has(key.toUpperCase()));
  // Not inside the home: programs make sockets there, and the path of a socket has room for about 100 bytes.
  const temp = mkdtempSync(join(tmpdir(), 'portico-'));
  const folders = { ...Object.fromEntries(caches), ...foldersOf(own.home, temp) };
  return { ...base, env: environmentOf({ ...folders, ...env }, process.env), temp };
}

/** Whether an entry names one home for all its callers. */
export function setsHome({ env: { HOME } }: ServerEntry): boolean {
  return HOME !== undefined && HOME === fillPerCaller(HOME, { callerHome: '' });
}

function foldersOf(home: string, temp: string): Record<string, string> {
  // Playwright's server otherwise saves every page that it reads in the working folder, which callers share.
  const output = { PLAYWRIGHT_MCP_OUTPUT_DIR: join(home, '.playwright-mcp') };
  const folders = { HOME: home, TMPDIR: temp, TMP: temp, TEMP: temp, ...output };
  if (process.platform !== 'win32') return folders;
  const appData = { APPDATA: join(home, 'AppData/Roaming'), LOCALAPPDATA: join(home, 'AppData/Local') };
  return { ...folders, ...appData, USERPROFILE: home };
}
