import { createRemoteJWKSet, decodeJwt, jwtVerify } from 'jose';
import { afterAll, beforeAll, beforeEach, describe, expect, test } from 'vitest';
import { stopAll } from '../../support/cleanup.js';
import { startGateway } from '../../support/gateway.js';
import { send } from '../../support/http.js';
import { startIssuer } from '../../support/issuer.js';
import { startMockServer, textResult } from '../../support/mock-server.js';
import { startProvider } from '../../support/provider.js';
import { startFixture } from '../../support/servers.js';
import { signIn, textOf } from './people.js';
import { CLIENT, protect, startServerIssuer } from './server-issuer.js';

const EXCHANGE = 'urn:ietf:params:oauth:grant-type:token-exchange';
const AUDIENCE = 'api://portico';

let mock, issuer, guard, company, provider, gateway;
let added = 0;

beforeAll(async () => {
  mock = await startMockServer({ on: { whoami: ({ headers }) => textResult(headers['x-account']) } });
  [issuer, company, provider] = await Promise.all([
    startServerIssuer(),
    startIssuer({ audience: AUDIENCE }),
    startProvider(),
  ]);
  guard = await protect(mock.url, issuer);
  gateway = await startGateway({
    auth: {
      issuers: [{ issuer: company.url, audience: [AUDIENCE] }],
      login: { ...provider.login, allow: { everyone: true } },
    },
  });
});
beforeEach(() => {
  Object.assign(issuer, { requests: [], before: undefined, seconds: 3600 });
});
afterAll(stopAll);

/** Adds a server with nothing cached, and resolves with its name. */
async function add(auth, url = guard.url) {
  const name = `server-${++added}`;
  const { status, text } = await gateway.admin(`/api/servers/${name}`, { method: 'PUT', body: { url, auth } });
  expect(status, text).toBeLessThan(300);
  return name;
}

const hostOf = async (name, claims) => gateway.host(name, { token: await company.token(claims) });
const report = async (name) => (await gateway.admin(`/api/servers/${name}`)).json;

describe('identity', () => {
  const lastToken = () => mock.received('echo').at(-1).headers.authorization.slice('Bearer '.length);

  test('a server verifies who is calling with the published keys, and never sees their token', async () => {
    const claims = { email: 'user-a@example.com', email_verified: true, groups: ['sales'], scope: 'crm', salary: 1 };
    const host = await hostOf(await add({ type: 'identity' }, `${mock.url}?key=in-the-query`), claims);
    await host.call('echo');
    const iss = `${gateway.url}/identity`;
    const { jwks_uri } = (await send(`${iss}/.well-known/openid-configuration`)).json;
    const { payload } = await jwtVerify(lastToken(), createRemoteJWKSet(new URL(jwks_uri)), { issuer: iss });
    expect(payload).toEqual({
      iss,
      aud: mock.url,
      sub: 'user-a',
      idp: company.url,
      email: 'user-a@example.com',
      client_id: 'host-a',
      scope: 'crm',
      groups: ['sales'],
      iat: expect.any(Number),
      exp: expect.closeTo(payload.iat + 300, -1),
      jti: expect.any(String),
    });
    expect(JSON.stringify(mock.requests)).not.toContain(host.token);
  });

  test('each caller has a token of their own, which is signed once and does not open the gateway', async () => {
    const name = await add({ type: 'identity', audience: gateway.url }, mock.url);
    const [a, b] = [await hostOf(name), await hostOf(name, { sub: 'user-b' })];
    const tokens = [];
    for (const host of [a, b, a]) tokens.push(await host.call('echo').then(lastToken));
    expect(tokens.map((token) => decodeJwt(token).sub)).toEqual(['user-a', 'user-b', 'user-a']);
    expect(tokens[2]).toBe(tokens[0]);
    expect((await (await gateway.host(name, { token: tokens[0] })).call('echo')).status).toBe(401);
  });

  test('it can travel in another header, and is renewed before it expires', async () => {
    const host = await hostOf(await add({ type: 'identity', header: 'X-Caller', ttl: '200ms' }, mock.url));
    const sent = () => host.call('echo').then(() => mock.received('echo').at(-1).headers);
    const first = await sent();
    expect(first.authorization).toBeUndefined();
    expect(decodeJwt(first['x-caller']).sub).toBe('user-a');
    await expect.poll(async () => (await sent())['x-caller']).not.toBe(first['x-caller']);
  });

  test("an admin's report is made in the gateway's own name", async () => {
    expect((await report(await add({ type: 'identity' }, mock.url))).tools).toHaveLength(1);
    const { authorization } = mock.received('tools/list').at(-1).headers;
    expect(decodeJwt(authorization.slice(7))).toMatchObject({ sub: `${gateway.url}/identity`, machine: true });
  });
});

describe('client credentials', () => {
  const auth = (more) => ({ type: 'clientCredentials', ...CLIENT, issuer: issuer.url, ...more });

  test('many callers at once cost one token request', async () => {
    const name = await add(auth({ scopes: ['read', 'write'] }));
    const hosts = await Promise.all(['a', 'b', 'c', 'd'].map((sub) => hostOf(name, { sub })));
    expect((await Promise.all(hosts.map((host) => host.call('whoami')))).map(textOf)).toEqual(Array(4).fill('gateway'));
    expect(issuer.received('/token')).toEqual([
      expect.objectContaining({ grant_type: 'client_credentials', scope: 'read write', resource: guard.url }),
    ]);
  });

  test.each(['modern', 'legacy'])('a token that a %s server refuses is replaced, unseen by the host', async (era) => {
    const host = await hostOf(await add(auth(), (await protect((await startFixture(era)).url, issuer)).url));
    const before = await host.call('greet', { name: 'a' });
    issuer.tokens.clear();
    expect(before.result.isError).toBeUndefined();
    expect((await host.call('greet', { name: 'a' })).result).toEqual(before.result);
    expect(issuer.received('/token')).toHaveLength(2);
  });

  test('a server that refuses every token does not make each call fetch one', async () => {
    const host = await hostOf(await add(auth(), (await protect(mock.url, await startServerIssuer())).url));
    const replies = await Promise.all(Array.from({ length: 20 }, () => host.call('whoami')));
    expect(replies.map(({ status, error }) => [status, error.code])).toEqual(Array(20).fill([200, -31004]));
    expect(issuer.received('/token').length).toBeLessThan(10);
  });

  test('a wrong secret is an error that names the server, with the details in the log', async () => {
    const name = await add(auth({ clientSecret: 'a-wrong-secret' }));
    const { status, error } = await (await hostOf(name)).call('whoami');
    expect([status, error.message]).toEqual([200, expect.stringMatching(`"${name}".*invalid_client`)]);
    await expect.poll(() => JSON.stringify(gateway.logs)).toContain('The issuer answered invalid_client');
    expect(JSON.stringify(gateway.logs)).not.toContain('a-wrong-secret');
  });

  test('a token that is due for renewal still serves while the issuer hangs', async () => {
    issuer.seconds = 8;
    const host = await hostOf(await add(auth()));
    await host.call('whoami');
    issuer.before = () => new Promise(() => {});
    let reply;
    await expect
      .poll(async () => {
        reply = await host.call('whoami');
        return issuer.received('/token');
      })
      .toHaveLength(2);
    expect(textOf(reply)).toBe('gateway');
  });

  test('the secret goes to the issuer that the server first named, and to no later one', async () => {
    const [own, other] = [await protect(mock.url, issuer), await startServerIssuer()];
    const found = auth({ issuer: undefined, allowPrivate: true });
    expect(textOf(await (await hostOf(await add(found, own.url))).call('whoami'))).toBe('gateway');
    own.metadata.authorization_servers = [other.url];
    expect((await (await hostOf(await add(found, own.url))).call('whoami')).error.code).toBe(-31004);
    expect(other.received('/token')).toEqual([]);
  });
});

describe('token exchange', () => {
  const auth = (more) => ({ type: 'tokenExchange', ...CLIENT, tokenUrl: `${issuer.url}/token`, ...more });

  test("each caller's token is exchanged once, and the server gets only the result", async () => {
    const name = await add(auth({ audience: 'crm' }));
    const [a, b] = [await hostOf(name), await hostOf(name, { sub: 'user-b' })];
    for (const host of [a, b, a]) expect(textOf(await host.call('whoami'))).toBe(host.token);
    expect(guard.tokens).not.toContain(a.token);
    expect(issuer.received(EXCHANGE)).toHaveLength(2);
    expect(issuer.received(EXCHANGE)[0]).toEqual({
      path: '/token',
      basic: [CLIENT.clientId, CLIENT.clientSecret],
      grant_type: EXCHANGE,
      audience: 'crm',
      subject_token: a.token,
      subject_token_type: 'urn:ietf:params:oauth:token-type:access_token',
      requested_token_type: 'urn:ietf:params:oauth:token-type:access_token',
    });
  });

  test("Entra's on-behalf-of form has no resource", async () => {
    const host = await hostOf(await add(auth({ onBehalfOf: true, scopes: ['api://crm/.default'] })));
    await host.call('whoami');
    expect(issuer.received('/token')).toEqual([
      {
        path: '/token',
        grant_type: 'urn:ietf:params:oauth:grant-type:jwt-bearer',
        requested_token_use: 'on_behalf_of',
        assertion: host.token,
        scope: 'api://crm/.default',
        client_id: CLIENT.clientId,
        client_secret: CLIENT.clientSecret,
      },
    ]);
  });

  test("with auth.login the provider's token is exchanged, and the gateway's own never is", async () => {
    const name = await add(auth());
    const person = await signIn(gateway, 'user-c');
    expect(textOf(await (await person.host(name)).call('whoami'))).toBe(provider.issued.at(-1).access_token);
    expect(textOf(await (await gateway.host(name)).call('whoami'))).toContain('auth.login');
    expect(issuer.received(EXCHANGE)).toHaveLength(1);
  });

  test("a caller whom the issuer refuses is told so, without the issuer's words, and others go on", async () => {
    const name = await add(auth());
    const [refused, other] = [await hostOf(name), await hostOf(name, { sub: 'user-b' })];
    const refusal = [400, { error: 'invalid_grant', error_description: 'See http://issuer.internal' }];
    issuer.before = ({ subject_token }) => (subject_token === refused.token ? refusal : undefined);
    const { error } = await refused.call('whoami');
    expect(error.message).toContain('invalid_grant');
    expect(error.message).not.toContain('issuer.internal');
    expect(textOf(await other.call('whoami'))).toBe(other.token);
  });

  test("an admin's report borrows no one's token", async () => {
    const { name, problem, tools } = await report(await add(auth()));
    expect([name, problem, tools]).toEqual([expect.any(String), undefined, undefined]);
    expect(issuer.requests).toEqual([]);
  });

  test.each([
    [{ tokenUrl: undefined }, '"issuer" or "tokenUrl"'],
    [{ clientSecret: undefined }, '"clientSecret" or "privateKey"'],
    [{ clientSecret: undefined, privateKey: 'no key' }, 'PEM text'],
    [{ onBehalfOf: true }, '"scopes"'],
    [{ tokenUrl: 'http://issuer.test/token' }, 'plain HTTP'],
  ])('an entry with %o is refused', async (change, advice) => {
    const body = { url: guard.url, auth: auth(change) };
    const { status, json } = await gateway.admin('/api/servers/bad', { method: 'PUT', body });
    expect([status, JSON.stringify(json)]).toEqual([400, expect.stringContaining(JSON.stringify(advice).slice(1, -1))]);
  });
});
