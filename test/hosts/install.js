import { execFileSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import { existsSync, mkdirSync } from 'node:fs';
import { homedir } from 'node:os';
import { join } from 'node:path';

const CACHE = join(process.env.XDG_CACHE_HOME ?? join(homedir(), '.cache'), 'portico-peers');

const INSTALL = {
  npm: 'mkdir "$folder" && npm install --prefix "$folder" --ignore-scripts --no-audit --no-fund --loglevel=error "$@"',
  conda: 'micromamba create -y -q -p "$folder" -c conda-forge "$@"',
};

/**
 * Installs pinned packages, `{ npm: ['name@1.2.3'] }` or `{ conda: ['name=1.2.3'] }`, outside the project's
 * dependencies, and returns their folder. Each list is installed once: later calls are instant and need no network.
 */
export function install(peer) {
  const [[registry, packages]] = Object.entries(peer);
  const hash = createHash('sha256').update(JSON.stringify(peer)).digest('hex').slice(0, 8);
  const folder = join(CACHE, `${packages[0].replace(/[^\w.]+/g, '-').replace(/^-/, '')}-${hash}`);
  if (existsSync(join(folder, '.complete'))) return folder;

  console.error(`Installing ${packages.join(' ')} in ${folder}`);
  mkdirSync(CACHE, { recursive: true });
  const script = `test -e "$folder/.complete" || { rm -rf "$folder" && ${INSTALL[registry]} && touch "$folder/.complete"; }`;
  // The lock makes a parallel test file wait for this installation instead of starting its own.
  execFileSync('flock', [`${folder}.lock`, 'sh', '-c', script, 'install', ...packages], {
    env: { ...process.env, folder },
    stdio: ['ignore', 2, 2],
  });
  return folder;
}
