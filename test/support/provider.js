import { generateKeyPairSync } from 'node:crypto';
import http from 'node:http';
import { text } from 'node:stream/consumers';
import Provider from 'oidc-provider';
import { listen } from './ports.js';

const CLIENT = { clientId: 'portico', clientSecret: 'the-secret-of-the-gateway-at-its-provider' };
const CLAIMS = 'email email_verified name preferred_username groups roles department oid tid hd _claim_names hasgroups';
const FORM =
  '<title>Provider</title><form method="post"><input name="user" aria-label="User"><button>Sign in</button></form>';
const { privateKey } = generateKeyPairSync('rsa', { modulusLength: 2048 });

/**
 * A real OpenID provider, on `localhost` so that browsers see another site than the gateway's. Anyone signs in by
 * typing a name: `user-a` has the verified address user-a@example.com, and `people` adds to or overrides that.
 * It rotates refresh tokens, and ends a grant whose token is used twice. With `thin`, ID tokens name only the subject.
 */
export async function startProvider({ thin = true } = {}) {
  const server = http.createServer();
  const listening = await listen(server);
  const url = `http://localhost:${listening.port}`;
  const provider = {
    ...listening,
    url,
    /** An `auth.login` entry, but for `allow`. */
    login: { issuer: url, ...CLIENT },
    people: {},
    disabled: new Set(),
    down: false,
    /** Whether sign-ins get a refresh token. */
    offline: true,
    accessSeconds: 3600,
    /** May change the body of a token response. */
    tamper: undefined,
    /** Given a request's path, may return `[status, body]` to answer it with. */
    intercept: undefined,
    /** The URL of each request, and the body of each successful token response. */
    requests: [],
    issued: [],
  };

  const oidc = new Provider(url, {
    clients: [
      {
        client_id: CLIENT.clientId,
        client_secret: CLIENT.clientSecret,
        application_type: 'native',
        redirect_uris: ['http://127.0.0.1/oauth/callback'],
        grant_types: ['authorization_code', 'refresh_token'],
      },
    ],
    jwks: { keys: [privateKey.export({ format: 'jwk' })] },
    claims: { openid: ['sub'], email: [], profile: CLAIMS.split(' ') },
    conformIdTokenClaims: thin,
    features: { devInteractions: { enabled: false } },
    ttl: {
      AccessToken: () => provider.accessSeconds,
      IdToken: 600,
      RefreshToken: 600,
      Interaction: 600,
      Session: 600,
      Grant: 600,
    },
    issueRefreshToken: () => provider.offline,
    rotateRefreshToken: true,
    expiresWithSession: () => false,
    findAccount(_ctx, sub) {
      const claims = () => ({ sub, email: `${sub}@example.com`, email_verified: true, ...provider.people[sub] });
      return provider.disabled.has(sub) ? undefined : { accountId: sub, claims };
    },
  });
  oidc.on('grant.success', ({ body }) => {
    provider.tamper?.(body);
    provider.issued.push(body);
  });

  async function interact(request, response) {
    const { params, session } = await oidc.interactionDetails(request, response);
    const accountId = session?.accountId ?? new URLSearchParams(await text(request)).get('user');
    if (!accountId) return response.writeHead(200, { 'content-type': 'text/html' }).end(FORM);
    if (provider.disabled.has(accountId))
      return oidc.interactionFinished(request, response, { error: 'access_denied' });
    const grant = new oidc.Grant({ accountId, clientId: params.client_id });
    grant.addOIDCScope(params.scope);
    const result = { login: { accountId }, consent: { grantId: await grant.save() } };
    return oidc.interactionFinished(request, response, result);
  }

  server.on('request', (request, response) => {
    provider.requests.push(new URL(request.url, url));
    const [status, body] = provider.intercept?.(request.url) ?? [];
    if (provider.down) response.writeHead(503).end();
    else if (status) response.writeHead(status, { 'content-type': 'application/json' }).end(JSON.stringify(body));
    else if (request.url.startsWith('/interaction/')) interact(request, response);
    else oidc.callback()(request, response);
  });
  return provider;
}
