// Writes the files that derive from the source. With --check it writes nothing, and fails if one is stale.
import { execSync } from 'node:child_process';
import { existsSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname } from 'node:path';
import { fileURLToPath } from 'node:url';
import { editorSchema, referenceTables } from './config-reference.js';

process.chdir(fileURLToPath(new URL('..', import.meta.url)));
execSync('npm run --silent build -- --noCheck', { stdio: 'inherit' });
const { configSchema } = await import('../dist/config/schema/config.js');
const { openApi } = await import('./openapi.js');

const MARKER = '<!-- The rest of this page is written by scripts/generate.js. -->';
const json = (value) => `${JSON.stringify(value, null, 2)}\n`;

/** Each file, and what makes its text from the text that it has now. */
const files = {
  'portico.schema.json': () => json(editorSchema(configSchema)),
  'openapi/portico.json': async () => json(await openApi()),
  'docs/configuration.md': (page) => `${page.split(MARKER)[0]}${MARKER}\n\n${referenceTables(configSchema)}`,
};

for (const [file, make] of Object.entries(files)) {
  const current = existsSync(file) ? readFileSync(file, 'utf8') : '';
  const fresh = await make(current);
  if (fresh === current) continue;
  if (process.argv.includes('--check')) {
    console.error(`${file} is stale. Run: node scripts/generate.js`);
    process.exitCode = 1;
  } else {
    mkdirSync(dirname(file), { recursive: true });
    writeFileSync(file, fresh);
  }
}
