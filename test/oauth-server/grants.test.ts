import { createHmac } from 'node:crypto';
import { decodeJwt } from 'jose';
import { afterAll, afterEach, beforeAll, expect, test, vi } from 'vitest';
import { callerKey } from '../../src/protocol/call.ts';
import { stopAll } from '../support/cleanup.js';
import { OAuthHost } from '../support/oauth-host.js';
import { startProvider } from '../support/provider.js';
import { startSignIn } from '../support/sign-in.js';

let provider, gateway, host;
beforeAll(async () => {
  provider = await startProvider({ thin: false });
  gateway = await startSignIn({ auth: { login: { ...provider.login, allow: { everyone: true } } } });
  host = await OAuthHost.register(gateway);
});
afterEach(() => {
  vi.useRealTimers();
  Object.assign(provider, { tamper: undefined, intercept: undefined });
});
afterAll(stopAll);

const personOf = (subject) => ({ issuer: provider.url, subject });

test("a person's hosts are listed by last use, and each can be signed out by that person alone", async () => {
  const { signIn, callerOf } = gateway;
  const editor = await OAuthHost.register(gateway, { client_name: 'Editor' });
  const [first, second] = [await host.signIn({ user: 'owner' }), await editor.signIn({ user: 'owner' })];
  await Promise.all([host.code({ user: 'owner' }), host.signIn({ user: 'other' })]);
  const before = Date.now();
  await host.refresh(first.refresh_token);
  const hosts = await signIn.hostsOf(personOf('owner'));
  expect(hosts.map(({ name }) => name)).toEqual(['Test host', 'Editor']);
  expect(hosts[0].lastUsedAt).toBeGreaterThanOrEqual(before);
  expect(hosts[0]).not.toHaveProperty('secret');

  expect(await signIn.signOutHost(personOf('other'), hosts[1].id)).toBe(false);
  expect(await signIn.signOutHost(personOf('owner'), hosts[1].id)).toBe(true);
  await expect(callerOf(second)).rejects.toThrow('revoked');
  expect(await signIn.hostsOf(personOf('owner'))).toEqual([hosts[0]]);
});

test('a grant and a login as 0.1.0 stored them refresh, without the groups that have gone since', async () => {
  await host.signIn({ user: 'veteran' });
  const person = { ...personOf('veteran'), email: 'veteran@example.com', claims: { groups: ['staff'], roles: [] } };
  const [id, secret, now] = ['g'.repeat(22), 'the-secret-of-the-grant', Date.now()];
  const terms = { person, client: host.id, resource: gateway.url, scopes: [] };
  const grant = { ...terms, id, secret, expiresAt: now + 60_000, generation: 1, spentAt: [now] };
  const { access_token: accessToken, refresh_token: refreshToken } = provider.issued.at(-1);
  const idClaims = { sub: 'veteran', groups: ['staff'], exp: now / 1000 + 600 };
  const login = { accessToken, refreshToken, idClaims, person, savedAt: now };
  await gateway.state.vault.put(`grant:${id}`, JSON.stringify(grant));
  await gateway.state.vault.put(`login:${callerKey(provider.url, 'veteran')}`, JSON.stringify(login));

  provider.tamper = (body) => delete body.id_token;
  const { json } = await host.refresh(`${id}~1~${createHmac('sha256', secret).update('1').digest('base64url')}`);
  expect(decodeJwt(json.access_token)).toMatchObject({ sub: 'veteran', groups: [], client_name: 'Test host' });
});

test('groups that only an ID token gave are believed until it expires, and then the person signs in again', async () => {
  provider.people.grouped = { groups: ['staff'] };
  let sub;
  provider.intercept = (url) => (url === '/me' ? [200, { sub }] : undefined);
  const refreshAs = async (user, { refresh_token }) => {
    sub = user;
    return (await host.refresh(refresh_token)).json;
  };
  const signInAs = (user) => {
    sub = user;
    return host.signIn({ user });
  };
  const [grouped, plain] = [await signInAs('grouped'), await signInAs('plain')];
  provider.tamper = (body) => delete body.id_token;
  const next = await refreshAs('grouped', grouped);
  expect(decodeJwt(next.access_token).groups).toEqual(['staff']);

  const issued = { access_token: 'a', token_type: 'Bearer' };
  provider.intercept = (url) => [200, url === '/me' ? { sub } : issued];
  vi.setSystemTime(Date.now() + 601_000);
  expect(await refreshAs('grouped', next)).toMatchObject({ error: 'invalid_grant' });
  expect(await refreshAs('plain', plain)).toHaveProperty('access_token');
});

test('a provider that refuses a refresh with no scope is asked again with one', async () => {
  const tokens = await host.signIn();
  let requests = 0;
  provider.intercept = (url) =>
    url === '/token' && requests++ === 0 ? [400, { error: 'invalid_request' }] : undefined;
  expect((await host.refresh(tokens.refresh_token)).status).toBe(200);
});
