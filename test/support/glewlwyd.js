import { execFileSync, spawn, spawnSync } from 'node:child_process';
import { generateKeyPairSync } from 'node:crypto';
import { once } from 'node:events';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { atExit, stoppable, tempFolder } from './cleanup.js';
import { send } from './http.js';
import { freePort, LOOPBACK } from './ports.js';
import { until } from './until.js';
import { Visitor } from './visitor.js';

const SCHEMA = '/usr/share/dbconfig-common/data/glewlwyd/install/sqlite3';
const MODULES = '/usr/lib/glewlwyd';
const CLIENT = { clientId: 'portico', clientSecret: 'the-secret-of-the-gateway-at-glewlwyd' };
/** The password that Glewlwyd's schema gives its administrator. Everyone here has it. */
const PASSWORD = 'password';
const SCOPES = ['openid', 'email', 'profile'];

/** For `describe.skipIf(!hasGlewlwyd)`. */
export const hasGlewlwyd = ['glewlwyd', 'sqlite3'].every((program) => !spawnSync(program, ['--version']).error);

if (!hasGlewlwyd) {
  const advice = 'On Debian: apt install glewlwyd sqlite3.';
  if (process.env.CI === 'true') throw new Error(`CI must run the tests that need Glewlwyd. ${advice}`);
  console.warn(`Skipping the tests that need Glewlwyd. ${advice}`);
}

/**
 * A private copy of Glewlwyd, an OpenID provider that Debian packages. It sends no `email_verified`, no ID token on
 * refresh and no claim for an empty list. Its one client is registered for `client_secret_basic` alone.
 */
export async function startGlewlwyd() {
  const origin = await startProcess();
  const issuer = `${origin}/api/oidc`;
  const api = async (visitor, method, path, body) => {
    const reply = await visitor.request(`${origin}/api/${path}`, { method, body });
    if (reply.status !== 200) throw new Error(`Glewlwyd answered ${reply.status} to ${method} ${path}: ${reply.text}`);
    return reply.json;
  };
  const administrator = new Visitor();
  const admin = (...request) => api(administrator, ...request);
  await admin('POST', 'auth/', { username: 'admin', password: PASSWORD });

  const users = await admin('GET', 'mod/user/database');
  users.parameters['data-format'].groups = { multiple: true, read: true, write: true };
  await admin('PUT', 'mod/user/database', users);
  await admin('PUT', 'mod/user/database/reset');
  for (const name of SCOPES.slice(1)) await admin('POST', 'scope/', { name, password_required: false });
  await admin('POST', 'mod/plugin/', { module: 'oidc', name: 'oidc', parameters: pluginParameters(issuer) });
  const client = {
    client_id: CLIENT.clientId,
    password: CLIENT.clientSecret,
    confidential: true,
    enabled: true,
    scope: [],
    authorization_type: ['code', 'refresh_token'],
    token_endpoint_auth_method: ['client_secret_basic'],
    redirect_uri: [],
  };
  await admin('POST', 'client/', client);
  const userOf = (username, fields) => ({
    username,
    email: `${username}@example.com`,
    scope: [...SCOPES, 'g_profile'],
    enabled: true,
    ...fields,
  });

  return {
    /** An `auth.login` entry, but for `allow`. */
    login: { issuer, ...CLIENT },
    addUser: (name, fields) => admin('POST', 'user/', userOf(name, { password: PASSWORD, ...fields })),
    changeUser: (name, fields) => admin('PUT', `user/${name}`, userOf(name, fields)),
    changeClient: (fields) => admin('PUT', `client/${client.client_id}`, { ...client, ...fields }),
    async revokeTokens(username) {
      const visitor = new Visitor();
      await api(visitor, 'POST', 'auth/', { username, password: PASSWORD });
      for (const { token_hash: hash } of await api(visitor, 'GET', 'oidc/token')) {
        await api(visitor, 'DELETE', `oidc/token/${encodeURIComponent(hash)}`);
      }
    },
    allowGateway({ url }) {
      client.redirect_uri.push(`${url}/oauth/callback`);
      return this.changeClient();
    },

    /** Takes `username` through a host's request, doing what Glewlwyd's login page does. Resolves with the last reply. */
    async authorize(host, username) {
      const visitor = new Visitor();
      await api(visitor, 'POST', 'auth/', { username, password: PASSWORD });
      await api(visitor, 'PUT', `auth/grant/${client.client_id}`, { scope: SCOPES.join(' ') });
      const loginPage = await visitor.submit(await visitor.go(host.authorizationUrl()), { decision: 'allow' });
      return visitor.go(`${new URL(loginPage.url).searchParams.get('callback_url')}&g_continue`);
    },
  };
}

async function startProcess() {
  const [folder, port] = [tempFolder().path, await freePort()];
  const [database, config] = [join(folder, 'glewlwyd.db'), join(folder, 'glewlwyd.conf')];
  const origin = `http://${LOOPBACK}:${port}`;
  execFileSync('sqlite3', [database], { input: `PRAGMA synchronous = OFF;\n${readFileSync(SCHEMA)}` });
  const settings = {
    port,
    bind_address: LOOPBACK,
    external_url: origin,
    login_url: 'login.html',
    api_prefix: 'api',
    log_mode: 'console',
    log_level: 'ERROR',
    cookie_secure: 0,
    user_module_path: `${MODULES}/user`,
    client_module_path: `${MODULES}/client`,
    user_auth_scheme_module_path: `${MODULES}/scheme`,
    plugin_module_path: `${MODULES}/plugin`,
    hash_algorithm: 'SHA512',
  };
  const lines = Object.entries(settings).map(([name, value]) => `${name} = ${JSON.stringify(value)}`);
  writeFileSync(config, [...lines, `database = { type = "sqlite3"; path = "${database}"; }`, ''].join('\n'));

  const child = spawn('glewlwyd', ['--config-file', config], { stdio: 'ignore' });
  atExit(() => child.kill('SIGKILL'));
  stoppable(async () => child.kill('SIGKILL') && once(child, 'exit'));
  await until(() => send(`${origin}/config`).catch(() => false));
  return origin;
}

function pluginParameters(iss) {
  const { privateKey: key, publicKey: cert } = generateKeyPairSync('rsa', {
    modulusLength: 2048,
    privateKeyEncoding: { type: 'pkcs8', format: 'pem' },
    publicKeyEncoding: { type: 'spki', format: 'pem' },
  });
  return {
    iss,
    key,
    cert,
    'jwt-type': 'rsa',
    'jwt-key-size': '256',
    'jwks-show': true,
    'access-token-duration': 3600,
    'refresh-token-duration': 86_400,
    'code-duration': 600,
    'refresh-token-rolling': true,
    'allow-non-oidc': false,
    'auth-type-code-enabled': true,
    'auth-type-refresh-enabled': true,
    'auth-type-token-enabled': false,
    'auth-type-id-token-enabled': true,
    'auth-type-none-enabled': false,
    'auth-type-password-enabled': false,
    'auth-type-client-enabled': false,
    'pkce-allowed': true,
    'subject-type': 'public',
    'name-claim': 'mandatory',
    'email-claim': 'mandatory',
    claims: [{ name: 'groups', 'user-property': 'groups', type: 'string', mandatory: true }],
  };
}
