// Fails when a folder of src/ imports against the directions in docs/architecture.md.
import { readdirSync, readFileSync } from 'node:fs';
import { dirname, join, sep } from 'node:path';

/** These do no I/O of their own toward peers, and import only each other. */
const FOUNDATION = ['protocol', 'json', 'runtime'];
const EVERYWHERE = [...FOUNDATION, 'net', 'telemetry'];
const STATE = ['state', 'cluster'];
const MAY_IMPORT = {
  admin: ['gateway', 'catalog', 'policy', 'upstream', 'auth', ...STATE],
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
const IMPORT = /(?:(?:import|export)\s+(type\s+)?[^'";]*?from\s*|import\s*\(?\s*)'(\.[^']+)'/g;

function allowed(from, to, typeOnly) {
  if (from === to || from === 'cli' || from === 'app.ts') return true;
  if (FOUNDATION.includes(from)) return FOUNDATION.includes(to);
  return EVERYWHERE.includes(to) || (to === 'config' && typeOnly) || Boolean(MAY_IMPORT[from]?.includes(to));
}

const root = process.argv[2] ?? 'src';
for (const file of readdirSync(root, { recursive: true }).filter((name) => name.endsWith('.ts'))) {
  for (const [, typeOnly, path] of readFileSync(join(root, file), 'utf8').matchAll(IMPORT)) {
    const [from, to] = [file, join(dirname(file), path)].map((name) => name.split(sep)[0]);
    if (allowed(from, to, Boolean(typeOnly))) continue;
    console.error(`${join(root, file)}: ${from} may not import ${path}${to === 'config' ? ' (types only)' : ''}`);
    process.exitCode = 1;
  }
}
