import { once } from 'node:events';
import { connect } from 'node:net';
import { pipeline } from 'node:stream';
import tls from 'node:tls';
import { protect, startServerIssuer } from '../../e2e/credentials/server-issuer.js';
import { makeCertificates } from '../../support/certificates.js';
import { stoppable } from '../../support/cleanup.js';
import { startCluster } from '../../support/cluster.js';
import { startMockServer, textResult, tool } from '../../support/mock-server.js';
import { freePort, LOOPBACK } from '../../support/ports.js';
import { startProvider } from '../../support/provider.js';

export const ONE_REPLICA = 'one replica, with a login provider';
export const TWO_REPLICAS = 'two replicas on Redis behind HTTPS, with one-time codes';

/** Each takes more of the config, and resolves with a running cluster. */
export const DEPLOYMENTS = {
  async [ONE_REPLICA]({ auth, ...config }) {
    const login = { ...(await startProvider()).login, allow: { everyone: true } };
    return startCluster({ ...config, auth: { ...auth, login } }, { embedded: true });
  },

  async [TWO_REPLICAS](config) {
    const { ca, server } = makeCertificates();
    const port = await freePort();
    const url = `https://${LOOPBACK}:${port}`;
    const cluster = await startCluster({ ...config, publicUrl: url });
    const terminator = tls.createServer(server, (socket) => {
      pipeline(socket, connect(new URL(cluster.balancer.url).port, LOOPBACK), socket, () => {});
    });
    await once(terminator.listen(port, LOOPBACK), 'listening');
    stoppable(() => terminator.close());
    return Object.assign(cluster, { url, caFile: ca.files.cert });
  },
};

/** `wiki` has a tool that needs approval, and `crm` needs each person's own account. */
export async function startServers() {
  const text = { type: 'object', properties: { text: { type: 'string' } } };
  const described = (name) => tool(name, { description: `The ${name} tool.`, inputSchema: text });
  const wiki = await startMockServer({
    tools: ['echo', 'remove'].map(described),
    on: { remove: () => textResult('Removed.') },
  });
  const crm = await startMockServer({
    tools: [described('whoami')],
    on: { whoami: ({ headers }) => textResult(headers['x-account']) },
  });
  const guard = await protect(crm.url, await startServerIssuer());
  const config = {
    mcpServers: { wiki: { url: wiki.url }, crm: { url: guard.url, auth: { type: 'oauth', allowPrivate: true } } },
    rules: [{ server: 'wiki', tool: 'remove', action: 'confirm' }, { action: 'allow' }],
  };
  return { wiki, config };
}
