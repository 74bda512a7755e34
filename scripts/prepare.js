// npm's `prepare`: builds dist/, after an install in a clone and before a pack.
import { execSync } from 'node:child_process';
import { existsSync, lstatSync, mkdirSync, realpathSync, unlinkSync } from 'node:fs';
import { join } from 'node:path';

const run = (command) => execSync(command, { stdio: ['ignore', 2, 2] });
const { _PACOTE_NO_PREPARE_: fromGit, npm_config_global_prefix: prefix, npm_package_name: name } = process.env;

// For `npm install --global` from a git URL, npm prepares its temporary clone with a second install, which is global
// too. That one adds no development dependencies, and leaves a link to the clone where the package is to be unpacked.
// `bundleDependencies` in package.json keeps npm from unpacking the dependencies there in the meantime.
if (fromGit) {
  for (const target of [join(prefix, 'lib/node_modules', name), join(prefix, 'node_modules', name)]) {
    if (!existsSync(target) || !lstatSync(target).isSymbolicLink() || realpathSync(target) !== realpathSync('.'))
      continue;
    unlinkSync(target);
    mkdirSync(target);
  }
}
if (!existsSync('node_modules/typescript'))
  run('npm ci --global=false --location=project --include=dev --ignore-scripts --no-audit');
run('npm run build');
