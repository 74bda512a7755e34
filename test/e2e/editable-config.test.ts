import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, expect, test } from 'vitest';
import { stopAll, tempFolder } from '../support/cleanup.js';
import { startGateway } from '../support/gateway.js';
import { startMockServer } from '../support/mock-server.js';
import { documentOf } from '../support/rest-service.js';
import { officialStdio } from '../support/servers.js';

afterAll(stopAll);

const ADMIN_TOKEN = 'admin-token-for-tests-0123456789abcdef';
const events = (gateway, event) => gateway.audit.filter((line) => line.event === event);
const troubles = async (gateway) => (await gateway.admin('/api/troubles')).json.troubles;
const fileServer = (folder) => ({ ...officialStdio('filesystem', folder), protocol: 'legacy' });

test("a config that a file server's callers can edit is applied only on SIGHUP", async () => {
  const [{ url }, key] = [await startMockServer(), join(tempFolder().path, 'key')];
  writeFileSync(key, 'first');
  const wiki = { url, headers: { 'x-key': `\${file:${key}}` } };
  const config = {
    stateDir: tempFolder().path,
    admin: { token: '${TOKEN}' },
    mcpServers: { wiki, files: fileServer('.') },
  };
  const gateway = await startGateway(config, { env: { TOKEN: ADMIN_TOKEN } });
  const written = readFileSync(gateway.configFile, 'utf8');
  gateway.config.admin.token = ADMIN_TOKEN;
  const served = async (name) => (await gateway.admin(`/api/servers/${name}`)).status === 200;

  writeFileSync(key, 'second');
  await expect.poll(() => events(gateway, 'config.reloaded')).toHaveLength(1);

  // The edit also removes the file server, so the new config alone looks safe.
  const content = JSON.stringify({ ...JSON.parse(written), mcpServers: { wiki, added: { url } } });
  const { result } = await (await gateway.host('files')).call('write_file', { path: gateway.configFile, content });
  expect(result.isError).toBeFalsy();
  await expect.poll(() => events(gateway, 'config.rejected')).toHaveLength(1);
  writeFileSync(key, 'third');
  await expect.poll(() => events(gateway, 'config.rejected')).toHaveLength(2);
  expect(await served('added')).toBe(false);
  const details = [expect.stringMatching(/portico.yaml has changed, and callers of the server "files"/)];
  expect(await troubles(gateway)).toMatchObject([{ fix: expect.stringContaining('SIGHUP'), details }]);
  expect(gateway.logs).toContainEqual(
    expect.objectContaining({ msg: expect.stringContaining('SIGHUP'), problems: details }),
  );

  void gateway.kill('SIGHUP');
  await expect.poll(() => served('added')).toBe(true);
  expect(await troubles(gateway)).toEqual([]);
});

test('so is an envFile that they can edit', async () => {
  const folder = tempFolder().path;
  const envFile = join(folder, 'app/.env');
  mkdirSync(join(folder, 'app'));
  writeFileSync(envFile, 'MODE=a');
  const gateway = await startGateway({ mcpServers: { files: { ...fileServer(folder), envFile } } });
  writeFileSync(envFile, 'MODE=b');
  await expect
    .poll(() => events(gateway, 'config.rejected'))
    .toMatchObject([{ problems: [expect.stringContaining(envFile)] }]);
});

test('and an OpenAPI file', async () => {
  const folder = tempFolder().path;
  const openapi = join(folder, 'orders.json');
  const save = (operationId) =>
    writeFileSync(openapi, JSON.stringify(documentOf({ '/orders': { get: { operationId } } })));
  save('before');
  const orders = { openapi, url: 'http://127.0.0.1:1' };
  const gateway = await startGateway({ mcpServers: { files: fileServer(folder), orders } });
  const host = await gateway.host('orders');
  const listed = async () => (await host.request('tools/list')).result.tools.map(({ name }) => name);
  expect(await listed()).toEqual(['before']);

  // Two reloads take longer than the server would need to see the first change.
  for (const [index, name] of ['between', 'after'].entries()) {
    save(name);
    await expect.poll(() => events(gateway, 'config.rejected')).toHaveLength(index + 1);
  }
  expect(await listed()).toEqual(['before']);
  void gateway.kill('SIGHUP');
  await expect.poll(listed).toEqual(['after']);
});

test("a file server is not served when it is given a config that holds the gateway's secrets", async () => {
  const gateway = await startGateway({ stateDir: tempFolder().path, mcpServers: { files: fileServer('.') } });
  expect((await gateway.admin('/api/servers/files')).status).toBe(404);
  expect(gateway.stderr).toContain('write its secrets as ${NAME}');
});
