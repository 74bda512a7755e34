import { afterAll, afterEach, beforeAll, describe, expect, test, vi } from 'vitest';
import { checkIssuer } from '../../src/auth/issuers/check-issuer.ts';
import { auth as authSchema } from '../../src/config/schema/auth.ts';
import { stopAll } from '../support/cleanup.js';
import { startIssuer } from '../support/issuer.js';
import { PUBLIC_URL, startAuth } from './start-auth.js';

let first;
let second;
let auth;

const entry = (issuer, more = {}) => ({ issuer: issuer.url, introspection: { ...issuer.client, ...more } });

beforeAll(async () => {
  first = await startIssuer({ audience: PUBLIC_URL });
  second = await startIssuer({ audience: PUBLIC_URL });
  auth = await startAuth({ issuers: [entry(first, { prefix: 'one_' }), entry(second, { prefix: 'two_' })] });
});
afterEach(() => {
  vi.useRealTimers();
  first.down = false;
  for (const issuer of [first, second]) issuer.introspected.length = 0;
});
afterAll(stopAll);

describe('opaque tokens', () => {
  test('are shown once, to their own issuer alone, and JWTs never', async () => {
    const token = second.opaque({ scope: 'mcp', token_type: 'Bearer' }, 'two_');
    const [caller] = await Promise.all([auth.caller(token), auth.caller(token), auth.caller(await first.token())]);
    expect(caller).toMatchObject({ issuer: second.url, subject: 'user-a', scopes: new Set(['mcp']) });
    expect(await auth.status('three_x')).toBe(401);
    expect([first.introspected, second.introspected]).toEqual([[], [token]]);
  });

  test('are asked about again after cacheFor, and are never believed past their expiry', async () => {
    const [long, short] = [first.opaque({}, 'one_'), first.opaque({ exp: Date.now() / 1000 + 30 }, 'one_')];
    await Promise.all([auth.caller(long), auth.caller(short)]);
    first.active.delete(long);
    vi.setSystemTime(Date.now() + 31_000);
    expect([await auth.status(long), await auth.status(short)]).toEqual([200, 401]);
    vi.setSystemTime(Date.now() + 30_000);
    expect(await auth.status(long)).toBe(401);
  });

  test.each([
    { aud: undefined },
    { aud: `${PUBLIC_URL}/mcp/crm` },
    { iss: 'https://other.test' },
    { token_type: 'refresh_token' },
    { token_type: 'DPoP' },
    { active: false },
  ])('are refused with %j', async (claims) => {
    expect(await auth.status(first.opaque(claims, 'one_'))).toBe(401);
  });

  test('get 503 while the issuer gives no answer, and work when it does', async () => {
    const token = first.opaque({}, 'one_');
    first.down = true;
    expect(await auth.status(token)).toBe(503);
    first.down = false;
    expect(await auth.status(token)).toBe(200);
    expect(await auth.status(first.opaque({ active: 'false' }, 'one_'))).toBe(503);
  });

  test("get 503 when the gateway's own client is refused", async () => {
    const misconfigured = await startAuth({ issuers: [entry(first, { clientSecret: 'wrong' })] });
    expect(await misconfigured.status(first.opaque())).toBe(503);
  });
});

describe('an address past its limit of failures', () => {
  const ADDRESS = '2001:db8::1';
  let limited;

  beforeAll(async () => {
    limited = await startAuth({ issuers: [entry(first)], failures: { max: 3, window: '1h' } });
    const statuses = [];
    for (let i = 0; i < 4; i++) statuses.push(await limited.status(`junk-${i}`, 'wiki', ADDRESS));
    expect(statuses).toEqual([401, 401, 401, 429]);
  });

  test('gets 429 for junk, as does the rest of its /64 and no one else', async () => {
    const fault = await limited.caller('junk', 'wiki', '2001:db8::2').catch((error) => error);
    expect(fault.status).toBe(429);
    expect(Number(fault.details.headers['retry-after'])).toBeGreaterThan(0);
    expect(await limited.status('junk', 'wiki', '2001:db8:0:1::1')).toBe(401);
  });

  test('is still served with tokens never seen before', async () => {
    first.rotate();
    for (const token of [await first.token(), first.opaque()]) {
      expect(await limited.status(token, 'wiki', ADDRESS)).toBe(200);
    }
  });

  test('still gets the 401 that makes a host sign in or refresh', async () => {
    expect(() => limited.authenticate(undefined, 'wiki', ADDRESS)).toThrow(expect.objectContaining({ status: 401 }));
    expect(await limited.status(await first.token({ exp: 1 }), 'wiki', ADDRESS)).toBe(401);
    const opaque = first.opaque();
    await limited.caller(opaque, 'wiki', ADDRESS);
    first.active.delete(opaque);
    vi.setSystemTime(Date.now() + 61_000);
    expect(await limited.status(opaque, 'wiki', ADDRESS)).toBe(401);
  });

  test('can have only so many tokens put to the issuer, one at a time', async () => {
    const flood = Array.from({ length: 200 }, (_, i) => limited.status(`flood-${i}`, 'wiki', ADDRESS));
    expect(await Promise.all([flood[0], ...flood.slice(128)])).toEqual(Array(73).fill(429));
    expect(first.introspected.length).toBeLessThan(10);
    expect(await limited.status(first.opaque(), 'wiki', '192.0.2.9')).toBe(200);
    first.down = true;
    await Promise.all(flood);
  });
});

describe('the config', () => {
  const problems = (...issuers) => authSchema.safeParse({ issuers }).error?.issues.map(({ path }) => path.join('.'));

  test("does not let one issuer be shown another's tokens", () => {
    expect(problems(entry(first), entry(second, { prefix: 'two_' }))).toEqual(['issuers.1.introspection']);
  });

  test('wants a required claim from an issuer that strangers share', () => {
    const personal = 'https://login.microsoftonline.com/9188040d-6c67-4c5b-b112-36a304b66dad/v2.0';
    for (const issuer of ['https://accounts.google.com', 'https://api.pulumi.com/oidc/', personal]) {
      expect(problems({ issuer })).toEqual(['issuers.0.require']);
    }
    expect(problems({ issuer: 'https://oidc.vercel.com/our-team' })).toBeUndefined();
    expect(problems({ issuer: 'https://accounts.google.com', require: { hd: 'example.com' } })).toBeUndefined();
    expect(problems({ issuer: 'https://login.microsoftonline.com/common/v2.0' })).toEqual(['issuers.0.issuer']);
    expect(problems({ issuer: first.url }, { issuer: first.url })).toEqual(['issuers.1.issuer']);
  });

  test('refuses plain HTTP beyond this machine, unless it is asked for', () => {
    const url = 'http://login.internal';
    const settings = {
      issuers: [{ issuer: 'https://login.example.com', jwksUri: url, introspection: { ...first.client, url } }],
      enterprise: [{ issuer: url }],
      login: { issuer: url, clientId: 'portico', allow: { everyone: true } },
    };
    expect(authSchema.safeParse(settings).error.issues.map(({ path }) => path.join('.'))).toEqual([
      'login.issuer',
      'issuers.0.jwksUri',
      'enterprise.0.issuer',
      'issuers.0.introspection.url',
    ]);
    expect(authSchema.safeParse({ ...settings, allowPlainHttp: true }).success).toBe(true);
    expect(problems({ issuer: 'http://[::1]:8000' }, { issuer: 'not a URL' })).toEqual(['issuers.1.issuer']);
  });

  test('is checked against the issuer, with advice', async () => {
    const check = (given) => checkIssuer(authSchema.parse({ issuers: [given] }).issuers[0], auth.outbound);
    expect(await check(entry(second))).toMatchObject([
      { ok: true, found: 'It publishes 1 signing key.' },
      { ok: true },
    ]);
    expect(await check(entry(second, { clientSecret: 'wrong' }))).toMatchObject([
      { ok: true },
      { ok: false, found: expect.stringContaining('401'), fix: expect.stringContaining('clientSecret') },
    ]);
    expect(await check({ issuer: `${second.url}/` })).toMatchObject([
      { ok: false, fix: expect.stringContaining('slash') },
    ]);
  });
});
