import { setTimeout as sleep } from 'node:timers/promises';
import { queryPostgres, startPostgres } from '../../support/postgres.js';
import { until } from '../../support/until.js';
import { percentile } from '../findings.js';
import { startLoad } from '../load.js';
import { REMOTE, startRig } from '../rig.js';

/** The history's PostgreSQL is killed and frozen while two replicas write to it. */
export async function run(findings, full) {
  const postgres = await startPostgres();
  const history = await postgres.createDatabase();
  const { counter, cluster, hosts } = await startRig({ history });
  const load = startLoad(await hosts.each(REMOTE), { call: (host) => host.call('work'), pauseMs: full ? 2 : 20 });
  const storesMore = async () => {
    for (const replica of cluster.replicas) {
      const stored = () => replica.metric('portico_history_stored_total');
      const before = await stored();
      await until(async () => (await stored()) > before);
    }
  };

  for (let round = 0; round < (full ? 3 : 1); round++) {
    await storesMore();
    await postgres.kill();
    await until(async () => (await cluster.metric('portico_history_up')) === 0);
    await load.served();
    await postgres.start();

    await storesMore();
    postgres.freeze();
    // The long freeze outlasts the timeout of a query, so batches are sent again while their first attempt is open.
    await sleep(full && round === 0 ? 50_000 : 1500);
    await load.served();
    postgres.thaw();
  }
  await storesMore();
  const calls = await load.stop();
  await until(async () => (await cluster.metric('portico_history_waiting')) === 0);

  const [{ stored, different, counted }] = await queryPostgres(
    history,
    `select count(*)::int as stored, count(distinct request_id)::int as different,
      (select sum(calls)::int from portico_usage where name = 'work') as counted from portico_records where name = 'work'`,
  );
  findings.none('Calls that failed', calls);
  findings.ranOnce(calls, counter);
  findings.equal('Records stored twice', stored - different, 0);
  findings.equal('Calls with no record', calls.length - different, 0);
  findings.equal('Usage, less the calls made', counted - calls.length, 0);
  if (full)
    findings.atMost(
      'Slowest call',
      percentile(
        calls.map(({ ms }) => ms),
        1,
      ),
      1000,
      ' ms',
    );
}
