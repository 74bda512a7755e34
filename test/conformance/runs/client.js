import http from 'node:http';
import { json } from 'node:stream/consumers';
import { fileURLToPath } from 'node:url';
import { signIn } from '../../e2e/credentials/people.js';
import { startGateway } from '../../support/gateway.js';
import { listen } from '../../support/ports.js';
import { startProvider } from '../../support/provider.js';
import { requirements, runSuite } from '../suite.js';

export const title = 'The gateway as an OAuth client';

const PROGRAM = fileURLToPath(new URL('../client-order.js', import.meta.url));
const REVISIONS = ['2026-07-28', '2025-11-25'];
const EXTENSIONS = ['auth/client-credentials-basic', 'auth/client-credentials-jwt'];
/** More than the suite allows a client, so that it is the gateway that has to stop. */
const MAX_CALLS = 6;

function authFor(scenario, { client_id: clientId, client_secret: clientSecret, private_key_pem: privateKey }) {
  const type = EXTENSIONS.includes(scenario) ? 'clientCredentials' : 'oauth';
  const clientMetadataUrl =
    scenario === 'auth/basic-cimd' ? 'https://conformance-test.local/client-metadata.json' : undefined;
  return { type, clientId, clientSecret, privateKey, clientMetadataUrl, allowPrivate: true };
}

/** Adds the scenario's server, and plays a person who calls its tool and follows each link that comes back. */
async function play(gateway, person, { scenario, url, context }) {
  const name = `server-${new URL(url).port}`;
  const added = await gateway.admin(`/api/servers/${name}`, {
    method: 'PUT',
    body: { url, auth: authFor(scenario, context) },
  });
  if (added.status >= 300) throw new Error(added.text);
  const host = await person.host(name);
  for (let calls = 0; calls < MAX_CALLS; calls++) {
    const { result } = await host.call('test-tool', {}, { capabilities: { elicitation: { url: {} } } });
    const link = result?.inputRequests?.connect.params.url;
    if (!link || (await person.follow(link)).status !== 200) return;
  }
}

export async function run() {
  const login = { ...(await startProvider()).login, allow: { everyone: true } };
  const gateway = await startGateway({ auth: { login, signInLimit: 100_000 } });
  const person = await signIn(gateway, 'user-a');
  const results = new Map();
  const required = [];

  for (const revision of REVISIONS) {
    const scenarios = [...requirements(revision).client.filter((name) => name.startsWith('auth/')), ...EXTENSIONS];
    const { origin } = await listen(
      http.createServer(async (request, response) => {
        const order = await json(request);
        if (scenarios.includes(order.scenario)) await play(gateway, person, order).catch(console.error);
        response.end();
      }),
    );
    const args = [
      'client',
      '--command',
      `${process.execPath} ${PROGRAM} ${origin}`,
      '--requirements',
      revision,
      '--timeout',
      '120000',
    ];
    for (const [name, checks] of await runSuite(args)) results.set(`${name} (${revision})`, checks);
    required.push(...scenarios.map((name) => `${name} (${revision})`));
  }
  return { results, required };
}
