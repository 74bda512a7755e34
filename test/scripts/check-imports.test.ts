import { spawnSync } from 'node:child_process';
import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, expect, test } from 'vitest';
import { stopAll, tempFolder } from '../support/cleanup.js';

afterAll(stopAll);

test.each([
  ['state', "import { a } from '../gateway/a.ts';", 1],
  ['state', "await import('../auth/a.ts');", 1],
  ['protocol', "import type { A } from '../telemetry/a.ts';", 1],
  ['gateway', "import {\n  a,\n} from '../config/a.ts';", 1],
  ['gateway', "import type { A } from './file.ts';", 1],
  ['gateway', "import type { A } from '../config/a.ts';\nimport { a } from '../policy/a.ts';", 0],
])('the import check on %s/ with %j exits with %i', (folder, source, status) => {
  const root = tempFolder().path;
  mkdirSync(join(root, folder));
  writeFileSync(join(root, folder, 'file.ts'), source);
  expect(spawnSync(process.execPath, ['scripts/check-imports.js', root]).status).toBe(status);
});
