import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { hasBrowser, screenshot, startBrowser } from '../../support/browser.js';
import { stopAll } from '../../support/cleanup.js';
import { send } from '../../support/http.js';
import { hasRedis } from '../../support/redis.js';
import { Visitor } from '../../support/visitor.js';
import { startTeam } from './team.js';

afterAll(stopAll);

describe('people who administer', () => {
  let cluster, provider, signIn, admin;
  const newAdmin = (name) => {
    provider.people[name] = { groups: ['platform'] };
    return signIn(name);
  };
  const statusFor = (person) => async () => (await person('GET', '/keys')).status;

  beforeAll(async () => {
    ({ cluster, provider, signIn } = await startTeam(
      { auth: { lifetimes: { accessToken: '1s' } } },
      { embedded: !hasRedis },
    ));
    admin = await signIn('platform');
  });

  test('the console leads through sign-in and back', async () => {
    const browser = new Visitor();
    const page = await browser.submit(await browser.go(`${cluster.url}/console/`), { user: 'security' });
    expect([page.url, page.status]).toEqual([`${cluster.url}/console`, 200]);
    expect((await browser.request(`${cluster.url}/api/me`)).json.roles).toEqual(['auditor', 'user']);
  });

  test.skipIf(!hasBrowser)(
    "in a browser, the gateway's own page makes changes, another port's cannot, and one can sign out",
    async () => {
      const page = await (await startBrowser()).newPage();
      await page.goto(`${cluster.url}/console`);
      await page.getByLabel('User').fill('platform');
      await page.getByRole('button', { name: 'Sign in' }).click();
      await page.getByRole('heading', { name: 'Overview' }).first().waitFor();
      await screenshot(page, 'console-signed-in');
      const request = (method, path, options) =>
        page.evaluate(
          ([url, init]) => fetch(url, init).then(({ status }) => status),
          [`${cluster.url}/api${path}`, { method, ...options }],
        );
      expect(await request('POST', '/keys', { body: '{"name": "own"}' })).toBe(201);

      await page.goto(`${cluster.replicas[0].adminUrl}/healthz`);
      await request('POST', '/keys', { body: '{"name": "forged"}', mode: 'no-cors', credentials: 'include' });
      expect((await admin('GET', '/keys')).json.keys.map(({ name }) => name)).toEqual(['own']);

      await page.goto(`${cluster.url}/console`);
      expect([await request('DELETE', '/me/session'), await request('GET', '/me')]).toEqual([204, 401]);
    },
  );

  test('every change names the person', async () => {
    await admin('PUT', '/servers/wiki', { url: 'http://127.0.0.1:1/mcp' });
    await admin('PATCH', '/servers/wiki', { pin: true });
    await admin('DELETE', '/servers/wiki');
    await admin('DELETE', `/keys/${(await admin('POST', '/keys', { name: 'job' })).json.id}`);
    await admin('DELETE', `/revocations/${(await admin('POST', '/revocations', { email: 'x@example.com' })).json.id}`);
    const by = { issuer: provider.url, subject: 'platform', email: 'platform@example.com' };
    for (const event of 'server.put server.changed server.deleted key.created key.revoked revocation.added revocation.lifted'.split(
      ' ',
    )) {
      await expect.poll(() => cluster.audit).toContainEqual(expect.objectContaining({ event, by }));
    }
  });

  test.each([
    ['POST', { origin: undefined }],
    ['POST', { origin: 'null' }],
    ['POST', { origin: 'http://127.0.0.1:1' }],
    ['POST', { 'sec-fetch-site': 'same-site' }],
    ['GET', { origin: undefined, 'sec-fetch-site': 'cross-site' }],
  ])('a %s with the cookie and the headers %j is refused', async (method, headers) => {
    const reply = await admin(method, '/keys', method === 'POST' ? { name: 'forged' } : undefined, headers);
    expect([reply.status, reply.headers['access-control-allow-origin']]).toEqual([403, undefined]);
  });

  test("a role follows the provider within an access token's life", async () => {
    const person = await newAdmin('mover');
    expect(await statusFor(person)()).toBe(200);
    provider.people.mover = { groups: ['staff'] };
    await expect.poll(statusFor(person)).toBe(403);
    provider.people.mover = { groups: ['security'] };
    await expect.poll(statusFor(person)).toBe(200);
  });

  test('someone who is disabled at the provider, or revoked here, is signed out', async () => {
    const [disabled, revoked] = [await newAdmin('disabled'), await newAdmin('revoked')];
    provider.disabled.add('disabled');
    await admin('POST', '/revocations', { email: 'revoked@example.com' });
    await expect.poll(statusFor(revoked)).toBe(401);
    await expect.poll(statusFor(disabled)).toBe(401);
  });

  test('while the provider is down no role outlasts a token, and the admin token still works', async () => {
    provider.down = true;
    await expect.poll(statusFor(admin)).toBe(503);
    expect((await cluster.admin('/api/keys')).status).toBe(200);
    provider.down = false;
    await expect.poll(statusFor(admin)).toBe(200);
  });
});

test('without admin.access, the public port has no console, and no role but that of a user', async () => {
  const { cluster, signIn } = await startTeam({
    admin: {},
    mcpServers: { orders: { url: 'http://127.0.0.1:1/mcp', owners: { groups: ['platform'] } } },
  });
  const person = await signIn('platform');
  const replies = [
    await person('GET', '/servers'),
    await send(`${cluster.url}/api/servers`),
    await send(`${cluster.url}/console`),
  ];
  expect(replies.map(({ status }) => status)).toEqual([404, 404, 404]);
  expect((await person('GET', '/me')).json).toMatchObject({ roles: ['user'], owns: [] });
});
