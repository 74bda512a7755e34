import { expect } from 'vitest';
import { startCluster } from '../../support/cluster.js';
import { startMockServer, textResult, tool } from '../../support/mock-server.js';
import { startProvider } from '../../support/provider.js';
import { hasRedis } from '../../support/redis.js';
import { signIn, textOf } from './people.js';
import { protect, startServerIssuer } from './server-issuer.js';

const LONG = { ttlMs: 600_000, cacheScope: 'public' };

export let mock, cluster, a, b;
let added = 0;

/** Two replicas, two people who are signed in (`a` and `b`), and a server that says whose account is calling. */
export async function startSetting({ moreRules = [], mcpServers = {} } = {}) {
  mock = await startMockServer({
    on: {
      whoami: ({ headers }) => textResult(headers['x-account']),
      'tools/list': () => ({ tools: [tool('whoami')], ...LONG }),
      'resources/read': ({ params, headers }) => ({ contents: [{ ...params, text: headers['x-account'] }], ...LONG }),
    },
  });
  const provider = await startProvider();
  provider.people['user-a'] = { groups: ['sales'] };
  const login = { ...provider.login, allow: { everyone: true } };
  const rules = [
    ...moreRules,
    { server: 'ruled', tool: 'whoami', action: 'allow' },
    { server: 'ruled', action: 'deny' },
    { server: 'hidden', when: "claims.email != 'user-a@example.com'", action: 'deny' },
    { server: 'of-sales', when: "!('sales' in claims.groups)", action: 'deny' },
    { action: 'allow' },
  ];
  cluster = await startCluster({ auth: { login, signInLimit: 100_000 }, rules, mcpServers }, { embedded: !hasRedis });
  [a, b] = [await signIn(cluster, 'user-a'), await signIn(cluster, 'user-b')];
}

export async function put(name, entry) {
  const { status, text } = await cluster.admin(`/api/servers/${name}`, { method: 'PUT', body: entry });
  expect(status, text).toBeLessThan(300);
  for (const replica of cluster.replicas) {
    await expect
      .poll(async () => (await replica.admin(`/api/servers/${name}`)).json.entry?.url[0])
      .toBe([entry.url].flat()[0]);
  }
}

/** A new server with an issuer of its own, to which no one is connected. */
export async function add({ name = `crm-${++added}`, auth, backend = mock.url, metadata, ...entry } = {}) {
  const issuer = await startServerIssuer(metadata);
  const guard = await protect(backend, issuer);
  await put(name, { url: guard.url, auth: { type: 'oauth', allowPrivate: true, ...auth }, ...entry });
  return { name, issuer, guard, host: await a.host(name) };
}

export async function connected({ issuer, ...options } = {}) {
  const server = await add(options);
  Object.assign(server.issuer, issuer);
  expect((await a.connect(server.name)).text).toContain(`${server.name} is connected`);
  return server;
}

export const everywhere = (person, name, ask) =>
  Promise.all(cluster.replicas.map(async (replica) => ask(await person.host(name, replica))));
export const onAll = (value) => cluster.replicas.map(() => value);
export const whoami = (host) => host.call('whoami').then(textOf);
