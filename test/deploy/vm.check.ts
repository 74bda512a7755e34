import { readdirSync, readFileSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { operationsOf } from '../../src/history/operations.ts';
import { stopAll, tempFolder } from '../support/cleanup.js';
import { PORTICO } from '../support/gateway.js';
import { send } from '../support/http.js';
import { startMockServer } from '../support/mock-server.js';
import { ModernHost } from '../support/modern-host.js';
import { freePort, listen } from '../support/ports.js';
import { startCaddy } from './support/caddy.js';
import { localiseFile } from './support/localise.js';
import { run, start } from './support/programs.js';

let vm, service, origin, adminPort, ca, host, revoked;

const inVm = (name) => join(vm, name);
const script = (name, archive) =>
  run([inVm(name), inVm(archive)], { env: { ...process.env, PATH: `${vm}:${process.env.PATH}` } });

/** What the scripts ask of systemd, done with the unit's own command. */
const systemctl = {
  'is-active': () => service !== undefined,
  async start() {
    const [, command] = /^ExecStart=(.*)/m.exec(readFileSync(inVm('portico.service'), 'utf8'));
    service = await start(command.split(' '), (output) => output.includes('#token='));
  },
  async stop() {
    await service?.kill('SIGTERM');
    service = undefined;
  },
};

function admin(method, path, body) {
  const headers = { authorization: `Bearer ${/#token=(\S+)/.exec(service.output)[1]}` };
  return send(`http://127.0.0.1:${adminPort}/api${path}`, { method, headers, body, agent: false });
}

async function hostOf(user) {
  const token = await run([process.execPath, PORTICO, 'token', '--user', user], { cwd: vm });
  return new ModernHost(`${origin}/mcp/wiki`, { token: token.trim(), ca });
}

beforeAll(async () => {
  vm = tempFolder().path;
  const httpsPort = await freePort();
  origin = `https://localhost:${httpsPort}`;
  adminPort = await freePort();
  const places = {
    '/opt/portico/dist/cli/main.js': PORTICO,
    '/etc/portico': vm,
    '/var/lib/portico': inVm('state'),
    'mcp.example.com': `localhost:${httpsPort}`,
    8080: await freePort(),
    9090: adminPort,
  };
  await run(['cp', '-a', ...readdirSync('deploy/vm').map((name) => `deploy/vm/${name}`), vm]);
  for (const name of readdirSync(vm)) localiseFile(inVm(name), places);

  const systemd = await listen(
    createServer(async ({ url }, response) => {
      response.writeHead((await systemctl[url.slice(1)]()) === false ? 404 : 200).end();
    }),
  );
  writeFileSync(inVm('systemctl'), `#!/bin/sh\nexec curl -fs --noproxy '*' ${systemd.origin}/$1\n`, { mode: 0o755 });

  await systemctl.start();
  ca = await startCaddy(inVm('Caddyfile'), httpsPort);
  [host, revoked] = await Promise.all([hostOf('user-a'), hostOf('user-b')]);
  await admin('PUT', '/servers/wiki', { url: (await startMockServer()).url });
  await admin('POST', '/revocations', { subject: 'user-b' });
});
afterAll(stopAll);

test('systemd finds nothing wrong with the unit', async () => {
  await run(['systemd-analyze', '--version']);
  expect(await run(['sh', '-c', 'systemd-analyze verify deploy/vm/portico.service 2>&1'])).toBe('');
});

test('a call that arrives during a restart waits for the gateway', async () => {
  await systemctl.stop();
  const waiting = host.call('echo', { n: 1 });
  await systemctl.start();
  expect((await waiting).result.content[0].text).toBe('{"n":1}');
});

test('a private backup brings back tokens, servers, revocations and history after the disk is lost', async () => {
  const earlier = (await host.call('echo')).headers['x-request-id'];
  await script('backup.sh', 'backup.tar.gz');
  expect(statSync(inVm('backup.tar.gz')).mode & 0o777).toBe(0o600);
  expect((await host.call('echo')).result).toBeDefined();

  await systemctl.stop();
  rmSync(inVm('state'), { recursive: true });
  await systemctl.start();
  expect((await host.call('echo')).status).toBe(401);
  const replacedSecret = readFileSync(inVm('state/secret'), 'utf8');

  await script('restore.sh', 'backup.tar.gz');
  expect((await host.call('echo')).result).toBeDefined();
  expect((await revoked.call('echo')).status).toBe(401);
  const history = operationsOf({ stateDir: inVm('state') });
  expect((await history.records('calls', 'all', { requestId: earlier })).records).toHaveLength(1);
  await history.close();
  const kept = readdirSync(vm).find((name) => name.startsWith('state.replaced.'));
  expect(readFileSync(inVm(`${kept}/secret`), 'utf8')).toBe(replacedSecret);
});

test('an archive that is cut short, or is not a backup, changes nothing', async () => {
  await run(['tar', '-czf', 'other.tar.gz', 'Caddyfile'], { cwd: vm });
  await run(['tar', '-czf', 'whole.tar.gz', '-C', 'state', '.'], { cwd: vm });
  writeFileSync(inVm('cut.tar.gz'), readFileSync(inVm('whole.tar.gz')).subarray(0, -100));
  const before = { pid: service.pid, files: readdirSync(vm) };

  await expect(script('restore.sh', 'other.tar.gz')).rejects.toThrow('is not a backup');
  await expect(script('restore.sh', 'cut.tar.gz')).rejects.toThrow('unexpected end of file');
  await expect(script('backup.sh', 'no-such-folder/backup.tar.gz')).rejects.toThrow('No such file');
  expect({ pid: service.pid, files: readdirSync(vm) }).toEqual(before);
});

test('a backup leaves a stopped gateway stopped', async () => {
  await systemctl.stop();
  await script('backup.sh', 'stopped.tar.gz');
  expect(service).toBeUndefined();
});
