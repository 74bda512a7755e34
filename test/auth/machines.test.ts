import { afterAll, beforeAll, expect, test } from 'vitest';
import { stopAll } from '../support/cleanup.js';
import { startIssuer } from '../support/issuer.js';
import { startAuth } from './start-auth.js';

let workloads, mixed, auth;
beforeAll(async () => {
  [workloads, mixed] = await Promise.all([1, 2].map(() => startIssuer({ audience: 'portico' })));
  const issuers = [{ issuer: workloads.url, machine: true }, { issuer: mixed.url }];
  auth = await startAuth({ issuers: issuers.map((entry) => ({ ...entry, audience: ['portico'] })) });
});
afterAll(stopAll);

const bare = { client_id: undefined };

test('every caller of an issuer with `machine` is a machine, and needs no scope or client', async () => {
  expect(await auth.caller(await workloads.token({ ...bare, sub: 'job-7' }))).toMatchObject({ machine: true });
  expect(await auth.status(await workloads.token({ ...bare, nonce: 'of-a-sign-in' }))).toBe(401);
});

test.for([
  { ...bare, sub: 'system:serviceaccount:ci:deployer', 'kubernetes.io': { namespace: 'ci' } },
  { ...bare, sub: 'spiffe://example.com/deployer' },
  { ...bare, sub: 'repo:acme/app:ref:refs/heads/main', workflow_ref: 'acme/app/ci.yml' },
  { ...bare, sub: '1234', email: 'deployer@acme.iam.gserviceaccount.com' },
  { sub: 'job-7', gty: 'client-credentials' },
  { sub: 'job-7', grant_type: 'client_credentials' },
])('a token with %j shows by itself that no person holds it', async (claims) => {
  expect(await auth.caller(await mixed.token(claims))).toMatchObject({ machine: true });
});

test("a person's token is still a person's, and their ID token is still refused", async () => {
  expect(await auth.caller(await mixed.token({ gty: 'password' }))).toMatchObject({ machine: false });
  expect(await auth.status(await mixed.token(bare))).toBe(401);
});
