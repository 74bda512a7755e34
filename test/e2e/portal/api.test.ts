import { afterAll, beforeAll, expect, test } from 'vitest';
import { stopAll } from '../../support/cleanup.js';
import { send } from '../../support/http.js';
import { LegacyHost } from '../../support/legacy-host.js';
import { startMockServer, textResult, tool } from '../../support/mock-server.js';
import { OAuthHost } from '../../support/oauth-host.js';
import { freePort } from '../../support/ports.js';
import { until } from '../../support/until.js';
import { startSetting } from './setting.js';

let cluster, signIn, orders, crmIssuer, staff, admin;

beforeAll(async () => {
  const tools = ['contact', 'limited', 'scoped', 'reserved'].map((name) => tool(name, { description: 'Ask a@b.com' }));
  const extra = await startMockServer({ tools, on: { contact: () => textResult('user-c@example.com') } });
  const setting = await startSetting({
    admin: {},
    auth: { grants: [{ scopes: ['write'] }, { scopes: ['root'], groups: ['platform'] }] },
    mcpServers: {
      extra: { url: extra.url, title: '顧客' },
      browsed: { url: extra.url },
      down: { url: `http://127.0.0.1:${await freePort()}/mcp` },
    },
    rules: [
      { server: 'browsed', tool: '*', when: "client == 'portico-portal' && size(args) >= 0", action: 'deny' },
      { server: 'extra', tool: 'scoped', scopes: ['write'], action: 'allow' },
      { server: 'extra', tool: 'reserved', scopes: ['root'], action: 'allow' },
      { server: 'extra', resource: 'file:///secret', action: 'deny' },
    ],
    limits: [{ server: 'extra', tool: 'limited', max: 1, window: '1d' }],
    guards: [{ server: 'extra', method: ['tools/list', 'tools/call'], mask: ['emails'] }],
  });
  ({ cluster, signIn, orders, crmIssuer } = setting);
  [staff, admin] = [await setting.signIn('staff'), await setting.signIn('platform')];
});
afterAll(stopAll);

const get = async (who, path) => (await who('GET', `/me/${path}`)).json;
const run = async (who, server, name, args) => (await who('POST', '/me/calls', { server, name, arguments: args })).json;
const recordOf = (id) => until(async () => (await get(staff, `calls?requestId=${id}`)).calls[0]);

test('a person is shown the tools that their host is, and no server or group that is hidden from them', async () => {
  const { endpoints } = await get(staff, 'endpoints');
  expect(endpoints.map(({ name }) => name).toSorted()).toEqual([
    '',
    'browsed',
    'crm',
    'down',
    'extra',
    'handbook',
    'orders',
    'sales',
    'tracker',
    'wiki',
  ]);
  expect(endpoints.find(({ name }) => name === 'extra').title).toBe('顧客');
  expect(endpoints.find(({ kind }) => kind === 'group').servers).toEqual(['orders', 'crm']);

  const { access_token: token } = await (await OAuthHost.register(cluster)).signIn({ user: 'staff' });
  const { result } = await (await cluster.host('orders', { token })).request('tools/list');
  const namesIn = ({ tools }) => tools.map(({ name }) => name);
  expect(namesIn(await get(staff, 'tools?endpoint=orders'))).toEqual(namesIn(result));
  expect(JSON.stringify(await get(staff, 'tools'))).not.toMatch(/payroll|wipe/);
  expect(JSON.stringify(await get(staff, 'tools?endpoint=extra'))).toContain('Ask [masked:emails]');
  expect(await get(staff, 'tools?search=wipe')).toMatchObject({ total: 0, unavailable: ['down'] });
  expect(await get(admin, 'tools?search=wipe')).toMatchObject({ total: 2 });
});

test('what is hidden gets the same answers as what is absent', async () => {
  for (const [hidden, absent] of [
    ['tools?endpoint=payroll', 'tools?endpoint=absent'],
    ['tools?endpoint=finance', 'tools?endpoint=absent'],
    ['tool?server=payroll&name=wipe', 'tool?server=absent&name=wipe'],
    ['tool?server=orders&name=wipe', 'tool?server=orders&name=absent'],
  ]) {
    const [one, other] = await Promise.all([hidden, absent].map((path) => staff('GET', `/me/${path}`)));
    expect([one.status, one.text]).toEqual([404, other.text]);
  }
  const [hidden, absent] = [await run(staff, 'orders', 'wipe'), await run(staff, 'orders', 'wipf')];
  expect(hidden.response.replace('wipe', 'wipf')).toBe(absent.response);
  expect(orders.received('wipe')).toEqual([]);
  expect(Object.keys(await recordOf(hidden.requestId))).toEqual(Object.keys(await recordOf(absent.requestId)));
});

test("a legacy host's read of a hidden resource leaves no trace of it in the person's calls", async () => {
  const { access_token: token } = await (await OAuthHost.register(cluster)).signIn({ user: 'staff' });
  const host = new LegacyHost(cluster.endpoint('extra'), { token });
  await host.initialize();
  const { headers } = await host.request('resources/read', { uri: 'file:///secret' });
  const record = await recordOf(headers['x-request-id']);
  expect(record.errorCode).toBe(-32002);
  expect(Object.keys(record).filter((key) => ['decision', 'errorKind', 'name'].includes(key))).toEqual([]);
});

test('a search takes parts of words, puts names before descriptions, and has pages', async () => {
  const names = async (query) => (await get(staff, `tools?${query}`)).tools.map(({ name }) => name);
  expect(await names('search=CANC+ord')).toEqual(['cancel_order']);
  expect(await names('endpoint=orders&search=customer+new')).toEqual(['create_order']);
  expect(await names('endpoint=orders&offset=1&limit=2')).toEqual(['create_order', 'cancel_order']);
  expect(await names('endpoint=extra&search=con')).toEqual(['contact']);
});

test('a tried call keeps its numbers, and is audited with the portal as its host', async () => {
  const reply = await run(staff, 'orders', 'create_order', '{"quantity":9007199254740993}');
  expect(reply).toMatchObject({ outcome: 'ok', content: [{ text: '{"quantity":9007199254740993}' }] });
  expect(await until(() => cluster.audit.find(({ requestId }) => requestId === reply.requestId))).toMatchObject({
    email: 'staff@example.com',
    client: 'portico-portal',
    host: 'Portico portal',
    server: 'orders',
    name: 'create_order',
    decision: 'allow',
  });
});

test.each(['[]', '{', '{"a":1,"a":2}'])('the arguments %s are refused', async (text) => {
  expect((await staff('POST', '/me/calls', { server: 'wiki', name: 'search', arguments: text })).status).toBe(400);
});

test('rules, limits and guards apply to a tried call, and its record says why it was refused', async () => {
  const denied = await run(staff, 'orders', 'find_orders', '{"everything":true}');
  expect(denied.outcome).toBe('failed');
  expect(await recordOf(denied.requestId)).toMatchObject({ name: 'find_orders', decision: 'deny' });
  expect(await recordOf(denied.requestId)).not.toHaveProperty('rule');

  expect((await run(staff, 'extra', 'limited')).outcome).toBe('ok');
  expect(await recordOf((await run(staff, 'extra', 'limited')).requestId)).toMatchObject({ decision: 'limited' });
  expect((await run(staff, 'extra', 'contact')).content[0].text).toBe('[masked:emails]');
});

test('a tried call gets the scopes that the person may be granted, and no others', async () => {
  expect((await run(staff, 'extra', 'scoped')).outcome).toBe('ok');
  expect((await run(staff, 'extra', 'reserved')).outcome).toBe('failed');
  expect((await run(admin, 'extra', 'reserved')).outcome).toBe('ok');
});

test("each person sees their own account's tools, and never another's", async () => {
  for (const [account, who] of Object.entries({ staff, admin })) {
    crmIssuer.account = account;
    const { outcome, link } = await run(who, 'crm', 'whoami');
    expect(outcome).toBe('needs_account');
    await who.browser.submit(await who.browser.go(link), { link: new URL(link).searchParams.get('link') });
  }
  expect((await get(staff, 'tools?endpoint=crm')).tools[0].description).toBe('For staff');
  expect((await get(admin, 'tools?endpoint=crm')).tools[0].description).toBe('For admin');
});

test('a call that lacked an account says so among the calls', async () => {
  expect(await recordOf((await run(staff, 'tracker', 'whoami')).requestId)).toMatchObject({
    errorKind: 'not_connected',
  });
});

test("a rule can stop the portal's calls and leave its lists", async () => {
  expect((await get(staff, 'tools?endpoint=browsed')).total).toBe(4);
  expect(await recordOf((await run(staff, 'browsed', 'contact')).requestId)).toMatchObject({ decision: 'deny' });
});

test('a revocation ends a tried call that is still running', async () => {
  const leaver = await signIn('user-b');
  orders.on.find_orders = () => {};
  const reply = run(leaver, 'orders', 'find_orders');
  await until(() => orders.received('find_orders').length > 0);
  await cluster.admin('/api/revocations', { method: 'POST', body: { email: 'user-b@example.com' } });
  expect(await reply).toMatchObject({ outcome: 'failed', content: [{ text: 'Your access was revoked.' }] });
  expect((await leaver('GET', '/me/tools')).status).toBe(401);
});

test("no one can sign out another's host", async () => {
  await (await OAuthHost.register(cluster)).signIn({ user: 'platform' });
  const [{ id }] = (await get(admin, 'hosts')).hosts;
  expect((await staff('DELETE', `/me/hosts/${id}`)).status).toBe(404);
  expect((await get(admin, 'hosts')).hosts).toHaveLength(1);
});

test("a browser that opens an endpoint's URL is sent to the portal, and a host is not", async () => {
  const open = (path, accept) => send(`${cluster.url}${path}`, { method: 'GET', headers: { accept } });
  expect((await open('/mcp', 'text/html,*/*;q=0.8')).headers.location).toBe(`${cluster.url}/#/connect`);
  expect((await open('/sse/absent', 'text/html')).headers.location).toBe(`${cluster.url}/#/connect?endpoint=absent`);
  for (const accept of ['*/*', 'text/event-stream', 'text/html, text/event-stream']) {
    expect((await open('/mcp', accept)).status).toBe(401);
  }
});
