// Builds web/ into dist/web/, unless that is newer than every source. Types are checked by `npm run lint`.
import { readdirSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';

const script = fileURLToPath(import.meta.url);
const [root, outDir, lock] = ['web', 'dist/web', 'package-lock.json'].map((path) => join(script, '../..', path));
const changedAt = (path) => statSync(path, { throwIfNoEntry: false })?.ctimeMs ?? 0;

const files = readdirSync(root, { recursive: true }).map((file) => join(root, file));
const builtAt = changedAt(join(outDir, 'portal.html'));

if ([script, lock, root, ...files].some((source) => changedAt(source) >= builtAt)) {
  // Under a test runner, Vite would otherwise build for development.
  process.env.NODE_ENV = 'production';
  const { build } = await import('vite');
  await build({
    root,
    configFile: false,
    logLevel: 'warn',
    // Relative links let a proxy add a prefix.
    base: './',
    build: {
      outDir,
      emptyOutDir: true,
      target: ['chrome123', 'firefox120', 'safari17.5'],
      // The content security policy allows no data: URL.
      assetsInlineLimit: 0,
      modulePreload: { polyfill: false },
      reportCompressedSize: false,
      license: { fileName: 'LICENSES.md' },
      rolldownOptions: { input: files.filter((file) => file.endsWith('.html')) },
    },
  });
}
