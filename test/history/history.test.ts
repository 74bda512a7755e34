import { readFileSync, statSync } from 'node:fs';
import { sql } from 'kysely';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { history } from '../../src/config/schema/history.ts';
import { inspect } from '../../src/history/database/inspect.ts';
import { migrate } from '../../src/history/database/migrate.ts';
import { MIGRATIONS } from '../../src/history/database/migrations.ts';
import { openDatabase, sqliteFile } from '../../src/history/database/open.ts';
import { operationsOf } from '../../src/history/operations.ts';
import { callsQuery, usageQuery } from '../../src/history/query.ts';
import { Backlog } from '../../src/history/write/backlog.ts';
import { lineOf } from '../../src/history/write/batch.ts';
import { stopAll, stoppable, tempFolder } from '../support/cleanup.js';
import { hasPostgres, startPostgres } from '../support/postgres.js';

afterAll(stopAll);

const HOUR = 3_600_000;
const DAY = 24 * HOUR;
const TODAY = Date.now() - (Date.now() % DAY);
const iso = (time) => new Date(time).toISOString();
const date = (time) => iso(time).slice(0, 10);

const A = {
  key: 'a',
  subject: 'A-1',
  email: 'user-a@example.com',
  groups: ['staff', 'sre'],
  client: 'c1',
  host: 'Editor',
};
const B = { key: 'b', subject: 'B-2', email: 'user-b@example.com', groups: ['staff'], client: 'c2' };
const JOB = { key: 'job', subject: 'job', client: 'job' };

let ids = 0;
function call(time, caller, fields) {
  const usual = { server: 'wiki', method: 'tools/call', name: 'search', outcome: 'ok', durationMs: 2 };
  return [time, caller, { event: 'call', requestId: `r${++ids}`, ...usual, ...fields }];
}

function batchOf(records, backlog = new Backlog(Infinity)) {
  for (const [time, ...parts] of records) backlog.add(lineOf(time, ...parts.map((part) => JSON.stringify(part))));
  return backlog.peek();
}

function open(settings) {
  const operations = operationsOf(settings);
  stoppable(operations.close);
  const page = (query, scope = 'all') => operations.records('calls', scope, callsQuery.parse(query));
  const usage = async (query, scope = 'all') => (await operations.usage(scope, usageQuery.parse(query))).rows;
  return {
    ...operations,
    page,
    usage,
    add: (records) => operations.store(batchOf(records)),
    ids: async (query = {}, scope) => (await page(query, scope)).records.map(({ requestId }) => requestId),
    counts: async (query, scope) => (await usage(query, scope)).map(({ key, calls, errors }) => [key, calls, errors]),
    expireAll: async () => {
      while (await operations.expire());
    },
  };
}

async function connect(settings) {
  const database = await openDatabase(settings);
  stoppable(database.close);
  return database;
}

const inFolder = (given) => ({ ...history.parse({ ...given }), stateDir: tempFolder().path });

describe.each(['sqlite', ...(hasPostgres ? ['postgres'] : [])])('%s', (dialect) => {
  let postgres;
  let shared;
  const fresh = async (given) => inFolder({ url: await postgres?.createDatabase(), ...given });
  const [first, second] = [TODAY - 3 * DAY, TODAY - 2 * DAY];

  beforeAll(async () => {
    if (dialect === 'postgres') postgres = await startPostgres();
    shared = open(await fresh());
    await shared.add([
      call(first + HOUR, A, { requestId: 'one', masked: { emails: 2 } }),
      call(first + 9 * HOUR, B, { requestId: 'two', outcome: 'tool_error', durationMs: 4 }),
      [first + 10 * HOUR, { email: A.email }, { event: 'server.put', server: 'crm' }],
      call(second, A, {
        requestId: 'three',
        server: 'crm',
        name: 'find',
        outcome: 'rpc_error',
        cause: 'refused',
        rule: 'x',
      }),
      call(second + 5 * HOUR, JOB, { requestId: 'four', server: 'crm', name: 'find' }),
      call(
        second + 9 * HOUR,
        {},
        { requestId: 'five', server: undefined, method: undefined, name: undefined, outcome: 'http_error' },
      ),
    ]);
  });

  test('a record comes back whole', async () => {
    const { key, ...caller } = A;
    const [, , fields] = call(0, A, { requestId: 'one', masked: { emails: 2 } });
    expect(await shared.page({ requestId: 'one' })).toEqual({
      records: [{ level: 'info', time: iso(first + HOUR), type: 'audit', schema: 1, ...caller, ...fields }],
      next: null,
    });
    expect((await shared.records('events', 'all', { user: A.email })).records).toMatchObject([{ event: 'server.put' }]);
  });

  test.each([
    [{}, ['five', 'four', 'three', 'two', 'one']],
    [{ user: 'User-A@example.com' }, ['three', 'one']],
    [{ user: 'B-2' }, ['two']],
    [{ user: "x' or '1'='1" }, []],
    [{ group: 'staff' }, ['three', 'two', 'one']],
    [{ group: 'sre', server: 'wiki' }, ['one']],
    [{ client: 'job' }, ['four']],
    [{ client: 'Editor' }, ['three', 'one']],
    [{ name: 'find', outcome: 'ok' }, ['four']],
    [{ outcome: 'error', user: '' }, ['five', 'three', 'two']],
    [{ requestId: ' TWO' }, ['two']],
    [{ from: date(second) }, ['five', 'four', 'three']],
    [{ to: date(first) }, ['two', 'one']],
    [{ from: iso(first + 9 * HOUR), to: iso(second + 5 * HOUR) }, ['three', 'two']],
    [{ from: iso(first + 2 * HOUR), to: `${date(first)}T12:00 02:00` }, ['two']],
    [{ from: date(second), to: date(first) }, []],
  ])('calls and usage agree on the filter %j', async (filter, wanted) => {
    expect(await shared.ids(filter)).toEqual(wanted);
    for (const by of ['user', 'client', 'server', 'name', 'day', 'name,user']) {
      const rows = await shared.usage({ ...filter, by });
      expect(
        rows.reduce((sum, { calls }) => sum + calls, 0),
        by,
      ).toBe(wanted.length);
    }
  });

  test('usage counts calls, errors and time by any dimension', async () => {
    expect(await shared.counts({ by: 'user' })).toEqual([
      [A.email, 2, 1],
      [null, 1, 1],
      ['job', 1, 0],
      [B.email, 1, 1],
    ]);
    expect(await shared.counts({ by: 'group' })).toEqual([
      ['staff', 3, 2],
      [null, 2, 1],
      ['sre', 2, 1],
    ]);
    expect(await shared.counts({ by: 'day' })).toEqual([
      [date(first), 2, 1],
      [date(second), 3, 2],
    ]);
    expect(await shared.usage({ by: 'client', user: A.email })).toMatchObject([{ key: 'c1', host: 'Editor' }]);
    expect(await shared.usage({ by: 'name', server: 'wiki' })).toEqual([
      { key: 'search', name: 'search', calls: 2, errors: 1, toolErrors: 1, meanMs: 3 },
    ]);
    expect(await shared.usage({ by: 'name,user', server: 'wiki', sort: 'errors', limit: 1 })).toMatchObject([
      { name: 'search', user: B.email, errors: 1 },
    ]);
  });

  test('no filter reaches outside its scope', async () => {
    const [crm, own] = [{ servers: ['crm'] }, { callerKey: 'a' }];
    expect(await shared.ids({}, crm)).toEqual(['four', 'three']);
    expect(await shared.counts({ by: 'user' }, crm)).toEqual([
      ['job', 1, 0],
      [A.email, 1, 1],
    ]);
    expect(await shared.ids({}, own)).toEqual(['three', 'one']);
    expect((await shared.page({}, own)).records[0]).not.toHaveProperty('cause');
    for (const [filter, scope] of [
      [{ server: 'wiki' }, crm],
      [{ requestId: 'two' }, crm],
      [{ user: B.email }, crm],
      [{ user: B.email }, own],
      [{ requestId: 'two' }, own],
      [{}, { servers: [] }],
      [{}, { callerKey: '' }],
    ]) {
      expect(await shared.ids(filter, scope)).toEqual([]);
      expect(await shared.usage({ ...filter, from: iso(first + 1) }, scope)).toEqual([]);
    }
    expect((await shared.records('events', { servers: ['wiki'] }, {})).records).toEqual([]);
  });

  test("a caller's own view does not show that a hidden tool exists", async () => {
    const history = open(await fresh());
    const refusal = { outcome: 'rpc_error', errorCode: -32602, errorKind: 'invalid_params', requestId: 'r' };
    await history.add([
      call(TODAY, A, { ...refusal, server: 'vault', name: 'open', decision: 'hidden', rule: 'no-vault' }),
      call(TODAY, A, { ...refusal, server: undefined, name: 'vaulx__open' }),
    ]);
    const [absent, hidden] = (await history.page({}, { callerKey: 'a' })).records;
    expect(hidden).toEqual(absent);
  });

  test('pages give each record once, though many callers share a millisecond', async () => {
    const history = open(await fresh());
    const records = Array.from({ length: 350 }, (_, i) =>
      call(TODAY + (i >> 6), { ...A, client: `c${i % 60}`, groups: [`g${i % 2}`] }),
    );
    await history.add(records);
    for (const [filter, step] of [
      [{}, 1],
      [{ user: A.email }, 1],
      [{ group: 'g0' }, 2],
    ]) {
      const seen = [];
      let cursor;
      do {
        const page = await history.page({ ...filter, limit: 35, cursor });
        seen.unshift(...page.records.map(({ requestId }) => requestId).reverse());
        cursor = page.next;
      } while (cursor);
      expect(seen).toEqual(records.filter((_, i) => i % step === 0).map(([, , { requestId }]) => requestId));
    }
  });

  test('a batch that is sent again is stored and counted once', async () => {
    const history = open(await fresh());
    const batch = batchOf([call(TODAY, A), call(TODAY, A)]);
    await history.store(batch);
    await Promise.all([history.store(batch), history.store(batch), history.add([call(TODAY, A)])]);
    expect(await history.ids()).toHaveLength(3);
    expect(await history.counts({ by: 'name' })).toEqual([['search', 3, 0]]);
  });

  test('any name is stored, and found as it was written', async () => {
    const history = open(await fresh());
    const long = String.fromCharCode(...Array.from({ length: 513 }, (_, i) => 0x4e00 + ((i * 7919) % 20000)));
    const names = ['a\0b', '\ud800', '\udfff', 'tab\tand\nline', '007', '顧客', long];
    await history.add(names.map((name) => call(TODAY, { subject: name, groups: [name] }, { name, method: long })));
    for (const name of names) {
      const { records } = await history.page({ name, user: name, group: name });
      expect(records.map((record) => record.name)).toContain(name);
    }
  });

  test('names that callers make up do not fill the usage', async () => {
    const history = open(await fresh());
    await history.add(Array.from({ length: 10_050 }, (_, i) => call(TODAY, JOB, { name: `t${i}` })));
    const [[key, calls]] = await history.counts({ by: 'name', limit: 1 });
    expect([key, calls]).toEqual(['_OTHER', 51]);
  });

  test('calls expire after 30 days, and their usage after 13 months', async () => {
    const settings = await fresh();
    const history = open(settings);
    await history.add([call(TODAY - 400 * DAY, B)]);
    await history.add([call(TODAY - 31 * DAY + HOUR, JOB), call(TODAY - 29 * DAY, A, { requestId: 'kept' })]);
    await history.expireAll();
    expect(await history.ids()).toEqual(['kept']);
    expect(await history.counts({ by: 'user' })).toEqual([
      ['job', 1, 0],
      [A.email, 1, 0],
    ]);
    expect(await history.counts({ by: 'user', from: iso(TODAY - 31 * DAY + 1) })).toHaveLength(2);
    const people = await (await connect(settings)).transaction((db) =>
      db.selectFrom('portico_callers').select('person').execute(),
    );
    expect(people).not.toContainEqual({ person: B.email });
  });

  test('replicas of two versions share the schema, until one is too old for it', async () => {
    const settings = await fresh();
    expect(await inspect(settings)).toBe(0);
    const [older, database] = [open(settings), await connect(settings)];
    await older.add([call(TODAY, A)]);
    const addColumn = (db) => db.schema.alterTable('portico_records').addColumn('region', 'text').execute();
    const next = [...MIGRATIONS, { oldestVersion: MIGRATIONS.length, apply: addColumn }];
    await Promise.all([migrate(database, next), migrate(database, next)]);
    await older.add([call(TODAY, A)]);
    await open(settings).add([call(TODAY, A)]);
    expect(await older.ids()).toHaveLength(3);
    expect(await inspect(settings)).toBe(next.length);

    await migrate(database, [...next, { oldestVersion: next.length, apply: async () => {} }]);
    await expect(older.add([call(TODAY, A)])).rejects.toThrow('Upgrade Portico');
    await expect(older.ids()).rejects.toThrow('Upgrade Portico');
  });

  test('a database in format 1 opens whole', async () => {
    const settings = await fresh({ keepCalls: '36500d', keepUsage: '36500d' });
    const sample = (name) => readFileSync(new URL(`format-1/${name}`, import.meta.url), 'utf8');
    await (await connect(settings)).transaction(async (db) => {
      for (const statement of sample(`${dialect}.sql`).trim().split(/;\n/)) await sql.raw(statement).execute(db);
    });
    const history = open(settings);
    await history.expireAll();
    const { calls, events, usage } = JSON.parse(sample('contents.json'));
    expect((await history.page({})).records).toEqual(calls);
    expect((await history.records('events', 'all', {})).records).toEqual(events);
    for (const [by, rows] of Object.entries(usage)) expect(await history.usage({ by })).toEqual(rows);
    await history.add([call(TODAY, { subject: 'new' })]);
    expect(await history.ids({ user: 'new' })).toHaveLength(1);
  });

  if (dialect === 'postgres')
    test('replicas that start and write at once lose nothing', async () => {
      const settings = await fresh();
      const records = () =>
        Array.from({ length: 200 }, (_, i) =>
          call(TODAY, { subject: `u${Math.floor(Math.random() * 50)}` }, { name: `t${i % 7}` }),
        );
      const replicas = [open(settings), open(settings), open(settings)];
      await Promise.all(
        replicas.map(async (replica) => {
          for (let i = 0; i < 5; i++) await replica.add(records());
        }),
      );
      expect(await replicas[0].counts({ by: 'server' })).toEqual([['wiki', 3000, 0]]);
    });

  if (dialect === 'sqlite')
    test('the file stays under its cap by dropping the oldest calls, not usage', async () => {
      const settings = inFolder({ maxSize: '1MiB' });
      const history = open(settings);
      for (let i = 0; i < 10; i++)
        await history.add(
          Array.from({ length: 1000 }, (_, n) => call(TODAY + i * 1000 + n, A, { requestId: `${i}.${n}` })),
        );
      expect(await history.ids({ limit: 1 })).toEqual(['9.999']);
      expect(await history.ids({ requestId: '0.0' })).toEqual([]);
      expect(await history.counts({ by: 'name' })).toEqual([['search', 10_000, 0]]);
      await history.close();
      expect(statSync(sqliteFile(settings.stateDir)).size).toBeLessThan(2 ** 20);
    });
});
