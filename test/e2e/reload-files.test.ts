import { once } from 'node:events';
import { copyFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { connect } from 'node:tls';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { makeCertificates } from '../support/certificates.js';
import { stopAll, tempFolder } from '../support/cleanup.js';
import { startGateway } from '../support/gateway.js';
import { send } from '../support/http.js';
import { startMockServer } from '../support/mock-server.js';
import { until } from '../support/until.js';

const folder = tempFolder().path;
const at = (name) => join(folder, name);
const [first, second] = [makeCertificates(), makeCertificates()];
const rules = [
  { tool: 'wipe', action: 'deny' },
  { server: '*', action: 'allow' },
];
let wiki;
let vault;
let config;
let gateway;

beforeAll(async () => {
  wiki = await startMockServer();
  vault = await startMockServer({ tls: { cert: second.server.cert, key: second.server.key } });
  writeFileSync(at('admin-token'), 'the-admin-token-from-a-file-0123456789\n');
  writeFileSync(at('key'), 'first\n');
  writeFileSync(at('.env'), 'COLOUR=red\n');
  writeFileSync(at('ca.pem'), first.ca.cert);
  const everything = join(process.cwd(), 'node_modules/@modelcontextprotocol/server-everything/dist/index.js');
  config = {
    admin: { token: `\${file:${at('admin-token')}}` },
    mcpServers: {
      wiki: { url: wiki.url, headers: { 'x-key': `Key \${file:${at('key')}}` } },
      vault: { url: vault.url, tls: { ca: at('ca.pem') } },
      local: { command: process.execPath, args: [everything], envFile: at('.env') },
    },
    rules,
  };
  gateway = await startGateway(config);
});
afterAll(stopAll);

const call = async (server, tool) => (await gateway.host(server)).call(tool);

test("the admin token is the file's content, and not the placeholder's text", async () => {
  const headers = { authorization: 'Bearer the-admin-token-from-a-file-0123456789' };
  expect((await gateway.admin('/api/revocations')).status).toBe(401);
  expect((await send(`${gateway.adminUrl}/api/revocations`, { headers })).status).toBe(200);
});

test('changes to a secret file, an envFile and an authority are followed with no restart', async () => {
  const seen = async () => [
    await call('wiki', 'echo').then(() => wiki.received('echo').at(-1).headers['x-key']),
    JSON.parse((await call('local', 'get-env')).result.content[0].text).COLOUR,
    (await call('vault', 'echo')).result?.content !== undefined && vault.received('echo').length > 0,
  ];
  expect(await seen()).toEqual(['Key first', 'red', false]);
  writeFileSync(at('key'), 'second\n');
  writeFileSync(at('.env'), 'COLOUR=blue\n');
  writeFileSync(at('ca.pem'), second.ca.cert);
  await expect.poll(seen, { interval: 200 }).toEqual(['Key second', 'blue', true]);
});

test.each([[[]], [undefined]])('a reload in which rules has become %j is rejected', async (emptied) => {
  const before = gateway.audit.length;
  gateway.writeConfig({ ...config, rules: emptied });
  void gateway.kill('SIGHUP');
  const record = await until(() => gateway.audit.slice(before).find(({ trigger }) => trigger === 'signal'));
  expect(record).toMatchObject({ event: 'config.rejected', problems: [expect.stringContaining('action: allow')] });
  await call('wiki', 'wipe');
  expect(wiki.received('wipe')).toEqual([]);
});

test('a renewed certificate is served once its key has arrived too, even while the config has a mistake', async () => {
  const tls = { cert: at('cert.pem'), key: at('cert.key') };
  for (const part of ['cert', 'key']) copyFileSync(first.server.files[part], tls[part]);
  const secure = await startGateway({ listen: { tls } });
  const trustedBy = async ({ ca }) => {
    const socket = connect({
      host: '127.0.0.1',
      port: secure.config.listen.port,
      ca: ca.cert,
      rejectUnauthorized: false,
    });
    await once(socket, 'secureConnect');
    socket.destroy();
    return socket.authorized;
  };

  copyFileSync(second.server.files.cert, tls.cert);
  const { problems } = await until(() => secure.audit.find(({ event }) => event === 'config.rejected'));
  expect([problems[0], await trustedBy(first)]).toEqual([expect.stringContaining('listen.tls cannot be used'), true]);

  writeFileSync(secure.configFile, 'mcpServer: {}');
  copyFileSync(second.server.files.key, tls.key);
  await expect.poll(() => trustedBy(second)).toBe(true);
});
