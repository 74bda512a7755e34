import { execFile, spawnSync } from 'node:child_process';
import { promisify } from 'node:util';
import { afterAll, expect, test } from 'vitest';
import { stopAll } from '../support/cleanup.js';
import { PORTICO, startGateway } from '../support/gateway.js';
import { send } from '../support/http.js';

afterAll(stopAll);

/** Runs a program as process 1 of its own namespace, as a container does. */
const CONTAINER = ['unshare', '--user', '--map-root-user', '--pid', '--fork', '--kill-child'];
const hasNamespaces = spawnSync(CONTAINER[0], [...CONTAINER.slice(1), 'true']).status === 0;

test('a balancer finds /readyz on the public port, by address, and sees a drain begin', async () => {
  const gateway = await startGateway({ bounds: { drainDelay: '30s' } });
  const probe = async (method) =>
    (await send(`${gateway.url}/readyz`, { method, agent: false, headers: { host: '10.1.2.3:8080' } })).status;
  expect([await probe('GET'), await probe('HEAD')]).toEqual([200, 200]);
  void gateway.kill('SIGTERM');
  await expect.poll(() => probe('GET')).toBe(503);
  await gateway.kill();
});

test.skipIf(!hasNamespaces)(
  'commands work from a second container, where they have the same process id as serve',
  async () => {
    const gateway = await startGateway({}, { prefix: CONTAINER });
    const run = (command) =>
      promisify(execFile)(CONTAINER[0], [...CONTAINER.slice(1), process.execPath, PORTICO, command], {
        cwd: gateway.folder,
        timeout: 30_000,
      });
    expect((await run('code')).stdout).toMatch(/^\w{4}-\w{4}-\w{4}\n$/);
    expect((await run('reseal')).stderr).toContain('Records sealed');
    await gateway.kill();
  },
);
