import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { stopAll } from '../support/cleanup.js';
import { startGateway } from '../support/gateway.js';
import { startIssuer } from '../support/issuer.js';
import { startMockServer, textResult, tool } from '../support/mock-server.js';
import { freePort, LOOPBACK } from '../support/ports.js';
import { hasPostgres, queryPostgres, startPostgres } from '../support/postgres.js';
import { until } from '../support/until.js';

const EMAIL = 'user-a@example.com';
const idOf = (reply) => reply.headers['x-request-id'];
let issuer, mock, postgres;

beforeAll(async () => {
  issuer = await startIssuer({ audience: 'api://portico' });
  const on = { refuses: () => ({ ...textResult('No such page.'), isError: true }) };
  mock = await startMockServer({ on, tools: [tool('echo'), tool('refuses')] });
  if (hasPostgres) postgres = await startPostgres();
});
afterAll(stopAll);

async function start(history) {
  const gateway = await startGateway({
    history,
    auth: { issuers: [{ issuer: issuer.url, audience: ['api://portico'] }] },
    mcpServers: { wiki: { url: mock.url } },
    limits: [],
  });
  const token = await issuer.token({ email: EMAIL, email_verified: true, groups: ['staff'] });
  return { gateway, host: await gateway.host('wiki', { token }) };
}

describe.each(['SQLite', ...(hasPostgres ? ['PostgreSQL'] : [])])('on %s', (database) => {
  let gateway, host;
  const get = async (path) => (await gateway.admin(`/api/${path}`)).json;

  beforeAll(async () => {
    ({ gateway, host } = await start(database === 'SQLite' ? undefined : await postgres.createDatabase()));
  });

  test('a call is in the history as it is on stdout, and counts in the usage', async () => {
    const id = idOf(await host.call('refuses'));
    const line = await until(() => gateway.audit.find(({ requestId }) => requestId === id));
    expect(line).toMatchObject({ email: EMAIL, groups: ['staff'], outcome: 'tool_error' });
    await expect.poll(() => get(`calls?requestId=${id}`)).toEqual({ calls: [line], next: null });
    expect((await get('usage?by=group&name=refuses')).rows).toMatchObject([{ key: 'staff', calls: 1, errors: 1 }]);
  });

  test('a change is in the history', async () => {
    await gateway.admin('/api/servers/crm', { method: 'PUT', body: { url: mock.url } });
    await expect.poll(async () => (await get('events?event=server.put')).events).toMatchObject([{ server: 'crm' }]);
  });

  test('names stay text in CSV', async () => {
    for (const name of ['=1+1', '@SUM(A1)', '-2', 'a;=b', 'say "hi", twice']) await host.call(name);
    for (const path of ['calls?', 'usage?by=name&']) {
      const csv = () => gateway.admin(`/api/${path}format=csv`);
      await expect.poll(async () => (await csv()).text).toContain('"say ""hi"", twice"');
      const { text, headers } = await csv();
      expect(headers['content-type']).toBe('text/csv; charset=utf-8');
      for (const cell of ["'=1+1,", "'@SUM(A1),", "'-2,", '"a;=b",']) expect(text).toContain(cell);
    }
    await host.request('no/such-method');
    await expect.poll(async () => (await gateway.admin('/api/calls?format=csv')).text).toContain(',-32601,');
  });

  test('a bad filter is refused by name', async () => {
    for (const [path, name] of [
      ['calls?from=yesterday', 'from'],
      ['calls?usr=a', 'usr'],
      ['calls?cursor=x', 'cursor'],
      ['usage?by=tool', 'by'],
    ]) {
      const { status, json } = await gateway.admin(`/api/${path}`);
      expect([status, json.error]).toEqual([400, expect.stringContaining(name)]);
    }
  });

  test('the last calls before a stop are kept, and "portico calls" reads them without the gateway', async () => {
    const id = idOf(await host.call('\u001b[2Jlast'));
    await gateway.kill('SIGTERM');
    const { stdout } = await gateway.cli('calls', '--user', EMAIL, '--limit', '1');
    expect(stdout).toMatch(new RegExp(`${EMAIL} +wiki +\\[2Jlast .* ${id}`));
    expect((await gateway.cli('check')).stderr).toMatch(new RegExp(`^ok +history: ${database} .* version 1`, 'm'));
  });
});

test('with no database, calls go on, and what does not fit the buffer is counted', async () => {
  const url = `postgres://portico:hunter2@${LOOPBACK}:${await freePort()}/portico`;
  const { gateway, host } = await start({ url, buffer: '4KiB' });
  for (let i = 0; i < 20; i++) expect((await host.call('echo')).result).toBeDefined();
  await expect.poll(() => gateway.metric('portico_history_up')).toBe(0);
  const [dropped, waiting] = await Promise.all(
    ['dropped_total', 'waiting'].map((name) => gateway.metric(`portico_history_${name}`)),
  );
  expect([dropped > 0, waiting > 0, dropped + waiting]).toEqual([true, true, 20]);
  for (const format of ['json', 'csv']) expect((await gateway.admin(`/api/calls?format=${format}`)).status).toBe(503);
  const { stderr } = await gateway.cli('check').catch((error) => error);
  expect(stderr).toMatch(/^FAIL +history: .*ECONNREFUSED/m);
  expect(stderr + JSON.stringify(gateway.logs)).not.toContain('hunter2');
});

test.runIf(hasPostgres)('a long export has every call once, and a table that is locked delays no call', async () => {
  const url = await postgres.createDatabase();
  const { gateway, host } = await start(url);
  await expect.poll(async () => (await gateway.admin('/api/calls')).status).toBe(200);
  const lock = queryPostgres(url, 'begin; lock table portico_records; select pg_sleep(60)').catch(() => {});
  const ids = [];
  for (let i = 0; i < 21; i++)
    ids.push(...(await Promise.all(Array.from({ length: 50 }, () => host.call('echo')))).map(idOf));
  await postgres.query("select pg_cancel_backend(pid) from pg_stat_activity where wait_event = 'PgSleep'");
  await lock;
  const exported = async () =>
    (await gateway.admin('/api/calls?format=csv')).text
      .trim()
      .split('\r\n')
      .map((line) => line.split(',')[1]);
  await expect.poll(async () => (await exported()).sort()).toEqual([...ids.sort(), 'requestId']);
});

test('when it is off, the API says how to turn it on', async () => {
  const { status, json } = await (await start(false)).gateway.admin('/api/calls');
  expect([status, json.error]).toEqual([404, expect.stringContaining('Set "history"')]);
});
