import { sql } from 'kysely';
import { migrate } from '../dist/history/database/migrate.js';
import { openDatabase } from '../dist/history/database/open.js';
import { DAY_MS, dayOf, USAGE_TABLES } from '../dist/history/database/tables.js';

const PEOPLE = 1000;
const DAYS = 30;
/** A statement has to finish inside PostgreSQL's timeout, on a busy machine too. */
const STEP = 10_000;

/**
 * Fills a history, inside the database, with a month of calls by 1,000 people in 20 teams, each with two hosts. There
 * are 30 servers of 10 tools, of which each person uses 40, and 3% of calls fail.
 */
export async function fillHistory(settings, calls) {
  const database = await openDatabase(settings);
  await migrate(database);
  const run = (text) => database.transaction((db) => sql.raw(text).execute(db));
  const series = (from, to) =>
    `with recursive series(n) as (select cast(${from} as bigint) union all select n + 1 from series where n + 1 < ${to})`;
  const hex = (value, digits) =>
    settings.url ? `lpad(to_hex(${value}), ${digits}, '0')` : `printf('%0${digits}x', ${value})`;
  const now = Date.now();
  const span = DAYS * DAY_MS - 3_600_000;

  await run(`insert into portico_callers (id, digest, key, subject, person, client, host, day, fields)
    ${series(0, 2 * PEOPLE)} select 1000000 + n, 'd' || n, 'k' || (n / 2), 'user-' || (n / 2), 'user-' || (n / 2) || '@example.com',
    'client-' || (n % 2), 'Host ' || (n % 2), ${dayOf(now)}, '{"email":"user-' || (n / 2) || '@example.com"}' from series`);
  await run(`insert into portico_caller_groups (caller, name)
    select id, 'staff' from portico_callers union all select id, 'team-' || (id / 2 % 20) from portico_callers`);

  for (let from = 0; from < calls; from += STEP) {
    await run(`insert into portico_records (time, seq, event, request_id, caller, server, method, name, outcome, micros, fields)
      ${series(from, Math.min(from + STEP, calls))},
      drawn as (select n, ${now - span} + n * ${Math.floor(span / calls)} as time, n * 48271 % 2147483647 * 48271 % 2147483647 as r from series),
      picked as (select n, time, r, r % ${2 * PEOPLE} as who, (r % ${2 * PEOPLE} / 2 * 7 + r / ${2 * PEOPLE} % 40) % 300 as tool from drawn),
      named as (select n, time, who, ${hex('time', 12)} || ${hex('r', 20)} as id, 'server-' || (tool / 10) as server,
        'search_documents_' || tool as name, case when r / 80000 % 100 < 3 then 'tool_error' else 'ok' end as outcome from picked)
      select time, n, 'call', id, 1000000 + who, server, 'tools/call', name, outcome, 41250,
        '{"event":"call","requestId":"' || id || '","address":"192.0.2.10","endpoint":"/mcp","version":"2026-07-28","server":"' || server ||
        '","method":"tools/call","name":"' || name || '","decision":"allow","rule":"staff","outcome":"' || outcome || '","status":200,"durationMs":41.25}'
      from named`);
  }
  for (let day = dayOf(now - span); day <= dayOf(now); day++) {
    const records = `(select *, ${day} as day from portico_records where time >= ${day * DAY_MS} and time < ${(day + 1) * DAY_MS}) as r`;
    const [table, key] = USAGE_TABLES.at(-1);
    await run(
      `insert into ${table} (${key}, calls, micros) select ${key}, count(*), sum(micros) from ${records} group by ${key}`,
    );
    for (const [smaller, own] of USAGE_TABLES.slice(0, -1))
      await run(
        `insert into ${smaller} (${own}, calls, micros) select ${own}, sum(calls), sum(micros) from ${table} where day = ${day} group by ${own}`,
      );
  }
  if (settings.url) await run('analyze');
  await database.close();
}
