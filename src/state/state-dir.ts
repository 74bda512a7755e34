import { randomBytes } from 'node:crypto';
import {
  chmodSync,
  existsSync,
  linkSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  rmSync,
  statSync,
  writeFileSync,
} from 'node:fs';
import { join, resolve } from 'node:path';
import type { Config } from '../config/schema/config.ts';
import { Keys, randomId } from './keys.ts';

/** State cannot be opened as it is set up. The message is for the operator, and says how to fix it. */
export class StateError extends Error {}

export const SERVE_FIRST = 'Start "portico serve" first, and run this in the same folder or with the same --config.';

/** What Portico puts in the folder, and what a volume may come with. */
const OWN_FILE = /^(secret|public-url|homes|\.gitignore|history\.db|(state|serve|open)\.mdb|lost\+found|\.DS_Store)/;

/** Makes the folder, private and ignored by git. */
export function prepareStateDir(folder: string): void {
  try {
    mkdirSync(folder, { recursive: true, mode: 0o700 });
    const names = readdirSync(folder);
    // With "stateDir: ." a whole project would otherwise become private and ignored.
    if (!names.includes('state.mdb') && !names.every((name) => OWN_FILE.test(name)))
      throw new Error('it holds other files');
    // A mounted volume often belongs to root, and then only root can change its mode.
    if (statSync(folder).uid === process.getuid?.()) chmodSync(folder, 0o700);
    createOnce(join(folder, '.gitignore'), '*\n');
  } catch (cause) {
    const reason = (cause as Error).message;
    throw new StateError(
      `Cannot keep state in ${folder} (${reason}). Set stateDir to an empty folder that this user can write.`,
    );
  }
}

/** The configured secrets, or else the one in `stateDir`. Only `create` ever makes one. */
export function loadKeys(config: Pick<Config, 'secret' | 'redis' | 'stateDir'>, { create = false } = {}): Keys {
  if (config.secret) return new Keys(config.secret);
  if (config.redis) {
    throw new StateError(
      'With redis, every replica needs the same secret. Set "secret" to 32 or more random characters.',
    );
  }
  const folder = resolve(config.stateDir);
  const file = join(folder, 'secret');
  if (create) {
    prepareStateDir(folder);
    createOnce(file, `${randomBytes(32).toString('base64url')}\n`);
  } else if (!existsSync(file)) {
    throw new StateError(`There is no secret in ${folder}. ${SERVE_FIRST}`);
  }
  const secret = readFileSync(file, 'utf8').trim();
  if (secret.length < 32) throw new StateError(`${file} does not hold a whole secret. Restore it from a backup.`);
  return new Keys([secret]);
}

/** Linking never replaces a file, and neither a crash nor a rival process can see half of one. */
function createOnce(file: string, text: string): void {
  if (existsSync(file)) return;
  const draft = `${file}.${randomId()}`;
  writeFileSync(draft, text, { mode: 0o600, flush: true });
  try {
    linkSync(draft, file);
  } catch (error) {
    if (!existsSync(file)) throw error;
  } finally {
    rmSync(draft);
  }
}
