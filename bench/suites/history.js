import { tempFolder } from '../../test/support/cleanup.js';
import { startPostgres } from '../../test/support/postgres.js';

import { fillHistory } from '../history-data.js';
import { load, timed } from '../load.js';
import { OTHER_CORE } from '../rig.js';

/** Ten million take about 6 GB of disk, in each database in turn. */
const CALLS = Number(process.env.HISTORY_CALLS ?? 10_000_000);
const USERS = 1000;

/** What the history costs a call, and how long queries of a month's calls take. */
export default async function history(rig, compare) {
  const postgres = await startPostgres({ prefix: OTHER_CORE, settings: { fsync: 'on' } });
  await writes(rig, compare, postgres);
  if (CALLS === 0) return;
  for (const url of [undefined, await postgres.createDatabase()]) {
    const folder = tempFolder();
    await fillHistory({ url, stateDir: folder.path }, CALLS);
    await queries(rig, compare, url, folder.path);
    await folder.remove();
  }
}

/** The history's thread shares the gateway's one core. */
async function writes(rig, compare, postgres) {
  const mcpServers = { wiki: { url: (await rig.fixedServer()).url } };
  const setups = { 'History off': false, SQLite: {}, PostgreSQL: await postgres.createDatabase() };
  const gateways = [];
  for (const [name, history] of Object.entries(setups))
    gateways.push([name, await rig.portico({ mcpServers, history, redis: undefined })]);
  const tokens = await rig.tokens(USERS);
  const rows = gateways.map(([name, portico], index) => {
    const against = index === 0 ? undefined : 'History off';
    const row = load(name, portico, rig.call(portico.endpoint('wiki')), { against, tokens });
    // A row pays for all of its own records, and leaves none for the next row's time.
    const run = async (settings) => {
      const figures = await row.run(settings);
      await portico.admin('/api/calls?limit=1');
      if (
        (await portico.metric('portico_history_dropped_total')) + (await portico.metric('portico_history_waiting')) >
        0
      )
        throw new Error(`${name} did not keep up.`);
      return figures;
    };
    return { ...row, run };
  });
  await compare('A small call by 1,000 users, 64 connections', rows);
  for (const [, portico] of gateways) await portico.stop();
}

export async function queries(rig, compare, url, stateDir) {
  const history = { keepCalls: '40d', ...(url ? { url } : { maxSize: '100GiB' }) };
  const portico = await rig.portico({ history, stateDir, redis: undefined });
  const get = async (path) => {
    const { json, text } = await portico.admin(`/api/${path}`);
    if (!(json.calls ?? json.rows)?.length) throw new Error(`${path} answered ${text}`);
    return json;
  };
  const daysAgo = (days) => new Date(Date.now() - days * 86_400_000).toISOString();
  const [{ requestId }] = (await get(`calls?to=${daysAgo(15)}&limit=1`)).calls;
  const month = `from=${daysAgo(30).slice(0, 10)}`;
  let user = 0;
  const paths = {
    'A page for one user': () => `calls?user=user-${user++ % USERS}@example.com`,
    'One request id': () => `calls?requestId=${requestId}`,
    "A page of one tool's errors": () => 'calls?server=server-3&name=search_documents_31&outcome=error',
    "A month's usage by user": () => `usage?by=user&${month}`,
    "A month's usage by group": () => `usage?by=group&${month}`,
    "A month's usage by tool": () => `usage?by=name&${month}`,
    'The same, from a time of day': () => `usage?by=name&from=${daysAgo(29.5)}`,
    "One user's month, by tool": () => `usage?by=name&user=user-${user++ % USERS}&${month}`,
    "One server's month, by tool and user": () => `usage?by=name,user&server=server-3&sort=errors&limit=100&${month}`,
    "A month's errors, by tool and user": () => `usage?by=name,user&outcome=error&limit=100&${month}`,
  };
  const rows = Object.entries(paths).map(([name, path]) => timed(name, async () => void (await get(path()))));
  await compare(`${CALLS.toLocaleString('en')} calls in ${url ? 'PostgreSQL' : 'SQLite'}`, rows);
  await portico.stop();
}
