import { readFileSync } from 'node:fs';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { stopAll } from '../../support/cleanup.js';
import { send } from '../../support/http.js';
import { startMockServer, tool } from '../../support/mock-server.js';
import { startTeam } from './team.js';

/**
 * Who may use each route besides admins. `owner` owns the server in the path, `any-owner` owns any server, and `user`
 * is anyone who has signed in. A new route fails the first test until it has a line here.
 */
const DECISIONS = {
  'GET /api/me': 'user',
  'DELETE /api/me/session': 'user',
  'GET /api/me/calls': 'user',
  'POST /api/me/calls': 'user',
  'GET /api/me/endpoints': 'user',
  'GET /api/me/tools': 'user',
  'GET /api/me/skills': 'user',
  'GET /api/me/tool': 'user',
  'GET /api/me/accounts': 'user',
  'DELETE /api/me/accounts/{server}': 'user',
  'GET /api/me/hosts': 'user',
  'DELETE /api/me/hosts/{id}': 'user',
  'GET /api/me/approvals': 'user',
  'GET /api/gateway': 'auditor any-owner',
  'GET /api/troubles': 'auditor any-owner',
  'GET /api/traffic': 'auditor any-owner',
  'GET /api/calls': 'auditor any-owner',
  'GET /api/events': 'auditor any-owner',
  'GET /api/usage': 'auditor any-owner',
  'GET /api/servers': 'auditor any-owner',
  'GET /api/servers/{server}': 'auditor owner',
  'PUT /api/servers/{server}': 'owner',
  'PATCH /api/servers/{server}': 'owner',
  'DELETE /api/servers/{server}': '',
  'DELETE /api/servers/{server}/changes': 'owner',
  'POST /api/servers/{server}/test': 'owner',
  'GET /api/servers/{server}/review': 'auditor owner',
  'POST /api/servers/{server}/approve': 'owner',
  'POST /api/preview': 'auditor',
  'POST /api/explain': 'auditor',
  'GET /api/revocations': 'auditor',
  'POST /api/revocations': '',
  'DELETE /api/revocations/{id}': '',
  'GET /api/keys': 'auditor',
  'POST /api/keys': '',
  'DELETE /api/keys/{id}': '',
};

/** Lint keeps this file current with the routes that a real gateway registers. */
const { paths } = JSON.parse(readFileSync(new URL('../../../openapi/portico.json', import.meta.url), 'utf8'));
const ROUTES = Object.entries(paths)
  .filter(([path]) => path.startsWith('/api/'))
  .flatMap(([path, methods]) => Object.keys(methods).map((method) => `${method.toUpperCase()} ${path}`));

afterAll(stopAll);

test('every route of the API has a decision about who may use it', () => {
  expect(ROUTES.toSorted()).toEqual(Object.keys(DECISIONS).toSorted());
});

describe('on the public port', () => {
  let cluster, senders, people;

  beforeAll(async () => {
    const { url } = await startMockServer({ tools: [tool('echo')] });
    const team = await startTeam({
      mcpServers: {
        orders: { url, owners: { groups: ['orders-team'] } },
        wiki: { url, owners: { groups: ['wiki-team'] } },
      },
      groups: { sales: { servers: ['orders'] }, everything: { servers: ['orders', 'wiki'] } },
    });
    ({ cluster } = team);
    const groups = {
      admin: 'platform',
      auditor: 'security',
      owner: 'orders-team',
      otherOwner: 'wiki-team',
      user: 'staff',
    };
    people = {};
    for (const [role, group] of Object.entries(groups)) people[role] = await team.signIn(group);

    const bearing = (token) => (method, path) =>
      send(`${cluster.url}/api${path}`, {
        method,
        headers: { origin: cluster.url, authorization: token && `Bearer ${token}` },
      });
    const hostToken = (
      await cluster.replicas[0].cli('token', '--user', 'platform', '--group', 'platform')
    ).stdout.trim();
    const { key } = (await people.admin('POST', '/keys', { name: 'job', groups: ['platform'] })).json;
    senders = {
      adminFromAnotherSite: (method, path) =>
        people.admin(method, path, undefined, { origin: 'https://other.example' }),
      ...people,
      stranger: bearing(undefined),
      hostToken: bearing(hostToken),
      key: bearing(key),
      adminToken: bearing(cluster.replicas[0].config.admin.token),
    };
    for (const name of ['orders', 'wiki']) await (await cluster.host(name)).call('echo');
    await people.admin('PATCH', '/servers/orders', { exclude: ['wipe'] });
  });

  test.each(ROUTES)('%s is refused to all but those whom it is for', async (route) => {
    const [method, template] = route.split(' ');
    const path = template.slice('/api'.length).replace('{server}', 'orders').replace(/{\w+}/g, 'absent');
    const allows = (...roles) =>
      [...roles, 'user'].some((role) => DECISIONS[route]?.split(' ').includes(role)) ? 'let in' : 403;
    const outcomes = {};
    for (const [who, request] of Object.entries(senders)) {
      const { status } = await request(method, path);
      outcomes[who] = [401, 403].includes(status) || status >= 500 ? status : 'let in';
    }
    if (path === '/me/session') {
      for (const { browser } of Object.values(people)) await browser.go(`${cluster.url}/console`);
    }
    expect(outcomes).toEqual({
      admin: 'let in',
      auditor: allows('auditor'),
      owner: allows('owner', 'any-owner'),
      otherOwner: allows('any-owner'),
      user: allows(),
      stranger: 401,
      hostToken: 401,
      key: 401,
      adminToken: 401,
      adminFromAnotherSite: 403,
    });
  });

  test('no read tells an owner of another server', async () => {
    await expect.poll(async () => (await people.admin('GET', '/calls')).text).toMatch(/orders/);
    await expect.poll(async () => (await people.admin('GET', '/traffic')).json.all.total.calls).toBe(2);
    // What is under /me/ follows the rules, which here let everyone use every server.
    const reads = ROUTES.filter((route) => /^GET \/api\/(?!me\/)[^{]+$/.test(route))
      .map((route) => route.slice('GET /api'.length))
      .concat('/me/calls');
    for (const path of [...reads, '/usage?by=server', '/calls?server=orders', '/calls?format=csv', '/servers/orders']) {
      expect((await people.otherOwner('GET', path)).text, path).not.toMatch(/orders|sales/);
    }
    expect((await people.otherOwner('GET', '/traffic')).json.all.total.calls).toBe(1);
    const [existing, absent] = await Promise.all(
      ['orders', 'absent'].map((name) => people.otherOwner('GET', `/servers/${name}`)),
    );
    expect([existing.status, existing.text]).toEqual([absent.status, absent.text]);
  });

  test('people are told their roles, their servers and the routes that they may use', async () => {
    const me = async (who) => (await people[who]('GET', '/me')).json;
    expect(await me('owner')).toMatchObject({
      person: { email: 'orders-team@example.com', groups: ['orders-team'] },
      roles: ['owner', 'user'],
      owns: ['orders'],
      routes: expect.arrayContaining(['PATCH /servers/:server']),
    });
    expect((await me('auditor')).routes).not.toContain('PATCH /servers/:server');
    expect((await cluster.admin('/api/me')).json).toMatchObject({ roles: ['admin'], owns: [] });
  });
});
