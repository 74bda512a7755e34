// What the gateway of the samples talks to. Stored state names addresses, so the ports are fixed, below `freePort`'s.
import { createServer } from 'node:http';
import { text } from 'node:stream/consumers';
import { startMockServer, textResult, tool } from '../../support/mock-server.js';
import { listen } from '../../support/ports.js';

const PORTS = { gateway: 14_801, server: 14_802, issuer: 14_803 };
const ISSUER = `http://127.0.0.1:${PORTS.issuer}`;
const SERVER = `http://127.0.0.1:${PORTS.server}/mcp`;
/** Long enough for the samples' tokens never to expire. */
const CENTURY = '36500d';

export const REGISTERED = { url: SERVER, headers: { authorization: 'Key of the CRM' }, pin: true };

export const configWith = (redis) => ({
  listen: { port: PORTS.gateway },
  auth: { lifetimes: { accessToken: CENTURY, grant: CENTURY } },
  mcpServers: { drive: { url: SERVER, auth: { type: 'oauth', issuer: ISSUER } } },
  ...(redis && { redis: redis.url, secret: 'the secret of the upgrade samples, which is public' }),
});

/** A server that says which credential it was sent, and an issuer that needs no memory to refresh a token. */
export async function startPeers() {
  const answers = {
    '/.well-known/oauth-authorization-server': () => ({
      issuer: ISSUER,
      authorization_endpoint: `${ISSUER}/authorize`,
      token_endpoint: `${ISSUER}/token`,
      registration_endpoint: `${ISSUER}/register`,
      code_challenge_methods_supported: ['S256'],
    }),
    '/register': (body) => ({ ...JSON.parse(body), client_id: 'gateway' }),
    '/token': (body) => {
      const { code, refresh_token: account = code } = Object.fromEntries(new URLSearchParams(body));
      return { access_token: `of-${account}`, refresh_token: account, token_type: 'Bearer', expires_in: 60 };
    },
  };
  const issuer = createServer(async (request, response) => {
    const { pathname, searchParams } = new URL(request.url, ISSUER);
    const location = `${searchParams.get('redirect_uri')}?code=account-a&state=${searchParams.get('state')}`;
    if (pathname === '/authorize') return response.writeHead(303, { location }).end();
    const answer = answers[pathname]?.(await text(request));
    const status = answer ? (pathname === '/register' ? 201 : 200) : 404;
    response.writeHead(status, { 'content-type': 'application/json' }).end(JSON.stringify(answer));
  });
  await listen(issuer, PORTS.issuer);
  const whoami = ({ headers }) => textResult(headers.authorization ?? 'no one');
  return startMockServer({ port: PORTS.server, tools: [tool('whoami')], on: { whoami } });
}
