import { existsSync, mkdirSync, readFileSync, realpathSync, statSync, utimesSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { stopAll, tempFolder } from '../support/cleanup.js';
import { startGateway } from '../support/gateway.js';
import { keeper } from '../support/keeper.js';
import { said } from '../support/notebooks.js';

const [HOME, chosen, stateDir] = [1, 2, 3].map(() => realpathSync(tempFolder().path));
const browsers = join(HOME, process.platform === 'darwin' ? 'Library/Caches' : '.cache', 'ms-playwright');
let gateway;
const as = async (user, server, tool, args, on = gateway) =>
  said(await (await on.host(server, { user })).call(tool, args));

beforeAll(async () => {
  for (const name of ['chromium-1200', 'mcp-chrome-profile']) mkdirSync(join(browsers, name), { recursive: true });
  const mcpServers = {
    plain: keeper(),
    named: keeper('--file=${callerHome}/named'),
    modern: keeper('modern'),
    'modern-named': keeper('modern', '--file=${callerHome}/named'),
    listing: keeper('modern', 'resources'),
    shared: { ...keeper(), shared: true },
    housed: { ...keeper(), env: { HOME: chosen } },
  };
  gateway = await startGateway({ mcpServers, stateDir }, { env: { HOME } });
});
afterAll(stopAll);

test.each(['plain', 'named', 'modern', 'modern-named'])(
  "what the %s server saves for one caller is not another's",
  async (server) => {
    await as('user-a', server, 'save', { value: 'cookie' });
    expect([await as('user-b', server, 'load'), await as('user-a', server, 'load')]).toEqual([null, 'cookie']);
  },
);

test("a modern server's lists and their changes are those of the caller's own process", async () => {
  const [a, b] = await Promise.all(['user-a', 'user-b'].map((user) => gateway.host('listing', { user })));
  const listed = async (host) => (await host.request('resources/list')).result.resources.map(({ name }) => name);
  await a.call('save', { value: 'first' });
  const stream = await a.listen({ resourcesListChanged: true });
  expect([await listed(a), await listed(b)]).toEqual([['first'], []]);

  const before = stream.messages.length;
  await a.call('save', { value: 'second' });
  await expect.poll(() => stream.messages.length).toBeGreaterThan(before);
  expect([await listed(a), await listed(b)]).toEqual([['second'], []]);
});

test("what a caller's own process calls public is not served to another caller", async () => {
  const read = async (user) =>
    (await (await gateway.host('listing', { user })).request('resources/read', { uri: 'kept://value' })).result;
  await as('user-f', 'listing', 'save', { value: 'cookie' });
  expect((await read('user-f')).contents[0].text).toBe('cookie');
  expect((await read('user-g')).contents[0].text).toBe('');
});

test('callers who only listen do not keep their processes from making room for others', async () => {
  const small = await startGateway({ mcpServers: { s: keeper('modern', 'resources') }, bounds: { processes: 3 } });
  for (const user of ['user-a', 'user-b', 'user-c', 'user-d']) {
    expect(await as(user, 's', 'remember', { value: user }, small)).toBe(user);
    await (await small.host('s', { user })).listen({ resourcesListChanged: true });
  }
});

test("the folders are closed to other users, and the gateway's packages are still found", async () => {
  const [a, b] = [await as('user-a', 'plain', 'where'), await as('user-b', 'plain', 'where')];
  expect(a.temp).not.toBe(b.temp);
  expect([a.home, a.temp].map((folder) => statSync(folder).mode & 0o777)).toEqual([0o700, 0o700]);
  expect(a.env).toMatchObject({ npm_config_cache: join(HOME, '.npm'), UV_CACHE_DIR: join(HOME, '.cache/uv') });
  expect(dirname(a.env.PLAYWRIGHT_MCP_OUTPUT_DIR)).toBe(a.home);
  const linked = (name) => existsSync(join(a.env.PLAYWRIGHT_BROWSERS_PATH, name));
  expect([linked('chromium-1200'), linked('mcp-chrome-profile')]).toEqual([true, false]);
});

test('a shared server, one that sets HOME, and the only user of a gateway without auth keep their home', async () => {
  expect((await as('user-a', 'shared', 'where')).home).toBe(HOME);
  expect((await as('user-a', 'housed', 'where')).home).toBe(chosen);
  expect((await as('admin', 'plain', 'where')).home).toBe(HOME);
});

test('with auth, a user named admin is a caller like any other', async () => {
  const auth = { issuers: [{ issuer: 'http://127.0.0.1:1' }] };
  const guarded = await startGateway({ mcpServers: { plain: keeper() }, auth }, { env: { HOME } });
  expect((await as('admin', 'plain', 'where', {}, guarded)).home).not.toBe(HOME);
});

test.each(['SIGTERM', 'SIGKILL'])('after %s a home is kept, and a temporary folder is not', async (signal) => {
  await as('user-c', 'plain', 'save', { value: signal });
  const { home, temp } = await as('user-c', 'plain', 'where');
  await gateway.kill(signal);
  await expect.poll(() => existsSync(temp)).toBe(false);
  expect(readFileSync(join(home, 'kept'), 'utf8')).toBe(signal);
  await gateway.start();
  expect(await as('user-c', 'plain', 'load')).toBe(signal);
});

test('a home that was not used for a year is removed, and the log says so', async () => {
  const [old, recent] = [await as('user-d', 'plain', 'where'), await as('user-e', 'plain', 'where')];
  await gateway.restart();
  utimesSync(dirname(old.home), new Date(0), new Date(0));
  await as('user-a', 'named', 'load');
  await expect.poll(() => gateway.logs).toContainEqual(expect.objectContaining({ folder: dirname(old.home) }));
  expect([existsSync(old.home), existsSync(recent.home)]).toEqual([false, true]);
});
