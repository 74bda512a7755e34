// Fails when files of src/ import each other in a cycle, or against the directions in docs/architecture.md.
import { readdirSync, readFileSync } from 'node:fs';
import { dirname, join, sep } from 'node:path';

/** These do no I/O of their own toward peers, and import only each other. */
const FOUNDATION = ['protocol', 'json', 'runtime'];
const EVERYWHERE = [...FOUNDATION, 'net', 'telemetry'];
const STATE = ['state', 'cluster'];
const MAY_IMPORT = {
  admin: [
    'config',
    'history',
    'gateway',
    'catalog',
    'policy',
    'upstream',
    'credentials',
    'auth',
    'oauth-server',
    ...STATE,
  ],
  account: ['auth', 'oauth-server', 'pages', 'policy', 'upstream', 'credentials', ...STATE],
  ingress: ['auth', 'gateway', ...STATE],
  'oauth-server': ['auth', 'pages', ...STATE],
  auth: STATE,
  gateway: ['catalog', 'policy', 'upstream', ...STATE],
  catalog: ['gateway', 'upstream', ...STATE],
  policy: STATE,
  credentials: ['upstream', ...STATE],
  upstream: STATE,
  state: STATE,
  cluster: STATE,
};
/** Pure functions, which any folder may use. */
const PURE = /(config\/(per-caller|secrets|validation\/spelling)|policy\/glob)\.ts$/;
const IMPORT = /(?:(?:import|export)\s+(type\s+)?[^'";]*?from\s*|import\s*\(?\s*)'(\.[^']+)'/g;

function allowed(from, to, typeOnly) {
  if (from === to || from === 'cli' || from === 'app.ts') return true;
  if (FOUNDATION.includes(from)) return FOUNDATION.includes(to);
  return EVERYWHERE.includes(to) || (to === 'config' && typeOnly) || Boolean(MAY_IMPORT[from]?.includes(to));
}

const root = process.argv[2] ?? 'src';
const imports = new Map();

function fail(file, problem) {
  console.error(`${join(root, file)}: ${problem}`);
  process.exitCode = 1;
}

for (const file of readdirSync(root, { recursive: true }).filter((name) => name.endsWith('.ts'))) {
  imports.set(file, []);
  for (const [, typeOnly, path] of readFileSync(join(root, file), 'utf8').matchAll(IMPORT)) {
    const target = join(dirname(file), path);
    imports.get(file).push(target);
    const [from, to] = [file, target].map((name) => name.split(sep)[0]);
    if (allowed(from, to, Boolean(typeOnly)) || PURE.test(path)) continue;
    fail(file, `${from} may not import ${path}${to === 'config' ? ' (types only)' : ''}`);
  }
}

const visited = new Set();

/** Imports of types count too: a reader has to follow them all the same. */
function findCycles(file, trail) {
  if (trail.includes(file))
    return fail(file, `import cycle: ${[...trail.slice(trail.indexOf(file)), file].join(' → ')}`);
  if (visited.has(file)) return;
  visited.add(file);
  for (const target of imports.get(file) ?? []) findCycles(target, [...trail, file]);
}

for (const file of imports.keys()) findCycles(file, []);
