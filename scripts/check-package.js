// Installs Portico into empty folders, from `npm pack` and from a local git URL, and calls a server through each.
// All start from a clone, so they test what is committed. It needs the npm registry.
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { existsSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath, pathToFileURL } from 'node:url';
import { stopAll, tempFolder } from '../test/support/cleanup.js';
import { startMockServer } from '../test/support/mock-server.js';
import { ModernHost } from '../test/support/modern-host.js';
import { NodeProcess } from '../test/support/node-process.js';
import { freePort } from '../test/support/ports.js';

const run = (cwd, command, ...args) =>
  execFileSync(command, args, { cwd, encoding: 'utf8', stdio: ['ignore', 'pipe', 'inherit'] }).trim();
const npm = (cwd, ...args) =>
  run(cwd, 'npm', ...args, '--no-audit', '--no-fund', '--prefer-offline', '--loglevel=error');

async function serveFrom(source, upstream, { global } = {}) {
  const cwd = tempFolder().path;
  writeFileSync(join(cwd, 'package.json'), '{}');
  npm(cwd, 'install', source, ...(global ? ['--global', '--prefix', cwd] : []));
  assert(existsSync(join(cwd, global ? 'lib' : '', 'node_modules/portico-mcp-gateway/portico.schema.json')));

  const portico = join(cwd, global ? 'bin' : 'node_modules/.bin', 'portico');
  const logs = [];
  const args = ['serve', '--upstream', `wiki=${upstream}`, '--port', await freePort(), '--admin-port', 0];
  const gateway = new NodeProcess([portico, ...args], { cwd, onLine: (line) => logs.push(JSON.parse(line)) });
  const { url, adminUrl } = await gateway.ready(() => logs.find(({ msg }) => msg === 'ready'));

  const host = new ModernHost(`${url}/mcp/wiki`, { token: run(cwd, portico, 'token') });
  const reply = await host.call('echo', { word: 'installed' });
  assert.match(reply.result?.content[0].text ?? '', /installed/, reply.text);
  for (const page of [`${adminUrl}/console`, `${url}/`]) {
    const [, script] = /src="([^"]+\.js)"/.exec(await (await fetch(page)).text());
    assert.equal((await fetch(new URL(script, page))).status, 200, page);
  }
  assert.equal((await gateway.kill('SIGTERM')).code, 0);
}

try {
  const { url } = await startMockServer();
  const clone = tempFolder().path;
  run(clone, 'git', 'clone', '--quiet', fileURLToPath(new URL('..', import.meta.url)), '.');

  await serveFrom(`git+${pathToFileURL(clone)}`, url);
  console.log('Installed from a git URL, it serves.');

  await serveFrom(`git+${pathToFileURL(clone)}`, url, { global: true });
  console.log('Installed globally from a git URL, it serves.');

  npm(clone, 'ci', '--ignore-scripts');
  await serveFrom(join(clone, npm(clone, 'pack').split('\n').at(-1)), url);
  console.log('Installed from npm pack, it serves.');
} finally {
  await stopAll();
}
