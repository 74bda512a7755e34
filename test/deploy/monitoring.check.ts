import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { parse } from 'yaml';
import { stopAll, stoppable, tempFolder } from '../support/cleanup.js';
import { startCluster } from '../support/cluster.js';
import { send } from '../support/http.js';
import { startIssuer } from '../support/issuer.js';
import { startMockServer, tool } from '../support/mock-server.js';
import { freePort } from '../support/ports.js';
import { startPostgres } from '../support/postgres.js';
import { localise, localiseFile } from './support/localise.js';
import { answers, run, start } from './support/programs.js';

const ALERTS = 'helm/monitoring/alerts.yaml';
const ALERT_CASES = 'test/deploy/alert-cases.yaml';
const MAX_ROUNDS = 600;

const rules = parse(readFileSync(ALERTS, 'utf8')).groups.flatMap((group) => group.rules);
const { panels, templating } = JSON.parse(readFileSync('helm/monitoring/dashboard.json', 'utf8'));
const queries = panels.flatMap(({ title, targets = [] }) => targets.map((target) => ({ title, ...target })));
const variables = { $job: 'portico', $server: '.*', $__rate_interval: '1m' };
let cluster, prometheus;

async function ask(path, parameters) {
  const { json } = await send(`${prometheus}/api/v1/${path}?${new URLSearchParams(parameters)}`);
  if (json.status !== 'success') throw new Error(json.error);
  return json.data;
}
const query = async (expr) => (await ask('query', { query: localise(expr, variables) })).result;

/** Calls that succeed, fail, pass a limit and carry a bad token, at a steady pace. */
async function startLoad() {
  const [wiki, gone] = [await cluster.host('wiki'), await cluster.host('gone')];
  const badToken = { headers: { authorization: 'Bearer wrong' } };
  let rounds = 0;
  const timer = setInterval(() => {
    if (++rounds === MAX_ROUNDS) clearInterval(timer);
    const calls = [wiki.call('echo'), wiki.call('scarce'), wiki.call('echo', {}, badToken), gone.call('echo')];
    Promise.allSettled([...calls, wiki.request('tools/list')]);
  }, 100);
  stoppable(() => clearInterval(timer));
}

beforeAll(async () => {
  const wiki = await startMockServer({ tools: [tool('echo'), tool('scarce')] });
  cluster = await startCluster({
    history: await (await startPostgres()).createDatabase(),
    auth: { issuers: [{ issuer: (await startIssuer()).url }] },
    mcpServers: { wiki: { url: wiki.url }, gone: { url: `http://127.0.0.1:${await freePort()}/mcp` } },
    limits: [{ name: 'scarce', tool: 'scarce', max: 2, window: '1m' }],
  });
  await startLoad();

  const folder = tempFolder().path;
  const config = join(folder, 'prometheus.yml');
  const [first, second] = cluster.replicas.map(({ adminUrl }) => new URL(adminUrl).host);
  await run(['cp', 'deploy/compose/prometheus.yml', ALERTS, folder]);
  localiseFile(config, { 'gateway-1:9090': first, 'gateway-2:9090': second, '15s': '1s' });
  const address = `127.0.0.1:${await freePort()}`;
  prometheus = `http://${address}`;
  const command = ['prometheus', `--config.file=${config}`, `--storage.tsdb.path=${folder}/data`];
  await start([...command, `--web.listen-address=${address}`], answers(`${prometheus}/-/ready`));
});
afterAll(stopAll);

test('promtool accepts the rules and the Prometheus config', async () => {
  expect(await run(['promtool', 'check', 'rules', '--lint-fatal', ALERTS])).toContain('SUCCESS');
  await run(['promtool', 'check', 'config', '--syntax-only', 'deploy/compose/prometheus.yml']);
});

test('each alert fires when it should, and none does on a healthy gateway', async () => {
  expect(await run(['promtool', 'test', 'rules', ALERT_CASES])).toContain('SUCCESS');
  const cases = readFileSync(ALERT_CASES, 'utf8');
  expect(rules.map(({ alert }) => alert).filter((alert) => !cases.includes(`alertname="${alert}"`))).toEqual([]);
});

test('Prometheus scrapes both replicas, and both serve calls', async () => {
  const serving = 'sum by (instance) (rate(mcp_server_operation_duration_seconds_count{outcome="ok"}[1m])) > 0';
  await expect.poll(() => query(serving), { interval: 250 }).toHaveLength(2);
});

test('promtool accepts the live /metrics', async () => {
  for (const replica of cluster.replicas) {
    const input = await replica.metrics();
    expect(input).toContain('portico_overhead_seconds_bucket');
    await run(['promtool', 'check', 'metrics'], { input });
  }
});

test('every selector of the dashboard and the alerts matches a live series', async () => {
  const texts = [...queries, ...rules].map(({ expr }) => expr).concat(templating.list.map(({ query }) => query));
  const selectors = new Set(
    texts.join('\n').match(/\b(up\{.*?\}|(portico|mcp|process|nodejs)_\w+\{.*?\}|portico_\w+)/g),
  );
  expect(selectors.size).toBeGreaterThan(25);
  for (const selector of selectors) await expect.poll(() => query(selector), { message: selector }).not.toEqual([]);
});

test.each(queries)('the panel "$title" has data for query $refId', async ({ expr, legendFormat = '' }) => {
  const labels = legendFormat.match(/(?<=\{\{)\w+/g) ?? [];
  const isDrawn = ({ metric, value }) => Number.isFinite(Number(value[1])) && labels.every((label) => metric[label]);
  await expect.poll(async () => (await query(expr)).some(isDrawn), { interval: 250 }).toBe(true);
});

test('a server that is really down sets off its alerts', async () => {
  const pending = async () => (await ask('alerts')).alerts.map(({ labels }) => `${labels.alertname} ${labels.server}`);
  await expect.poll(pending).toEqual(expect.arrayContaining(['PorticoServerDown gone', 'PorticoCallsFailing gone']));
  expect(await pending()).not.toContain('PorticoCallsFailing wiki');
});
