import { generateKeyPairSync } from 'node:crypto';
import { decodeJwt } from 'jose';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { stopAll } from '../../support/cleanup.js';
import { a, add, cluster, connected, mock, put, startSetting, whoami } from './oauth-setting.js';
import { CLIENT, protect, startServerIssuer } from './server-issuer.js';

beforeAll(() => startSetting());
afterAll(stopAll);

const isConnected = async (name) => (await a.connect(name)).text.includes(`${name} is connected`);

test.for([
  ['registered', {}],
  ['configured', CLIENT],
])('a %s client connects to an issuer that wants its id in the body beside Basic credentials', async ([, auth]) => {
  const before = ({ client_id }) => (client_id ? undefined : [401, { error: 'unauthorized_client' }]);
  expect(await whoami((await connected({ auth, issuer: { before } })).host)).toBe('account-a');
});

test('a refresh names its scopes only for an issuer that refuses one without', async () => {
  const refusing =
    (withScope) =>
    ({ grant_type, scope }) =>
      grant_type === 'refresh_token' && Boolean(scope) === withScope ? [400, { error: 'invalid_request' }] : undefined;
  for (const withScope of [false, true]) {
    const { host, issuer } = await connected({ issuer: { before: refusing(withScope) } });
    issuer.tokens.clear();
    expect(await whoami(host)).toBe('account-a');
    expect(issuer.received('refresh_token').at(-1).scope).toBe(withScope ? undefined : 'read');
  }
});

test('an issuer that does not advertise S256 is refused, with the setting that allows it', async () => {
  const metadata = { code_challenge_methods_supported: undefined };
  expect(await isConnected((await add({ metadata })).name)).toBe(false);
  await expect.poll(() => JSON.stringify(cluster.replicas.map(({ logs }) => logs))).toContain('auth.assumePkce');
  const { issuer } = await connected({ metadata, auth: { assumePkce: true } });
  expect(issuer.received('/authorize')[0].code_challenge_method).toBe('S256');
});

test("a server that lists its resources is asked for by the one that is its URL, and never another's", async () => {
  const { name, guard, issuer } = await add();
  guard.metadata.resource = ['https://other.example.com/mcp'];
  expect(await isConnected(name)).toBe(false);
  guard.metadata.resource.push(new URL(guard.url).origin, guard.url);
  expect(await isConnected(name)).toBe(true);
  expect(issuer.received('/authorize')[0].resource).toBe(guard.url);
});

test("the operator's issuer and resource settle what a server's metadata gets wrong", async () => {
  const issuer = await startServerIssuer();
  const guard = await protect(mock.url, issuer);
  guard.metadata = { resource: 'https://elsewhere.example.com', authorization_servers: [`${issuer.url}/app-7`] };
  await put('misnamed', { url: guard.url, auth: { type: 'oauth', issuer: issuer.url, resource: 'api://crm' } });
  expect(await isConnected('misnamed')).toBe(true);
  expect(issuer.received('/authorize')[0].resource).toBe('api://crm');
});

test.for([['crm.read'], [['crm.read']]])(
  'a grant of %j is shown and audited, and not what was asked for',
  async ([scope]) => {
    const before = () => [200, { access_token: 'narrow', token_type: 'Bearer', scope }];
    const { name } = await connected({ auth: { scopes: ['crm.read', 'crm.write'] }, issuer: { before } });
    const { text } = await a.overview();
    expect([text.includes('crm.read'), text.includes('crm.write')]).toEqual([true, false]);
    const added = { event: 'connection.added', server: name, scopes: ['crm.read'] };
    await expect.poll(() => cluster.audit).toContainEqual(expect.objectContaining(added));
  },
);

test('a signed assertion names the token endpoint for an issuer that refuses its own name', async () => {
  const { privateKey } = generateKeyPairSync('ec', { namedCurve: 'P-256' });
  const auth = {
    type: 'clientCredentials',
    clientId: 'gateway',
    privateKey: privateKey.export({ type: 'pkcs8', format: 'pem' }),
  };
  const issuer = await startServerIssuer();
  issuer.tokens.set('asserted', { account: 'gateway', scopes: [] });
  issuer.before = ({ client_assertion }) =>
    decodeJwt(client_assertion).aud === `${issuer.url}/token`
      ? [200, { access_token: 'asserted', token_type: 'Bearer' }]
      : [401, { error: 'invalid_client' }];
  await put('asserted', { url: (await protect(mock.url, issuer)).url, auth: { ...auth, issuer: issuer.url } });
  expect(await whoami(await a.host('asserted'))).toBe('gateway');
});

test('an issuer that is rate-limited ends no connection, whatever error it names', async () => {
  const { host, issuer } = await connected();
  issuer.tokens.clear();
  issuer.before = () => [429, { error: 'invalid_grant' }];
  expect(await whoami(host)).toContain('could not get a credential');
  issuer.before = undefined;
  await expect.poll(() => whoami(host)).toBe('account-a');
});
