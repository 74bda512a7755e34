import { decodeJwt } from 'jose';
import { afterAll, afterEach, beforeAll, describe, expect, test } from 'vitest';
import { stopAll } from '../../support/cleanup.js';
import { startGateway } from '../../support/gateway.js';
import { OAuthHost } from '../../support/oauth-host.js';
import { startProvider } from '../../support/provider.js';
import { Visitor } from '../../support/visitor.js';

const SIGNED_OUT = { status: 400, json: { error: 'invalid_grant' } };
const UNAVAILABLE = { status: 503, json: { error: 'temporarily_unavailable' } };

let provider, gateway, host;
beforeAll(async () => {
  provider = await startProvider({ thin: false });
  const login = { ...provider.login, allow: { groups: ['staff'], roles: ['guest'] }, claims: ['department'] };
  gateway = await startGateway({ auth: { login } });
  host = await OAuthHost.register(gateway);
});
afterEach(() => Object.assign(provider, { tamper: undefined, intercept: undefined }));
afterAll(stopAll);

function signIn(user, claims, options) {
  provider.people[user] = { groups: ['staff'], ...claims };
  return host.signIn({ user, ...options });
}
const logged = () => expect.poll(() => JSON.stringify(gateway.logs));
const revoke = (body) => gateway.admin('/api/revocations', { body });
const at = (path, reply) => (url) => (url === path ? reply : undefined);

describe('a provider that sends no ID token on refresh', () => {
  const dropIdToken = () => Object.assign(provider, { tamper: (body) => delete body.id_token });

  test('ends the access of someone who has lost all their groups', async () => {
    const tokens = await signIn('leaver', { groups: ['staff', 'sre'] });
    dropIdToken().people.leaver = {};
    expect(await host.refresh(tokens.refresh_token)).toMatchObject(SIGNED_OUT);
  });

  test('takes away a role and a chosen claim that it no longer gives', async () => {
    const tokens = await signIn('mover', { roles: ['lead'], department: 'north' });
    dropIdToken().people.mover = { groups: ['staff'] };
    const claims = decodeJwt((await host.refresh(tokens.refresh_token)).json.access_token);
    expect([claims.groups, claims.roles, claims.department]).toEqual([['staff'], [], undefined]);
  });
});

describe('a revocation', () => {
  test.for([
    ['unverified', { email_verified: undefined }, 'Unverified@example.com'],
    ['disputed', { email_verified: false }, 'disputed@example.com'],
    ['named', { preferred_username: 'login-name@example.org' }, 'login-name@example.org'],
  ])('by e-mail shuts out the %s account everywhere', async ([user, claims, email]) => {
    const visitor = new Visitor();
    const tokens = await signIn(user, claims, { visitor });
    expect((await revoke({ email })).status).toBe(201);
    expect(await host.statusWith(tokens.access_token)).toBe(401);
    expect(await host.refresh(tokens.refresh_token)).toMatchObject(SIGNED_OUT);
    expect((await visitor.request(`${gateway.url}/connections`)).status).toBe(303);
    expect((await host.authorize({ user })).text).toContain('access revoked');
  });

  test('of a new address ends the tokens that still carry the old one', async () => {
    const old = await signIn('renamed');
    await signIn('renamed', { email: 'new-name@example.com' });
    await revoke({ email: 'new-name@example.com' });
    expect(await host.statusWith(old.access_token)).toBe(401);
  });

  test.for([{ email: ' padded@example.com\n' }, { subject: 'by-address@example.com' }])(
    'of %j finds the person',
    async (body) => {
      const tokens = await signIn(Object.values(body)[0].trim().split('@')[0]);
      await revoke(body);
      expect(await host.statusWith(tokens.access_token)).toBe(401);
    },
  );

  test.for([
    { email: 'Name <a@example.com>' },
    { email: 'a' },
    { email: 'a@example.com, b@example.com' },
    { email: 'mailto:a@example.com' },
    { email: '*@example.com' },
    { email: 'a\u200b@example.com' },
    { subject: 'a@example.com b@example.com' },
    { client: 'Claude Code' },
    { tokenId: 'eyJhbGciOiJFUzI1NiJ9.e30.c2ln' },
    { subject: 'user-a', issuer: 'https://typo.example.com' },
  ])('of %j, which can match no one, is refused', async (body) => {
    expect((await revoke(body)).status).toBe(400);
  });
});

describe("a provider's fault gives 503 and costs no grant", () => {
  test.for([
    ['a wrong secret at Auth0', '/token', 401, { error: 'access_denied', error_description: 'Unauthorized' }],
    ['a disabled client', '/token', 403, { error: 'unauthorized', error_description: 'The client is disabled' }],
    ['a rate limit', '/token', 429, { error: 'access_denied', error_description: 'Slow down' }],
    ['UserInfo refusing a new token', '/me', 401, { error: 'invalid_token', error_description: 'Not replicated' }],
  ])('%s', async ([, path, status, body]) => {
    const tokens = await signIn('user-a');
    provider.intercept = at(path, [status, body]);
    expect(await host.refresh(tokens.refresh_token)).toMatchObject(UNAVAILABLE);
    await logged().toContain(body.error_description);
    provider.intercept = undefined;
    expect((await host.refresh(tokens.refresh_token)).status).toBe(200);
  });

  test('an invalid ID token that comes with a rotated refresh token', async () => {
    const tokens = await signIn('user-a');
    provider.tamper = (body) => Object.assign(body, { id_token: `${body.id_token.slice(0, -8)}AAAAAAAA` });
    expect(await host.refresh(tokens.refresh_token)).toMatchObject(UNAVAILABLE);
    provider.tamper = undefined;
    expect((await host.refresh(tokens.refresh_token)).status).toBe(200);
  });
});

test("a provider that accepts the gateway's client and denies one person signs that person out", async () => {
  const tokens = await signIn('blocked');
  let requests = 0;
  provider.intercept = (url) => (url === '/token' && requests++ === 0 ? [403, { error: 'access_denied' }] : undefined);
  expect(await host.refresh(tokens.refresh_token)).toMatchObject(SIGNED_OUT);
});

test('when UserInfo is rate-limited, a new ID token that has every claim is enough', async () => {
  const tokens = await signIn('busy');
  provider.intercept = at('/me', [429, {}]);
  provider.people.busy = { groups: ['staff', 'sre'] };
  const { json } = await host.refresh(tokens.refresh_token);
  expect(decodeJwt(json.access_token).groups).toEqual(['staff', 'sre']);
  expect(await signIn('busy')).toHaveProperty('access_token');
});

test("a group in `allow` matches Keycloak's path for it, and no subgroup of another", async () => {
  expect(await signIn('pathed', { groups: ['/staff'] })).toHaveProperty('access_token');
  provider.people.nested = { groups: ['/partners/staff'] };
  expect((await host.authorize({ user: 'nested' })).status).toBe(403);
});

test("`portico check` tries the gateway's client at the provider", async () => {
  expect((await gateway.cli('check')).stderr).toContain("did not refuse the gateway's client");
  provider.intercept = at('/token', [401, { error: 'access_denied', error_description: 'Unauthorized' }]);
  const { stderr } = await gateway.cli('check').catch((error) => error);
  expect(stderr).toMatch(/FAIL.*access_denied: Unauthorized\s+Check auth.login.clientId and clientSecret/);
});
