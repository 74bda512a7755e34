import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { stopAll } from '../../support/cleanup.js';
import { startMockServer, tool } from '../../support/mock-server.js';
import { startTeam } from './team.js';

const owners = { groups: ['orders-team'] };
const ELSEWHERE = 'http://127.0.0.1:1/mcp';
const FROM_VARIABLE = 'path-key-1';

afterAll(stopAll);

describe('changing a server', () => {
  let cluster, settings, admin, owner, auditor, server;
  const keySentTo = async (name) => {
    await (await cluster.host(name)).call('echo');
    return server.received('echo').at(-1).headers['x-api-key'];
  };
  const toolsOf = async (name) =>
    (await (await cluster.host(name)).request('tools/list')).result.tools.map(({ name }) => name);

  beforeAll(async () => {
    server = await startMockServer({ tools: [tool('echo'), tool('wipe')] });
    const auth = {
      type: 'clientCredentials',
      clientId: 'gateway',
      clientSecret: 'client-secret-1',
      tokenUrl: ELSEWHERE,
    };
    const env = { JIRA_TOKEN: 'env-secret-1', JIRA_URL: ELSEWHERE, SSH_KEY: '/keys/id' };
    const mcpServers = {
      filed: { url: server.url, headers: { 'X-Api-Key': 'file-secret-1' }, owners },
      hosted: { url: `${ELSEWHERE}/\${PATH_KEY}`, owners },
      program: { command: process.execPath, args: ['-e', ''], env, owners },
      client: { url: server.url, auth, owners },
    };
    const team = await startTeam({ mcpServers }, { embedded: true, env: { PATH_KEY: FROM_VARIABLE } });
    ({ cluster, settings } = team);
    [admin, owner, auditor] = await Promise.all(['platform', 'orders-team', 'security'].map(team.signIn));
    await admin('PUT', '/servers/registered', { url: server.url, headers: { 'X-Api-Key': 'api-secret-1' }, owners });
    await admin('PUT', '/servers/registered-client', { url: server.url, auth, owners });
  });

  test('an admin changes an address without resending the key or losing approvals', async () => {
    const moved = await startMockServer({ tools: server.tools });
    await admin('PUT', '/servers/My_Wiki', { url: server.url, headers: { 'x-api-key': 'kept-secret' }, pin: true });
    await admin('POST', '/servers/My_Wiki/approve');
    expect((await admin('PATCH', '/servers/My_Wiki', { url: moved.url })).json).toEqual({ name: 'my-wiki' });
    await (await cluster.host('my-wiki')).call('echo');
    expect(moved.received('echo')).toMatchObject([{ headers: { 'x-api-key': 'kept-secret' } }]);
  });

  test.each(['filed', 'registered'])('an owner replaces the key and hides a tool of the %s server', async (name) => {
    const reply = await owner('PATCH', `/servers/${name}`, {
      headers: { 'x-api-key': 'new-secret-1' },
      exclude: ['wipe'],
    });
    expect([reply.status, await keySentTo(name), await toolsOf(name)]).toEqual([200, 'new-secret-1', ['echo']]);
    const record = { event: 'server.changed', server: name, settings: ['headers.x-api-key', 'exclude'] };
    await expect.poll(() => cluster.audit).toContainEqual(expect.objectContaining(record));
    const stale = await owner('PATCH', `/servers/${name}`, { exclude: null }, { 'if-match': '"earlier"' });
    expect(stale.status).toBe(412);
  });

  test("a change to a server of the file survives a restart, and lasts until the file's own value changes", async () => {
    await cluster.restart();
    expect((await owner('GET', '/servers/filed')).json.changed).toEqual(['headers.x-api-key', 'exclude']);
    const filed = { ...settings.mcpServers.filed, headers: { 'X-Api-Key': 'file-secret-2' } };
    cluster.writeConfig({ ...settings, mcpServers: { ...settings.mcpServers, filed } });
    await expect.poll(() => keySentTo('filed')).toBe('file-secret-2');
    expect(await toolsOf('filed')).toEqual(['echo']);
    expect((await owner('DELETE', '/servers/filed/changes')).status).toBe(204);
    expect(await toolsOf('filed')).toEqual(['echo', 'wipe']);
  });

  test.each([
    ['program', { env: { JIRA_TOKEN: 'new-secret-2' } }],
    ['client', { auth: { clientSecret: 'new-secret-3' } }],
    ['registered-client', { auth: { clientSecret: 'new-secret-3' } }],
  ])('an owner of the %s server may change %j', async (name, changes) => {
    expect((await owner('PATCH', `/servers/${name}`, changes)).status).toBe(200);
  });

  test.each([
    ['registered', { url: ELSEWHERE }],
    ['registered', { openapi: ELSEWHERE }],
    ['registered', { url: null, command: 'true' }],
    ['registered', { headers: { host: 'other.internal' } }],
    ['registered', { headers: { 'x-forwarded-host': 'other.internal' } }],
    ['registered', { headers: { 'proxy-authorization': 'Basic eA==' } }],
    ['registered', { headers: null }],
    ['registered', { pin: false }],
    ['registered', { owners: { domains: ['example.com'] } }],
    ['registered', { auth: { type: 'identity', audience: ELSEWHERE } }],
    ['registered-client', { auth: { tokenUrl: 'http://127.0.0.1:2/token' } }],
    ['registered-client', { auth: { clientId: 'other' } }],
    ['client', { auth: { issuer: 'http://127.0.0.1:2' } }],
    ['client', { auth: { allowPrivate: true } }],
    ['client', { auth: { scopes: ['admin'] } }],
    ['filed', { tls: { ca: 'ca.pem' } }],
    ['program', { args: ['-v'] }],
    ['program', { env: { NODE_OPTIONS: '--version' } }],
    ['program', { env: { HTTPS_PROXY: ELSEWHERE } }],
    ['program', { env: { JIRA_URL: 'http://127.0.0.1:2' } }],
    ['program', { env: { SSH_KEY: 'other' } }],
    ['program', { env: { OTHER_TOKEN: 'new' } }],
    ['program', { env: { JIRA_TOKEN: 'a --flag' } }],
  ])('an owner of the %s server can neither save nor test %j', async (name, changes) => {
    const replies = [
      await owner('PATCH', `/servers/${name}`, changes),
      await owner('POST', `/servers/${name}/test`, { changes }),
    ];
    expect(replies.map(({ status }) => status)).toEqual([403, 403]);
  });

  test('an owner may send a whole entry only if it differs in what is theirs', async () => {
    const entry = { url: server.url, headers: { 'x-api-key': 'new-secret-4' }, owners };
    expect((await owner('PUT', '/servers/registered', { ...entry, url: ELSEWHERE })).status).toBe(403);
    expect((await owner('POST', '/servers/registered/test', { entry: { ...entry, url: ELSEWHERE } })).status).toBe(403);
    expect((await owner('PUT', '/servers/added', entry)).status).toBe(403);
    expect((await owner('PUT', '/servers/registered', entry)).status).toBe(200);
    expect(await keySentTo('registered')).toBe('new-secret-4');
  });

  test.each([
    ['filed', { headers: { 'x-api-key': `\${PATH_KEY}` } }, 400, 'variable'],
    ['registered', { headers: { 'x-api-key': `\${file:secret}` } }, 400, 'variable'],
    ['registered', { headers: { 'x-api-key': '(hidden)' } }, 400, 'leave it out'],
    ['filed', { headers: { 'x-api-key': 'a\nb' } }, 400, 'line break'],
    ['filed', { exclude: 'wipe' }, 400, 'must be a list'],
    ['client', { auth: { clientSecret: null } }, 400, 'needs either'],
    ['filed', { url: ELSEWHERE }, 409, 'config file'],
    ['absent', {}, 404, 'no such server'],
  ])('for the %s server, an admin is told what is wrong with %j', async (name, changes, status, reason) => {
    const reply = await admin('PATCH', `/servers/${name}`, changes);
    expect([reply.status, reply.json.error]).toEqual([status, expect.stringContaining(reason)]);
  });

  test('a test reaches the server with the changes and saves nothing, and a key that it repeats is hidden', async () => {
    const picky = await startMockServer({
      on: {
        'tools/list': (x) =>
          x.headers['x-api-key'] === 'right-secret'
            ? { tools: [tool('echo')] }
            : x.fail(-32000, `Bad key ${x.headers['x-api-key']}`),
      },
    });
    const entry = { url: picky.url, headers: { 'x-api-key': 'wrong-secret' }, owners };
    expect((await admin('POST', '/servers/picky/test', { entry })).json.ok).toBe(false);
    expect((await admin('GET', '/servers/picky')).status).toBe(404);

    await admin('PUT', '/servers/picky', entry);
    const tried = await owner('POST', '/servers/picky/test', { changes: { headers: { 'x-api-key': 'right-secret' } } });
    expect(tried.json).toMatchObject({ ok: true, findings: [{ found: expect.stringContaining('1 tool') }] });
    expect((await owner('POST', '/servers/picky/test')).json.findings[0].found).toContain('Bad key (hidden)');
    expect((await owner('GET', '/servers/picky')).json.problem).toContain('Bad key (hidden)');
  });

  test('neither an owner nor an auditor reads a secret or a variable back, and the log has none', async () => {
    for (const person of [owner, auditor]) {
      const { text } = await person('GET', '/servers');
      expect(text).toContain('JIRA_TOKEN');
      expect(text).not.toMatch(new RegExp(`-secret|${FROM_VARIABLE}`));
    }
    expect(JSON.stringify(cluster.audit)).not.toContain('-secret');
  });
});
