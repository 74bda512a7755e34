import { SignJWT, UnsecuredJWT } from 'jose';
import { afterAll, afterEach, beforeAll, describe, expect, test, vi } from 'vitest';
import { mintToken } from '../../src/auth/tokens/mint.ts';
import { SigningKeys } from '../../src/auth/tokens/signing-keys.ts';
import { Keys } from '../../src/state/keys.ts';
import { stopAll } from '../support/cleanup.js';
import { startIssuer } from '../support/issuer.js';
import { until } from '../support/until.js';
import { PUBLIC_URL, startAuth } from './start-auth.js';

const GUID = '6e74172b-be56-4843-9ff4-e66a39bb12e3';
const now = () => Math.floor(Date.now() / 1000);

let issuer;
let tenant;
let auth;

async function startPair(entry = {}) {
  const issuer = await startIssuer({ audience: PUBLIC_URL });
  const settings = { issuers: [{ issuer: issuer.url, ...entry }] };
  return { issuer, settings, auth: await startAuth(settings) };
}

beforeAll(async () => {
  issuer = await startIssuer({ path: '/', audience: PUBLIC_URL });
  tenant = await startIssuer({ path: '/tenant/v2.0', alg: 'RS256', audience: GUID });
  const audience = [GUID, 'api://portico', `${PUBLIC_URL}/mcp/crm`];
  auth = await startAuth({ issuers: [{ issuer: issuer.url }, { issuer: tenant.url, audience }] });
});
afterEach(() => vi.useRealTimers());
afterAll(stopAll);

describe('claims', () => {
  test.each([{ scope: 'a  b' }, { scope: ['a', 'b'] }, { scp: 'a b' }, { scp: ['a', 'b'] }])(
    'reads %j',
    async (claims) => {
      expect((await auth.caller(await issuer.token(claims))).scopes).toEqual(new Set(['a', 'b']));
    },
  );

  test('a caller outlives its token, and is not the same subject at another issuer', async () => {
    const [a, again, b] = await Promise.all([issuer, issuer, tenant].map(async (at) => auth.caller(await at.token())));
    expect(a).toMatchObject({
      issuer: issuer.url,
      subject: 'user-a',
      client: 'host-a',
      machine: false,
      key: again.key,
    });
    expect(b.key).not.toBe(a.key);
  });

  test.each([
    [{ email: 'A@example.com', email_verified: true }, 'a@example.com'],
    [{ email: 'a@example.com', email_verified: 'true' }, 'a@example.com'],
    [{ email: 'a@example.com', email_verified: 'false' }, undefined],
    [{ email: 'a@example.com' }, undefined],
    [{ tid: 't', oid: 'o', preferred_username: 'a@example.com' }, 'a@example.com'],
    [{ tid: 't', oid: 'o', email: 'a@example.com', xms_edov: false }, undefined],
  ])('%j gives callers and rules the address %s', async (claims, email) => {
    const caller = await auth.caller(await issuer.token(claims));
    expect([caller.email, caller.claims.email]).toEqual([email, email]);
  });

  test('trustEmail believes an address, unless the issuer says not to', async () => {
    const { issuer, auth } = await startPair({ trustEmail: true });
    const email = 'a@example.com';
    expect((await auth.caller(await issuer.token({ email }))).email).toBe(email);
    expect((await auth.caller(await issuer.token({ email, email_verified: false }))).email).toBeUndefined();
  });

  test.each([
    [{ sub: 'host-a' }, { machine: true }],
    [
      { sub: 'job@clients', client_id: undefined, azp: 'job' },
      { machine: true, client: 'job' },
    ],
    [{ tid: 't', oid: 'o', sub: 'o' }, { machine: true }],
    [
      { tid: 't', oid: 'o', sub: 'pairwise' },
      { machine: false, subject: 'o' },
    ],
    [{ 'cognito:groups': ['g'], roles: 'r' }, { claims: { groups: ['g'], roles: ['r'] } }],
  ])('%j is read as %j', async (claims, expected) => {
    expect(await auth.caller(await issuer.token(claims))).toMatchObject(expected);
  });

  test.each([{ _claim_names: { groups: 'src1' } }, { hasgroups: true }])(
    '%j is never read as no groups',
    async (claims) => {
      const refusal = { status: 403, message: expect.stringContaining('groups') };
      await expect(auth.caller(await issuer.token(claims))).rejects.toMatchObject(refusal);
    },
  );

  test('every required claim must match', async () => {
    const { issuer, auth } = await startPair({ require: { owner: 12, groups: ['a', 'b'], email: 'a@example.com' } });
    const good = { owner: '12', groups: ['x', 'b'], email: 'a@example.com', email_verified: true };
    expect(await auth.status(await issuer.token(good))).toBe(200);
    for (const change of [{ owner: '13' }, { owner: undefined }, { groups: ['x'] }, { email_verified: false }]) {
      expect(await auth.status(await issuer.token({ ...good, ...change }))).toBe(401);
    }
  });
});

describe('audience', () => {
  const opens = (token) => Promise.all(['wiki', 'crm', ''].map((endpoint) => auth.status(token, endpoint)));

  test.each([
    [PUBLIC_URL, [200, 200, 200]],
    ['HTTPS://MCP.example.com/', [200, 200, 200]],
    [`${PUBLIC_URL}/mcp/wiki`, [200, 401, 401]],
    [
      ['other', `${PUBLIC_URL}/mcp/crm/`],
      [401, 200, 401],
    ],
    [`${PUBLIC_URL}/mcp`, [401, 401, 200]],
    [`${PUBLIC_URL}/mcp/*`, [401, 401, 401]],
    [`${PUBLIC_URL}.other.test`, [401, 401, 401]],
    [GUID, [401, 401, 401]],
    [undefined, [401, 401, 401]],
  ])('%j gets %j at wiki, crm and /mcp', async (aud, statuses) => {
    expect(await opens(await issuer.token({ aud }))).toEqual(statuses);
  });

  test('configured audiences replace the default, and an endpoint among them stays bound', async () => {
    expect(await opens(await tenant.token())).toEqual([200, 200, 200]);
    expect(await opens(await tenant.token({ aud: PUBLIC_URL }))).toEqual([401, 401, 401]);
    expect(await opens(await tenant.token({ aud: `${PUBLIC_URL}/mcp/crm` }))).toEqual([401, 200, 401]);
  });

  test("Cognito's client stands in for the audience that it leaves out", async () => {
    const claims = { aud: undefined, client_id: GUID };
    expect(await auth.status(await tenant.token({ ...claims, token_use: 'access' }))).toBe(200);
    expect(await auth.status(await tenant.token(claims))).toBe(401);
  });
});

describe('what is not an access token', () => {
  test.each([
    [{ nonce: 'n' }],
    [{ at_hash: 'h' }],
    [{ token_use: 'id' }],
    [{ typ: 'Refresh' }],
    [{ client_id: undefined, roles: ['r'] }],
    [{ client_id: undefined, azp: GUID }],
    [{ cnf: { jkt: 'k' } }],
    [{}, { typ: 'oauth-id-jag+jwt' }],
  ])('%j %j is refused', async (claims, header?) => {
    await expect(auth.caller(await tenant.token(claims, header))).rejects.toThrow('not a bearer access token');
  });

  test('a token that calls itself an access token may carry a nonce', async () => {
    expect(await auth.status(await tenant.token({ nonce: 'n', typ: 'Bearer' }))).toBe(200);
  });

  test('forged, unsigned, untimely and foreign tokens get 401', async () => {
    const claims = { iss: issuer.url, sub: 'a', aud: PUBLIC_URL, exp: now() + 60 };
    const [{ kid, jwk }] = issuer.keys;
    const tokens = await Promise.all([
      issuer.forged({}, { kid }),
      new UnsecuredJWT(claims).encode(),
      new SignJWT(claims).setProtectedHeader({ alg: 'HS256', kid }).sign(Buffer.from(JSON.stringify(jwk))),
      tenant.token(claims),
      issuer.token({ iss: issuer.origin }),
      issuer.token({ iss: PUBLIC_URL }),
      issuer.token({ exp: now() - 1 }),
      issuer.token({ exp: undefined }),
      issuer.token({ nbf: now() + 600 }),
      issuer.token({ sub: undefined, client_id: undefined }),
      'a.b.c',
    ]);
    expect(await Promise.all(tokens.map((token) => auth.status(token)))).toEqual(tokens.map(() => 401));
  });
});

describe('the cache', () => {
  test('checks a token once, and then gives the same caller synchronously', async () => {
    const token = await issuer.token();
    const [first, second] = await Promise.all([auth.caller(token), auth.caller(token)]);
    expect(second).toBe(first);
    expect(auth.authenticate(`Bearer ${token}`, 'wiki', '')).toBe(first);
  });

  test("is not fooled by a token with another's signature, and keeps the good one", async () => {
    const [good, other] = [await issuer.token(), await issuer.token({ sub: 'user-b' })];
    const caller = await auth.caller(good);
    expect(await auth.status(other.replace(/[^.]+$/, good.split('.')[2]))).toBe(401);
    expect(auth.authenticate(`Bearer ${good}`, 'wiki', '')).toBe(caller);
  });

  test('never outlives the token', async () => {
    const token = await issuer.token();
    const { expiresAt } = await auth.caller(token);
    vi.setSystemTime(expiresAt - 1);
    expect(await auth.status(token)).toBe(200);
    vi.setSystemTime(expiresAt);
    await expect(auth.caller(token)).rejects.toThrow('expired');
  });
});

describe("an issuer's keys", () => {
  test('a new key works at once, and a withdrawn one stops at the next refresh', async () => {
    vi.useFakeTimers({ toFake: ['setInterval'] });
    const { issuer, auth } = await startPair();
    const old = await issuer.token();
    expect(await auth.status(old)).toBe(200);
    issuer.rotate();
    expect(await auth.status(await issuer.token())).toBe(200);
    expect(await auth.status(await issuer.token({}, { kid: undefined }, issuer.keys[1]))).toBe(200);
    issuer.keys.pop();
    vi.advanceTimersByTime(5 * 60_000);
    await until(async () => (await auth.status(old)) === 401);
  });

  test('unknown keys share their fetches', async () => {
    const { issuer, auth } = await startPair();
    await auth.caller(await issuer.token());
    const forged = await Promise.all(Array.from({ length: 40 }, () => issuer.forged()));
    expect(new Set(await Promise.all(forged.map((token) => auth.status(token))))).toEqual(new Set([401]));
    expect(issuer.count('/keys')).toBeLessThanOrEqual(3);
  });

  test('while it is down known keys work, also on a new replica, and others get 503 until it is back', async () => {
    const { issuer, auth, settings } = await startPair();
    const [known] = issuer.keys;
    await auth.caller(await issuer.token());
    issuer.down = true;
    issuer.rotate();
    const unknown = await issuer.token();
    const outage = { status: 503, details: { headers: { 'retry-after': '5' } } };
    await expect(auth.caller(unknown)).rejects.toMatchObject(outage);
    expect(await auth.registry.metrics()).toContain(`portico_auth_issuer_up{issuer="${issuer.url}"} 0`);

    const late = await startAuth(settings, { shared: auth.state });
    for (const replica of [auth, late]) expect(await replica.status(await issuer.token({}, {}, known))).toBe(200);
    issuer.down = false;
    await until(async () => (await auth.status(unknown)) === 200);
  });

  test('a discovered key set at another private address is not fetched, unless it is configured', async () => {
    const [named, holder] = [await startIssuer(), await startIssuer({ audience: PUBLIC_URL })];
    const jwksUri = holder.metadata.jwks_uri;
    named.metadata.jwks_uri = jwksUri;
    const token = await holder.token({ iss: named.url });
    expect(await (await startAuth({ issuers: [{ issuer: named.url }] })).status(token)).toBe(503);
    expect(holder.requests).toEqual([]);
    expect(await (await startAuth({ issuers: [{ issuer: named.url, jwksUri }] })).status(token)).toBe(200);
  });
});

describe("the gateway's own tokens", () => {
  const [older, newer] = ['a'.repeat(32), 'b'.repeat(32)];
  const order = { user: 'user-a@example.com', scopes: ['mcp'], ttlMs: 60_000 };
  const mint = (secrets) => mintToken({ publicUrl: PUBLIC_URL }, new Keys(secrets), order);

  test('every secret verifies, and the first signs', async () => {
    const auth = await startAuth({}, { secret: [newer, older] });
    const caller = { issuer: PUBLIC_URL, email: order.user, scopes: new Set(['mcp']), machine: false };
    expect(await auth.caller(await mint([older]))).toMatchObject(caller);
    expect(await auth.status(await mint([newer, 'c'.repeat(32)]))).toBe(200);
    expect(await auth.status(await mint(['c'.repeat(32), newer]))).toBe(401);
  });

  test('a token signed for another purpose is refused', async () => {
    const claims = { iss: PUBLIC_URL, aud: PUBLIC_URL, sub: 'user-a', exp: now() + 60 };
    expect(await auth.status(await auth.tokens.keys.sign(claims, 'at+jwt'))).toBe(200);
    expect(await auth.status(await new SigningKeys(auth.state.keys, 'identity').sign(claims, 'at+jwt'))).toBe(401);
  });

  test('a person is the same caller through the built-in sign-in as with a token of their provider', async () => {
    const own = await auth.tokens.issue({
      ...order,
      subject: 'user-a',
      audience: PUBLIC_URL,
      claims: { idp: issuer.url },
    });
    expect((await auth.caller(own)).key).toBe((await auth.caller(await issuer.token())).key);
  });
});
