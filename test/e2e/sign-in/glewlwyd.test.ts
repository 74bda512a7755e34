import { decodeJwt } from 'jose';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { stopAll } from '../../support/cleanup.js';
import { startGateway } from '../../support/gateway.js';
import { hasGlewlwyd, startGlewlwyd } from '../../support/glewlwyd.js';
import { OAuthHost } from '../../support/oauth-host.js';

const SIGNED_OUT = { status: 400, json: { error: 'invalid_grant' } };

afterAll(stopAll);

describe.skipIf(!hasGlewlwyd)('with Glewlwyd as the login provider', () => {
  let glewlwyd, gateway, host;
  const configOf = (login) => ({ auth: { login: { ...glewlwyd.login, clientAuthentication: 'basic', ...login } } });
  const allow = { groups: ['staff'], domains: ['example.com'] };

  beforeAll(async () => {
    glewlwyd = await startGlewlwyd();
    gateway = await startGateway(configOf({ allow }));
    await glewlwyd.allowGateway(gateway);
    host = await OAuthHost.register(gateway);
  });

  async function signIn(user, groups) {
    await glewlwyd.addUser(user, { groups });
    const { leftFor, text } = await glewlwyd.authorize(host, user);
    expect(leftFor, text).toBeDefined();
    return (await host.redeem(leftFor.searchParams.get('code'))).json;
  }

  test('someone who loses one group keeps the other, and someone who loses all is signed out', async () => {
    const tokens = await signIn('leaver', ['staff', 'sre']);
    await glewlwyd.changeUser('leaver', { groups: ['staff'] });
    const { json } = await host.refresh(tokens.refresh_token);
    expect(decodeJwt(json.access_token).groups).toEqual(['staff']);
    await glewlwyd.changeUser('leaver', { groups: [] });
    expect(await host.refresh(json.refresh_token)).toMatchObject(SIGNED_OUT);
  });

  test('a revocation by e-mail shuts someone out, though their address is not verified', async () => {
    const tokens = await signIn('revoked', ['staff']);
    expect(await host.statusWith(tokens.access_token)).toBe(200);
    await gateway.admin('/api/revocations', { body: { email: 'revoked@example.com' } });
    expect(await host.statusWith(tokens.access_token)).toBe(401);
    expect(await host.refresh(tokens.refresh_token)).toMatchObject(SIGNED_OUT);
  });

  test("a changed client secret costs no grant, and a revoked refresh token ends the person's", async () => {
    const tokens = await signIn('stayer', ['staff']);
    await glewlwyd.changeClient({ password: 'another-secret' });
    expect((await host.refresh(tokens.refresh_token)).status).toBe(503);
    await expect.poll(() => JSON.stringify(gateway.logs)).toMatch(/unauthorized_client.*auth\.login\.clientId/);
    await glewlwyd.changeClient();
    const { json, status } = await host.refresh(tokens.refresh_token);
    expect(status).toBe(200);
    await glewlwyd.revokeTokens('stayer');
    expect(await host.refresh(json.refresh_token)).toMatchObject(SIGNED_OUT);
  });

  test('`portico check` finds the way in which the client must send its secret', async () => {
    gateway.writeConfig(configOf({ allow, clientAuthentication: undefined }));
    const { stderr } = await gateway.cli('check').catch((error) => error);
    expect(stderr).toMatch(/FAIL.*unauthorized_client\s+Set auth.login.clientAuthentication to basic/);
  });

  test('a refusal for an unverified address names `trustEmail`, which then admits it', async () => {
    await glewlwyd.addUser('newcomer');
    expect((await glewlwyd.authorize(host, 'newcomer')).text).toContain('auth.login.trustEmail');
    gateway.writeConfig(configOf({ allow, trustEmail: true }));
    await gateway.restart();
    expect(decodeJwt((await signIn('trusted')).access_token).email).toBe('trusted@example.com');
  });
});
