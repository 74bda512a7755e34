import { fileURLToPath } from 'node:url';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { stopAll } from '../../support/cleanup.js';
import { startMockServer, textResult, tool } from '../../support/mock-server.js';
import { isRunning, startNotebook } from '../../support/notebooks.js';
import { documentOf, startRestService } from '../../support/rest-service.js';
import { connectLegacy } from '../../support/sdk-clients.js';
import { officialStdio } from '../../support/servers.js';
import { a, b, cluster, everywhere, onAll, put, startSetting } from './oauth-setting.js';
import { enter, linkIn, signIn, textOf, toolsOf } from './people.js';

const PROGRAM = fileURLToPath(new URL('../../fixtures/keyed.js', import.meta.url));
const KEY = '${personal:key}';
const personal = { key: { label: 'API key' } };
const stdio = (...flags) => ({
  command: process.execPath,
  args: [PROGRAM, ...flags],
  env: { KEY, SETTINGS: `{"key":"${KEY}"}` },
  personal,
});

let web;

beforeAll(async () => {
  const keyed = (answer) => (exchange) => {
    const key = exchange.headers.authorization?.slice('Bearer '.length);
    return key && !key.startsWith('bad') ? answer(key, exchange) : void exchange.response.writeHead(401).end();
  };
  web = await startMockServer({
    on: {
      'tools/list': keyed((key) => ({
        tools: [tool('whoami'), tool(`for_${key.at(-1)}`)],
        ttlMs: 600_000,
        cacheScope: 'public',
      })),
      whoami: keyed((key, { params }) =>
        params.arguments.fail
          ? { ...textResult(`Invalid API key ${key}`), isError: true }
          : textResult(JSON.stringify({ key })),
      ),
    },
  });
  const remote = {
    url: web.url,
    headers: { Authorization: `Bearer ${KEY}`, 'x-team': '$${personal:literal}' },
    personal,
  };
  const everything = { ...officialStdio('everything'), env: { KEY }, tools: { 'get-env': { name: 'env' } } };
  await startSetting({ mcpServers: { legacy: stdio(), modern: stdio('modern'), remote, everything } });
});
afterAll(stopAll);

const whoami = async (host) => JSON.parse(textOf(await host.call('whoami')));
const said = async (host, args) => textOf(await host.call('whoami', args));
const keysOf = async (person, name) => (await everywhere(person, name, whoami)).map(({ key }) => key);

describe.each(['legacy', 'modern', 'remote'])('at a %s server', (name) => {
  const [keyA, keyB, nextKey] = ['a', 'b', 'c'].map((end) => `secret-${name}-${end}`);

  test('a person who has entered nothing gets a link to the form, and no one else can use it', async () => {
    expect(await everywhere(a, name, toolsOf)).toEqual(onAll(['connect']));
    const reply = await (await a.host(name)).call('connect');
    expect(textOf(reply)).toContain('needs your own API key');
    expect((await b.visitor.go(linkIn(reply))).status).toBe(403);
    expect((await a.visitor.go(linkIn(reply))).text).toContain('API key</label>');
  });

  test('two people each reach it with their own key, on every replica', async () => {
    expect((await enter(a, name, { key: ` ${keyA}\n` })).text).toContain(`${name} is connected`);
    expect(await everywhere(a, name, toolsOf)).toEqual(onAll(['whoami', 'for_a']));
    expect(await everywhere(b, name, toolsOf)).toEqual(onAll(['connect']));
    await enter(b, name, { key: keyB });
    expect(await Promise.all([keysOf(a, name), keysOf(b, name)])).toEqual([onAll(keyA), onAll(keyB)]);
    expect(await everywhere(b, name, toolsOf)).toEqual(onAll(['whoami', 'for_b']));
    expect(new Set((await everywhere(a, name, whoami)).map(({ pid }) => pid)).size).toBe(1);
  });

  test("a new key is used at once, and ends that person's process only", async () => {
    const [mine, theirs] = [await whoami(await a.host(name)), await whoami(await b.host(name))];
    await enter(a, name, { key: nextKey });
    expect(await keysOf(a, name)).toEqual(onAll(nextKey));
    expect(await everywhere(a, name, toolsOf)).toEqual(onAll(['whoami', 'for_c']));
    await expect.poll(() => mine.pid !== undefined && isRunning(mine.pid)).toBe(false);
    expect(await whoami(await b.host(name))).toEqual(theirs);
  });

  test('an error that sounds like a refused key says where to replace it, and does not repeat it', async () => {
    const text = await said(await a.host(name), { fail: true });
    expect(text).toContain(`replace it at ${cluster.url}/connections/${name}`);
    expect(text).not.toContain(nextKey);
  });

  test('a refused key leads back to the form, and does not stop others', async () => {
    await enter(a, name, { key: `bad-secret-${name}` });
    const host = await a.host(name, cluster.replicas[0]);
    const replies = await Promise.all(Array.from({ length: 6 }, () => said(host)));
    for (const text of replies) expect(text).toMatch(/your API key\. Replace .*\/connections\//);
    expect(await keysOf(b, name)).toEqual(onAll(keyB));
  });

  test('removing the values ends the process', async () => {
    const { pid } = await whoami(await b.host(name));
    await b.disconnect(name);
    expect(await everywhere(b, name, said)).toEqual(onAll(expect.stringContaining('needs your own API key')));
    await expect.poll(() => pid !== undefined && isRunning(pid)).toBe(false);
  });
});

test('a value stays text inside a variable, and one that a header cannot carry is refused', async () => {
  const key = 'secret-","admin":"$& ${callerHome} $(id)';
  await enter(a, 'legacy', { key });
  expect(await whoami(await a.host('legacy'))).toMatchObject({ key, settings: { key } });
  for (const wrong of ['secret-x\r\nx-admin: 1', 'secret-é', 'secret-\u200bx', 'x'.repeat(5000), '']) {
    const page = await enter(b, 'remote', { key: wrong });
    expect([page.status, page.text.includes('secret-')]).toEqual([400, false]);
  }
});

test('personal values work beside another credential, and do not follow a server to a new address', async () => {
  const entry = { headers: { authorization: 'Bearer ${input:key}' }, auth: { type: 'identity', header: 'x-who' } };
  await put('added', { url: web.url, ...entry });
  await enter(a, 'added', { key: 'secret-added' });
  expect(await keysOf(a, 'added')).toEqual(onAll('secret-added'));
  expect(web.received('whoami').at(-1).headers['x-who']).toMatch(/ey/);
  await put('added', { url: `${web.origin}/other`, ...entry });
  expect(await everywhere(a, 'added', toolsOf)).toEqual(onAll(['connect']));
});

test('the official client and the official server work with a personal value and a renamed tool', async () => {
  const client = await connectLegacy(cluster.endpoint(), { token: a.token });
  const names = async () => (await client.listTools()).tools.map(({ name }) => name);
  expect(await names()).toContain('everything__connect');
  expect((await client.callTool({ name: 'everything__env' })).content[0].text).toContain('/connections/everything');
  await enter(a, 'everything', { key: 'secret-official' });
  await expect.poll(names).toContain('everything__env');
  expect(JSON.parse((await client.callTool({ name: 'everything__env' })).content[0].text).KEY).toBe('secret-official');
});

test('a session at a legacy HTTP server ends with the key that opened it', async () => {
  const notebook = await startNotebook();
  await put('notes', { url: notebook.url, headers: { 'x-key': KEY } });
  await enter(a, 'notes', { key: 'secret-first' });
  await everywhere(a, 'notes', toolsOf);
  const [first] = [...notebook.sessions.keys()].slice(-1);
  await enter(a, 'notes', { key: 'secret-second' });
  await everywhere(a, 'notes', toolsOf);
  await expect.poll(() => notebook.sessions.has(first)).toBe(false);
});

test('a REST service gets the key in its header, which is no argument, and its 401 leads to the form', async () => {
  const parameters = [{ name: 'X-Key', in: 'header', required: true, schema: { type: 'string' } }];
  const service = await startRestService(documentOf({ '/me': { get: { operationId: 'whoami', parameters } } }));
  service.answer = ({ headers }) =>
    headers['x-key'] === 'bad-rest' ? { status: 401 } : { body: { key: headers['x-key'] } };
  await put('rest', { url: `${service.url}/`, openapi: service.documentUrl, headers: { 'x-key': KEY } });
  await enter(a, 'rest', { key: 'good-rest' });
  await enter(b, 'rest', { key: 'bad-rest' });
  await (await a.host('rest')).call('whoami');
  expect(service.requests.at(-1).headers['x-key']).toBe('good-rest');
  expect(await said(await b.host('rest'))).toContain('refused your key');
  expect(service.documentRequests.filter(({ headers }) => headers['x-key'])).toEqual([]);
});

test('revoking a person deletes their values and ends their process', async () => {
  const c = await signIn(cluster, 'user-c');
  await enter(c, 'modern', { key: 'secret-of-c' });
  const { pid } = await whoami(await c.host('modern'));
  await cluster.admin('/api/revocations', { method: 'POST', body: { email: 'user-c@example.com' } });
  await expect.poll(() => isRunning(pid)).toBe(false);
  const removal = { email: 'user-c@example.com', server: 'modern', values: ['key'], reason: 'An admin revoked it.' };
  await expect
    .poll(() => cluster.replicas.flatMap(({ audit }) => audit))
    .toContainEqual(expect.objectContaining(removal));
});

test('no log, page or report holds a key, and no request a placeholder', async () => {
  const logs = JSON.stringify(cluster.replicas.map((replica) => replica.logs));
  expect(logs).toContain('starting with [hidden]');
  const pages = [
    await a.overview(),
    await a.visitor.go(`${cluster.url}/connections/legacy`),
    await cluster.admin('/api/servers'),
  ];
  expect([logs, ...pages.map(({ text }) => text)].filter((text) => text.includes('secret-'))).toEqual([]);
  expect(web.requests.filter(({ headers }) => headers.authorization?.includes('${'))).toEqual([]);
  expect(web.received('whoami')[0].headers['x-team']).toBe('${personal:literal}');
});
