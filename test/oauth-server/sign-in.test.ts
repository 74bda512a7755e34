import { afterAll, afterEach, expect, test, vi } from 'vitest';
import { Grants } from '../../src/oauth-server/grants/grants.ts';
import { createThrottle } from '../../src/oauth-server/throttle.ts';
import { stopAll } from '../support/cleanup.js';
import { send } from '../support/http.js';
import { OAuthHost } from '../support/oauth-host.js';
import { startProvider } from '../support/provider.js';
import { startSignIn } from '../support/sign-in.js';
import { replica } from '../support/state.js';
import { Visitor } from '../support/visitor.js';

afterEach(() => vi.restoreAllMocks());
afterAll(stopAll);

async function startWithProvider(settings) {
  const provider = await startProvider();
  const gateway = await startSignIn(
    { auth: { login: { ...provider.login, allow: { everyone: true } }, ...settings } },
    { scattered: true },
  );
  return { ...gateway, provider, host: await OAuthHost.register(gateway) };
}

test('a page sends a stranger to sign in and back, knows them as their tokens do, and heeds a revocation', async () => {
  const { url, host, auth, signIn, callerOf } = await startWithProvider();
  const visitor = new Visitor();
  const page = await visitor.submit(await visitor.go(`${url}/account/me?link=a%26b`), { user: 'user-a' });
  const caller = await callerOf(await host.signIn());
  expect(page).toMatchObject({
    url: `${url}/account/me?link=a%26b`,
    text: expect.stringContaining(`<h1>${caller.key}</h1>`),
  });
  expect([signIn.canSignIn(caller), signIn.canSignIn({ ...caller, issuer: url })]).toEqual([true, false]);

  expect((await visitor.submit(page, {})).status).toBe(200);
  expect((await visitor.submit(page, { csrf: 'guessed' })).status).toBe(403);
  await auth.revocations.add({ subject: 'user-a', issuer: url });
  expect((await visitor.submit(page, {})).text).toContain('You are signed out');
});

test("a person's token at the provider is refreshed when it is about to expire, until they are disabled", async () => {
  const { provider, host, signIn, callerOf } = await startWithProvider();
  provider.accessSeconds = 50;
  const [caller, leaver] = [await callerOf(await host.signIn()), await callerOf(await host.signIn({ user: 'leaver' }))];
  provider.accessSeconds = 3600;
  const tokens = await Promise.all([signIn.providerToken(caller), signIn.providerToken(caller)]);
  expect([...tokens, await signIn.providerToken(caller)]).toEqual(Array(3).fill(provider.issued[2].access_token));
  provider.disabled.add('leaver');
  expect(await signIn.providerToken(leaver)).toBeUndefined();
});

test('with only external issuers there is no sign-in, and a page says what is missing', async () => {
  const { url: origin } = await startProvider();
  const { url, signIn } = await startSignIn({ auth: { issuers: [{ issuer: origin }] } });
  expect(signIn.canSignIn({ issuer: origin, machine: false })).toBe(false);
  expect(await send(`${url}/account/me`)).toMatchObject({ status: 501, text: expect.stringContaining('auth.login') });
  for (const path of ['/oauth/login?next=/account/me', '/oauth/authorize', '/.well-known/oauth-authorization-server']) {
    expect((await send(url + path)).status).toBe(404);
  }
});

test('behind a proxy that ends TLS and strips a path, cookies are secure and URLs keep the path', async () => {
  const publicUrl = 'https://mcp.example.com/gateway';
  const gateway = await startSignIn({ publicUrl });
  const metadata = await send(`${gateway.url}/.well-known/oauth-authorization-server/gateway`);
  expect(metadata.json.issuer).toBe(publicUrl);
  const { headers } = await send((await OAuthHost.register(gateway)).authorizationUrl());
  expect(headers.location).toMatch(`${publicUrl}/oauth/consent/`);
  for (const cookie of headers['set-cookie']) expect(cookie).toMatch(/^__Host-.*; Path=\/; HttpOnly; Secure/);
  const page = await send(`${gateway.url}/oauth/login?next=/account/me`);
  expect(page.headers['set-cookie'][0]).toMatch(/^__Host-portico-browser=.*; HttpOnly; Secure; SameSite=Lax$/);
});

test('in a terminal, a sign-in that begins prints a code that completes it', async () => {
  const { url } = await startSignIn({});
  const printed = vi.spyOn(console, 'error').mockReturnValue();
  const visitor = new Visitor();
  const { isTTY } = process.stderr;
  process.stderr.isTTY = true;
  const form = await visitor.go(`${url}/account/me`).finally(() => Object.assign(process.stderr, { isTTY }));
  const code = printed.mock.lastCall[0].split(' ').at(-1);
  expect(await visitor.submit(form, { code })).toMatchObject({ status: 200, url: `${url}/account/me` });
});

test('a person keeps their hundred newest grants', async () => {
  const { state, config, auth } = await startSignIn({});
  const grants = new Grants(state, config.auth.lifetimes, auth.revocations, { record() {} });
  const ids = [];
  for (let count = 0; count < 102; count++) {
    ids.push(
      (
        await grants.create({
          person: { issuer: 'a', subject: 'user-a', claims: {} },
          client: 'host',
          resource: 'a',
          scopes: [],
        })
      ).id,
    );
  }
  const kept = await Promise.all(ids.map((id) => grants.find(id)));
  expect(kept.filter(Boolean)).toHaveLength(100);
  expect(kept.at(-1)).toBeDefined();
});

test('addresses that begin too many sign-ins do not keep out one that begins its first', async () => {
  const throttle = createThrottle((await replica()).store, 20);
  const begin = (ip) => throttle.beginning({ ip, url: '/' }).catch(({ status }) => status);
  for (let count = 0; count < 60; count++) await Promise.all([begin('192.0.2.1'), begin('192.0.2.2')]);
  expect([await begin('192.0.2.1'), await begin('192.0.2.3')]).toEqual([429, undefined]);
});

test('one caller can add only so many revocations, from however many addresses', async () => {
  const client = { machine: true, secret: 'the-secret-of-a-machine' };
  const gateway = await startSignIn(
    { auth: { signInLimit: 3, clients: { ci: client, other: client } } },
    { scattered: true },
  );
  async function revoke(id) {
    const token = await gateway.auth.tokens.issue({ subject: id, client: id, scopes: [], ttlMs: 60_000 });
    const host = new OAuthHost(gateway, id, { credentials: { client_secret: client.secret } });
    return (await host.post('revoke', { token })).status;
  }
  const statuses = [];
  for (const id of ['ci', 'ci', 'ci', 'ci', 'other']) statuses.push(await revoke(id));
  expect(statuses).toEqual([200, 200, 200, 429, 200]);
  expect(gateway.auth.revocations.list()).toHaveLength(4);
});

test('one person can make only so many grants, each of which can end as a revocation', async () => {
  const { host } = await startWithProvider({ signInLimit: 3 });
  const statuses = [];
  for (const user of ['user-a', 'user-a', 'user-a', 'user-a', 'user-b'])
    statuses.push((await host.authorize({ user })).status);
  expect(statuses).toEqual([303, 303, 303, 429, 303]);
});

test('an address that asks too often is told to wait', async () => {
  const gateway = await startSignIn({ auth: { signInLimit: 2 } });
  const host = await OAuthHost.register(gateway);
  expect((await host.refresh('unknown')).status).toBe(400);
  const replies = [
    await host.refresh('unknown'),
    await host.authorize(),
    await send(`${gateway.url}/oauth/register`, { body: {} }),
  ];
  for (const reply of replies)
    expect(reply).toMatchObject({ status: 429, headers: { 'retry-after': expect.any(String) } });
  expect(replies[0].json.error).toBe('temporarily_unavailable');
});
