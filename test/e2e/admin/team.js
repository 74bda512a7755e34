import { startCluster } from '../../support/cluster.js';
import { startProvider } from '../../support/provider.js';
import { Visitor } from '../../support/visitor.js';

/** A gateway with `admin.access`, whose people sign in at a real provider. Each name below is also their group. */
export async function startTeam(config, options = { embedded: true }) {
  const provider = await startProvider();
  for (const name of ['platform', 'security', 'orders-team', 'wiki-team', 'staff']) {
    provider.people[name] = { groups: [name] };
  }
  const settings = {
    admin: { access: { admins: { groups: ['platform'] }, auditors: { groups: ['security'] } } },
    ...config,
    auth: { login: { ...provider.login, allow: { everyone: true } }, ...config.auth },
  };
  const cluster = await startCluster(settings, options);

  /** Resolves with a function that sends API requests as a page in that person's browser would. */
  async function signIn(user) {
    const browser = new Visitor();
    await browser.submit(await browser.go(`${cluster.url}/oauth/login?next=/console`), { user });
    const request = (method, path, body, headers) =>
      browser.request(`${cluster.url}/api${path}`, { method, body, headers: { origin: cluster.url, ...headers } });
    return Object.assign(request, { browser });
  }
  return { cluster, provider, settings, signIn };
}
