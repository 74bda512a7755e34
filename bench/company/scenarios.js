// Each scenario starts a company of its own with `start(servers)`, and returns what it measured, in words.
import { setTimeout as sleep } from 'node:timers/promises';
import { send } from '../../test/support/http.js';
import { median } from '../report.js';

const SERVERS = 30;
const MIB = 2 ** 20;
/** A legacy list that no one watches is fresh for 10 s. */
const STALE_MS = 10_500;

const most = (counts, key) => Math.max(...counts.map((each) => each[key]));
const sum = (counts, key) => counts.reduce((total, each) => total + each[key], 0);

async function timed(work) {
  const startedAt = performance.now();
  const value = await work();
  return { value, ms: Math.round(performance.now() - startedAt) };
}

/** The bystander is a host that is already signed in, and asks for something that needs no server. */
async function rush(start, people, overMs) {
  const company = await start(SERVERS);
  const [bystander, ...hosts] = await company.people(people + 1);
  const ask = () => send(company.gateway.endpoint('none'), { headers: { authorization: `Bearer ${bystander.token}` } });
  await ask();
  let longest = 0;
  let done = false;
  const watching = (async () => {
    for (; !done; await sleep(50)) longest = Math.max(longest, (await timed(ask)).ms);
  })();
  const connect = async (host, i) => {
    await sleep((i * overMs) / people);
    return host.connect().finally(() => host.rest());
  };
  const { value: outcomes, ms } = await timed(() => Promise.allSettled(hosts.map(connect)));
  done = true;
  await watching;
  const served = outcomes.filter(({ value }) => value === company.tools).length;
  const failure = outcomes.find(({ reason }) => reason)?.reason.message.slice(0, 80);
  return [
    `${served} get every tool in ${(ms / 1000).toFixed(1)} s${failure ? ` (${failure})` : ''}`,
    `at most ${most(await company.counts(), 'requests')} requests a server`,
    `${Math.round((await company.vitals()).peakRss / MIB)} MiB`,
    `a bystander waits ${longest} ms`,
  ].join('; ');
}

async function idle(start, servers) {
  const company = await start(servers);
  const hosts = await company.people(1200);
  await company.settle(hosts.slice(0, 200));
  await sleep(500);
  const [before, commands] = [await company.vitals(), await company.redisCommands()];
  await company.settle(hosts.slice(200));
  await sleep(500);
  const [after, connected] = [await company.vitals(), await company.redisCommands()];
  await sleep(Number(process.env.IDLE_SECONDS ?? 30) * 1000);
  const resting = (await company.redisCommands()) - connected;
  const kilobytes = Math.round((after.heap - before.heap) / 1000 / 1024);
  return `${kilobytes} KB; Redis commands: ${((connected - commands) / 1000).toFixed(1)} to connect, ${(resting / 1200).toFixed(1)} while idle`;
}

async function change(start) {
  const company = await start(SERVERS);
  const hosts = await company.people(2000);
  await company.settle(hosts);
  await hosts[0].list();
  const before = sum(await company.counts(), 'lists');
  const relisted = hosts.map((host) => new Promise((resolve) => (host.onChange = () => resolve(host.list()))));
  const { value, ms } = await timed(() => company.set('change').then(() => Promise.allSettled(relisted)));
  const served = value.filter((outcome) => outcome.value === company.tools).length;
  return `${served} have every tool after ${(ms / 1000).toFixed(1)} s; lists at servers: ${sum(await company.counts(), 'lists') - before}`;
}

/** The server has announced a change just before, so its list has to be fetched again. */
async function ill(start, delayMs) {
  const company = await start(SERVERS);
  const [first, second, ...later] = await company.people(12);
  await first.connect();
  await company.set(`delayMs=${delayMs}&change`);
  await sleep(STALE_MS);
  const waited = await timed(() => second.connect());
  const known = [];
  for (const host of later) known.push(await timed(() => host.connect()));
  const listed = [waited, ...known].every(({ value }) => value === company.tools);
  return `${waited.ms} ms, then ${median(known.map(({ ms }) => ms))} ms; its tools ${listed ? 'stay listed' : 'are missing'}`;
}

async function cold(start) {
  const company = await start(1);
  const [host] = await company.people(1);
  host.isModern = true;
  await host.request('tools/call', { name: 's0__tool_0', arguments: {} });
  const [{ requests, lists, processes }] = await company.counts();
  return `${processes ? `${processes} processes` : `${requests} requests`}, ${lists} lists`;
}

export const SCENARIOS = {
  rush: ['800 hosts connect at once', (start) => rush(start, 800, 0)],
  crowd: ['8,000 hosts connect over 10 s', (start) => rush(start, 8000, 10_000)],
  'idle-3': ['An idle host, before 3 servers', (start) => idle(start, 3)],
  'idle-300': ['An idle host, before 300 servers', (start) => idle(start, 300)],
  change: ['One server announces a change to 2,000 hosts', change],
  hang: ['Connecting while a server hangs', (start) => ill(start, 3_600_000)],
  slow: ['Connecting while a server takes 3 s', (start) => ill(start, 3000)],
  cold: ['A cold call', cold],
};
