import { afterAll, beforeAll, expect, test, vi } from 'vitest';
import { revocationRequest } from '../../src/auth/revocations/revocation.ts';
import { stopAll } from '../support/cleanup.js';
import { startIssuer } from '../support/issuer.js';
import { PUBLIC_URL, startAuth } from './start-auth.js';

let issuer;
let auth;

beforeAll(async () => {
  issuer = await startIssuer({ audience: PUBLIC_URL });
  auth = await startAuth({ issuers: [{ issuer: issuer.url }] });
});
afterAll(stopAll);

test.each([
  [{ subject: 'user-b' }, { sub: 'user-b' }],
  [{ subject: 'pairwise' }, { sub: 'pairwise', tid: 't', oid: 'o' }],
  [{ email: 'B@example.com' }, { email: 'b@EXAMPLE.com', email_verified: true }],
  [{ email: 'b@example.com' }, { email: 'b@example.com' }],
  [{ email: 'b@example.com' }, { sub: 'b@example.com' }],
  [{ client: 'host-b' }, { client_id: 'host-b' }],
  [{ tokenId: 't-1' }, { jti: 't-1' }],
  [{ tokenId: 'grant-1' }, { sid: 'grant-1' }],
])('%j shuts out %j and no one else, until it is lifted', async (request, claims) => {
  const [cached, fresh] = [await issuer.token(claims), await issuer.token(claims)];
  expect(await auth.status(cached)).toBe(200);
  const id = await auth.revocations.add(request);
  const statuses = await Promise.all([cached, fresh, await issuer.token()].map((token) => auth.status(token)));
  expect(statuses).toEqual([401, 401, 200]);
  expect(auth.revocations.list()).toMatchObject([{ id, ...request }]);
  expect([await auth.revocations.lift(id), await auth.revocations.lift(id)]).toEqual([true, false]);
  expect(await auth.status(cached)).toBe(200);
});

test('an issuer narrows it', async () => {
  const token = await issuer.token({ sub: 'user-c' });
  await auth.revocations.add({ subject: 'user-c', issuer: PUBLIC_URL });
  expect(await auth.status(token)).toBe(200);
  await auth.revocations.add({ subject: 'user-c', issuer: issuer.url });
  expect(await auth.status(token)).toBe(401);
});

test('one with an expiry lapses, and does not shorten one without', async () => {
  const expiresAt = new Date(Date.now() + 60_000).toISOString();
  await auth.revocations.add({ subject: 'user-d' });
  for (const subject of ['user-d', 'user-e']) await auth.revocations.add({ subject, expiresAt });
  const shutOut = () => ['user-d', 'user-e'].map((subject) => auth.revocations.matches({ issuer: '', subject }));
  expect(shutOut()).toEqual([true, true]);
  vi.setSystemTime(expiresAt);
  expect(shutOut()).toEqual([true, false]);
  await expect(auth.revocations.add({ subject: 'user-e', expiresAt })).rejects.toThrow('already passed');
  vi.useRealTimers();
});

test('it is in force when listeners hear of it, and a failed clean-up can be repeated', async () => {
  const { revocations } = await startAuth();
  const heard = [];
  revocations.onRevoked(({ subject }) => heard.push(revocations.matches({ issuer: '', subject })));
  const cleanup = vi.fn().mockRejectedValueOnce(new Error('The store is away'));
  revocations.onAdded(cleanup);
  await expect(revocations.add({ subject: 'user-a' })).rejects.toThrow('away');
  expect(heard).toEqual([true]);
  await revocations.add({ subject: 'user-a' });
  expect(cleanup).toHaveBeenCalledTimes(2);
  expect(revocations.list()).toHaveLength(1);
});

test.each([{}, { issuer: 'a' }, { subject: 'a', client: 'b' }, { subject: '' }, { user: 'a' }])(
  '%j is no request',
  (body) => expect(revocationRequest.safeParse(body).success).toBe(false),
);
