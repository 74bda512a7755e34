import { existsSync, mkdirSync, utimesSync } from 'node:fs';
import { readdir, rm, stat } from 'node:fs/promises';
import { homedir } from 'node:os';
import { join } from 'node:path';
import type { Config } from '../config/schema/config.ts';
import { callerKey, NOBODY } from '../protocol/call.ts';
import type { Log } from '../telemetry/log.ts';
import { prepareStateDir } from './state-dir.ts';

const DAY_MS = 86_400_000;
/** As long as a connected account is kept. */
const KEPT_MS = 365 * DAY_MS;

/**
 * The folders in which stdio servers keep each caller's files: `homes/<server>/<caller>` in `stateDir`. There they are
 * as durable as the rest of the state, and as well kept from other users and from file servers.
 */
export class CallerHomes {
  private root: string | undefined;
  private sweptAt = Number.NEGATIVE_INFINITY;

  constructor(
    private readonly config: Pick<Config, 'stateDir' | 'redis' | 'auth' | 'publicUrl'>,
    private readonly log: Log,
  ) {}

  /** Without `auth`, the user `admin` is whoever runs the gateway, so the gateway's own home is theirs. */
  isOperator(caller: string): boolean {
    const { login, issuers, enterprise } = this.config.auth;
    if (login || issuers.length + enterprise.length > 0) return false;
    return caller === NOBODY.key || caller === callerKey(this.config.publicUrl, 'admin');
  }

  /** Makes the caller's folder, which holds their `home`, and marks it as used. */
  open(server: string, caller: string): { folder: string; home: string } {
    this.root ??= this.chooseRoot();
    const folder = join(this.root, server, caller === NOBODY.key ? 'shared' : caller);
    const home = join(folder, 'home');
    if (!existsSync(home)) {
      mkdirSync(home, { recursive: true, mode: 0o700 });
      this.log.info({ server, home }, 'Made a home folder for a stdio server.');
    }
    utimesSync(folder, new Date(), new Date());
    if (performance.now() - this.sweptAt > DAY_MS) {
      this.sweptAt = performance.now();
      this.sweep(this.root).catch((err) => this.log.warn({ err }, 'Unused home folders could not be removed.'));
    }
    return { folder, home };
  }

  /** With Redis nothing else writes to `stateDir`, so in a container it is often read-only. */
  private chooseRoot(): string {
    try {
      prepareStateDir(this.config.stateDir);
      mkdirSync(join(this.config.stateDir, 'homes'), { recursive: true, mode: 0o700 });
      return join(this.config.stateDir, 'homes');
    } catch (error) {
      if (!this.config.redis) throw error;
      return join(homedir(), '.portico-homes');
    }
  }

  private async sweep(root: string): Promise<void> {
    for (const server of await subfolders(root)) {
      for (const folder of await subfolders(server)) {
        if (Date.now() - (await stat(folder)).mtimeMs < KEPT_MS) continue;
        await rm(folder, { recursive: true, force: true });
        this.log.info({ folder }, 'Removed a home folder that was not used for a year.');
      }
    }
  }
}

async function subfolders(folder: string): Promise<string[]> {
  const entries = await readdir(folder, { withFileTypes: true });
  return entries.filter((entry) => entry.isDirectory()).map(({ name }) => join(folder, name));
}
