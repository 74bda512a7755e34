import { decodeJwt } from 'jose';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { stopAll } from '../../support/cleanup.js';
import { startGateway } from '../../support/gateway.js';
import { send } from '../../support/http.js';
import { startMockServer } from '../../support/mock-server.js';
import { CALLBACK, OAuthHost } from '../../support/oauth-host.js';
import { freePort } from '../../support/ports.js';
import { startProvider } from '../../support/provider.js';
import { formOf, Visitor } from '../../support/visitor.js';

const SECRET = 'a+secret/with=odd%characters';

let gateway, host, unreachable;
beforeAll(async () => {
  const [{ url }, provider] = await Promise.all([startMockServer(), startProvider()]);
  unreachable = `https://127.0.0.1:${await freePort()}/client.json`;
  const auth = {
    login: { ...provider.login, allow: { everyone: true } },
    clients: { ci: { machine: true, secret: SECRET } },
    allowClients: { metadataUrls: [unreachable], redirectHosts: ['localhost'] },
  };
  gateway = await startGateway({ auth, mcpServers: { wiki: { url }, crm: { url } } });
  host = await OAuthHost.register(gateway);
});
afterAll(stopAll);

const metadata = async () => (await send(`${gateway.url}/.well-known/oauth-authorization-server`)).json;

test.for([' offline_access', 'offline_access  openid ', ''])(
  'a grant with no scopes has none in its reply, and refreshes with the scope %j',
  async (scope) => {
    const tokens = await host.signIn();
    expect((await host.refresh(tokens.refresh_token, { scope })).status).toBe(200);
    expect(tokens).not.toHaveProperty('scope');
  },
);

test('a host that reads no metadata registers, signs in and refreshes at the default paths', async () => {
  const { json } = await send(`${gateway.url}/register`, { body: { redirect_uris: [CALLBACK] } });
  const old = new OAuthHost(gateway, json.client_id);
  const visitor = new Visitor();
  const consent = await visitor.go(old.authorizationUrl().replace('/oauth/', '/'));
  const { leftFor } = await visitor.submit(await visitor.submit(consent, { decision: 'allow' }), { user: 'user-a' });
  const { refresh_token } = (await old.redeem(leftFor.searchParams.get('code'))).json;
  const fields = { client_id: old.id, grant_type: 'refresh_token', refresh_token };
  expect((await send(`${gateway.url}/token`, formOf(undefined, fields))).status).toBe(200);
});

test.for([[['wiki?via=x']], [['wiki', 'wiki']], [['wiki/', 'w%69ki#tools', 'wiki/?a=b']]])(
  'the resources %j are one endpoint',
  async ([paths]) => {
    const resources = new URLSearchParams(paths.map((path) => ['resource', gateway.endpoint(path)]));
    const visitor = new Visitor();
    const consent = await visitor.go(`${host.authorizationUrl()}&${resources}`);
    const { leftFor } = await visitor.submit(await visitor.submit(consent, { decision: 'allow' }), { user: 'user-a' });
    const code = leftFor.searchParams.get('code');
    const form = formOf(undefined, {
      client_id: host.id,
      grant_type: 'authorization_code',
      code,
      code_verifier: host.verifier,
    });
    const { json } = await send(`${gateway.url}/oauth/token`, { ...form, body: `${form.body}&${resources}` });
    expect(decodeJwt(json.access_token).aud).toBe(gateway.endpoint('wiki'));
  },
);

test('two different endpoints, or two different values of another parameter, are refused', async () => {
  const errorWith = async (more) =>
    (
      await new Visitor().go(`${host.authorizationUrl({ resource: gateway.endpoint('wiki') })}&${more}`)
    ).leftFor.searchParams.get('error');
  expect(await errorWith(`resource=${gateway.endpoint('crm')}`)).toBe('invalid_target');
  expect(await errorWith(`code_challenge=${'x'.repeat(43)}`)).toBe('invalid_request');
});

test('a client may send its Basic credentials encoded or not, and cannot name two clients', async () => {
  const ask = (secret, fields) =>
    send(
      `${gateway.url}/oauth/token`,
      formOf(
        undefined,
        { grant_type: 'client_credentials', ...fields },
        { authorization: `Basic ${btoa(`ci:${secret}`)}` },
      ),
    );
  for (const secret of [SECRET, encodeURIComponent(SECRET)]) expect((await ask(secret)).status).toBe(200);
  for (const refused of [await ask(''), await ask(SECRET, { client_id: host.id })]) {
    expect(refused).toMatchObject({ status: 401, json: { error: 'invalid_client' } });
  }
});

test("tokens carry the host's name", async () => {
  expect(decodeJwt((await host.signIn()).access_token).client_name).toBe('Test host');
});

test('where metadata documents cannot be fetched, the page, the log and `check` name the setting that makes hosts register', async () => {
  const setting = 'auth.clientMetadataDocuments';
  expect(await new OAuthHost(gateway, unreachable).authorize()).toMatchObject({
    status: 503,
    text: expect.stringContaining(setting),
  });
  await expect
    .poll(() => gateway.logs)
    .toContainEqual(expect.objectContaining({ client: unreachable, msg: expect.stringContaining(setting) }));
  expect((await gateway.cli('check')).stderr).toContain(setting);

  gateway.writeConfig({ auth: { clientMetadataDocuments: false } });
  await gateway.restart();
  expect(await metadata()).toMatchObject({
    client_id_metadata_document_supported: false,
    registration_endpoint: expect.any(String),
  });
});
