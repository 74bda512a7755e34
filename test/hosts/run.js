// Installs the peers, then runs the tests that use them with no network but loopback. Arguments go to Vitest as
// filters: `light` runs the quick tests, which need only the light peers.
import { spawnSync } from 'node:child_process';
import { fileURLToPath } from 'node:url';
import { install } from './install.js';
import { PEERS, PRODUCTS, PUBLIC_SERVERS } from './peers.js';

const filters = process.argv.slice(2);
const path = (relative) => fileURLToPath(new URL(relative, import.meta.url));

for (const peer of Object.values(filters[0] === 'light' ? PEERS : { ...PEERS, ...PRODUCTS, ...PUBLIC_SERVERS }))
  install(peer);
const vitest = [path('../../node_modules/.bin/vitest'), 'run', '--config', path('vitest.config.js'), ...filters];
process.exitCode = spawnSync(path('offline'), vitest, { stdio: 'inherit' }).status ?? 1;
