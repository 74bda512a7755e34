import { afterAll, beforeAll, expect, test } from 'vitest';
import { stopAll } from '../../support/cleanup.js';
import { said, startNotebook } from '../../support/notebooks.js';
import { startFixture } from '../../support/servers.js';
import { a, add, b, cluster, connected, everywhere, mock, onAll, put, startSetting, whoami } from './oauth-setting.js';
import { signIn, toolsOf } from './people.js';
import { protect } from './server-issuer.js';

beforeAll(() => startSetting());
afterAll(stopAll);

test('calls on every replica at once cause one refresh', async () => {
  const { name, issuer } = await connected();
  await everywhere(a, name, whoami);
  issuer.tokens.clear();
  issuer.before = () => new Promise((resolve) => setTimeout(resolve, 300));
  const replies = await Promise.all(Array.from({ length: 8 }, () => everywhere(a, name, whoami)));
  expect(new Set(replies.flat())).toEqual(new Set(['account-a']));
  expect(issuer.received('refresh_token')).toHaveLength(1);
});

test('a refresh is saved even though its caller has left', async () => {
  const { host, issuer } = await connected();
  await whoami(host);
  issuer.tokens.clear();
  const leaving = new AbortController();
  const left = host.call('whoami', {}, { signal: leaving.signal }).catch(() => {});
  issuer.before = () => {
    leaving.abort();
    return left.then(() => undefined);
  };
  await left;
  expect([await whoami(host), await whoami(host)]).toEqual(['account-a', 'account-a']);
  expect(issuer.received('refresh_token')).toHaveLength(1);
});

test('a token is refreshed before it expires, without waiting for a 401', async () => {
  const { host, issuer, guard } = await connected({ issuer: { seconds: 1 } });
  await expect.poll(() => whoami(host).then(() => issuer.received('refresh_token'))).not.toEqual([]);
  expect(issuer.received('refresh_token')[0].resource).toBe(guard.url);
  expect(await whoami(host)).toBe('account-a');
});

test("an issuer's outage disconnects no one, and its refusal does", async () => {
  const { name, host, issuer } = await connected();
  issuer.tokens.clear();
  issuer.before = () => [503];
  expect(await whoami(host)).toContain('could not get a credential');
  issuer.before = undefined;
  await expect.poll(() => whoami(host)).toBe('account-a');

  issuer.tokens.clear();
  issuer.before = () => [200, { error: 'bad_refresh_token' }];
  await expect.poll(() => whoami(host)).toContain(`Connect your account at "${name}".`);
  expect((await a.overview()).text).not.toContain(`Disconnect ${name}"`);
});

test('a token that cannot be refreshed outlives a passing 401', async () => {
  const { host, issuer } = await connected({ issuer: { refreshes: false, seconds: undefined } });
  const { tokens } = issuer;
  issuer.tokens = new Map();
  expect(await whoami(host)).toContain('again. Open this link');
  issuer.tokens = tokens;
  expect(await whoami(host)).toBe('account-a');
});

test("a connection follows the server's URL, and not its name", async () => {
  const { name, issuer, guard } = await connected();
  const auth = { type: 'oauth', allowPrivate: true };
  await put('renamed', { url: guard.url, auth });
  expect(await whoami(await a.host('renamed'))).toBe('account-a');

  const moved = await protect(mock.url, issuer);
  await put(name, { url: moved.url, auth });
  await put('renamed', { url: [moved.url, guard.url], auth });
  for (const each of [name, 'renamed']) expect(await everywhere(a, each, toolsOf)).toEqual(onAll(['connect']));
  expect(moved.tokens.filter(Boolean)).toEqual([]);
});

test('after a disconnect no replica uses the token or a cached reply, and the issuer is told', async () => {
  const { name, issuer } = await connected();
  const read = async (host) => (await host.request('resources/read', { uri: 'me://profile' })).result?.contents[0].text;
  expect(await everywhere(a, name, read)).toEqual(onAll('account-a'));
  expect(await everywhere(a, name, toolsOf)).toEqual(onAll(['whoami']));
  expect(await everywhere(b, name, read)).toEqual(onAll(undefined));

  await a.disconnect(name);
  await expect.poll(() => everywhere(a, name, read), { timeout: 3000 }).toEqual(onAll(undefined));
  expect(await everywhere(a, name, toolsOf)).toEqual(onAll(['connect']));
  expect(await everywhere(a, name, whoami)).toEqual(onAll(expect.stringContaining('Open this link')));
  expect(issuer.received('/revoke')).toMatchObject([{ token: expect.stringMatching(/^refresh-/) }]);
  const events = () => cluster.audit.filter(({ event, server }) => server === name && event !== 'call');
  for (const event of ['connection.added', 'connection.removed']) {
    await expect.poll(events).toContainEqual(expect.objectContaining({ event, email: 'user-a@example.com' }));
  }
});

test("a disconnect ends the caller's session at a legacy server, which had the token too", async () => {
  const { name, guard } = await connected({ backend: (await startFixture('legacy')).url });
  await everywhere(a, name, (host) => host.call('greet', { name: 'user-a' }));
  await expect.poll(() => guard.open).toBeGreaterThan(0);
  await a.disconnect(name);
  await expect.poll(() => guard.open).toBe(0);
});

test.each(['http', 'sse'])(
  'another account gets another session at a legacy server over %s, and a refreshed token keeps it',
  async (type) => {
    const notebook = await startNotebook(type);
    const { name, host, issuer } = await connected({ backend: notebook.url, type });
    const count = async () => said(await host.call('count'));
    const { session } = await count();
    issuer.tokens.clear();
    for (const next of [2, 3]) expect(await count()).toMatchObject({ session, count: next });
    expect(issuer.received('refresh_token')).toHaveLength(1);

    issuer.account = 'account-b';
    await a.connect(name);
    const isSecond = ({ headers }) => headers['x-account'] === 'account-b';
    await expect.poll(() => count().then(() => notebook.requests.some(isSecond))).toBe(true);
    const addressed = notebook.requests.filter(isSecond).map(({ headers, url }) => headers['mcp-session-id'] ?? url);
    expect(addressed.join()).not.toContain(session);
  },
);

test.each(['hidden', 'of-sales'])('the page offers %s only to those whom the rules let see it', async (name) => {
  await add({ name });
  expect((await a.overview()).text).toContain(`Connect ${name}`);
  expect((await a.visitor.go(`${cluster.url}/connections/${name}`)).status).toBe(200);
  expect((await b.overview()).text).not.toContain(`Connect ${name}`);
  expect((await b.visitor.go(`${cluster.url}/connections/${name}`)).status).toBe(404);
  expect((await b.connect(name)).status).toBe(404);
});

test("what the gateway answers in a server's place does not make that server look healthy", async () => {
  const { name, guard } = await connected();
  const [replica] = cluster.replicas;
  const [host, stranger] = [await a.host(name, replica), await b.host(name, replica)];
  await guard.stop();
  for (let i = 0; i < 6; i++) {
    expect((await host.request('tools/list')).error).toBeDefined();
    await stranger.request('tools/list');
  }
  expect(await replica.metric('portico_server_up', { server: name })).toBe(0);
});

test("a revocation deletes that person's connections, and lifting it does not bring them back", async () => {
  const { name, host } = await connected();
  const person = await signIn(cluster, 'user-c');
  await person.connect(name);
  expect(await everywhere(person, name, whoami)).toEqual(onAll('account-a'));
  const { json } = await cluster.admin('/api/revocations', { body: { email: 'user-c@example.com' } });
  await cluster.admin(`/api/revocations/${json.id}`, { method: 'DELETE' });
  await expect.poll(() => everywhere(person, name, whoami)).toEqual(onAll(expect.stringContaining('Open this link')));
  expect(await whoami(host)).toBe('account-a');
});
