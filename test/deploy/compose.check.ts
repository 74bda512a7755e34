import { appendFileSync, existsSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { parseEnv } from 'node:util';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { loadConfig } from '../../src/config/load.ts';
import { stopAll, tempFolder } from '../support/cleanup.js';
import { PORTICO } from '../support/gateway.js';
import { send } from '../support/http.js';
import { startMockServer, textResult } from '../support/mock-server.js';
import { ModernHost } from '../support/modern-host.js';
import { freePort } from '../support/ports.js';
import { startPostgres } from '../support/postgres.js';
import { startCaddy } from './support/caddy.js';
import { localiseFile } from './support/localise.js';
import { answers, run, start } from './support/programs.js';

let clone, services;

async function freshClone() {
  const folder = tempFolder().path;
  await run(['cp', '-a', 'docker-compose.yml', 'deploy', 'helm', folder]);
  return folder;
}

async function servicesOf(cwd, ...flags) {
  const command = ['docker-compose', ...flags, 'config', '--format', 'json'];
  return JSON.parse(await run(command, { cwd, env: { PATH: process.env.PATH } })).services;
}

const mounted = (service, target) => services[service].volumes.find((volume) => volume.target === target).source;

beforeAll(async () => {
  clone = await freshClone();
  await run([join(clone, 'deploy/compose/make-env.sh')]);
  services = await servicesOf(clone, '--profile', 'monitoring');
});
afterAll(stopAll);

describe('the Compose file', () => {
  test('has no default secret, and says how to make them', async () => {
    await expect(servicesOf(await freshClone())).rejects.toThrow('run deploy/compose/make-env.sh first');
    const text = readFileSync('docker-compose.yml', 'utf8');
    expect(text.match(/\$\{\w*(SECRET|TOKEN|PASSWORD)(?!:\?)/g)).toBeNull();
  });

  test('gets private secrets that a second run of the script keeps', async () => {
    const folder = await freshClone();
    const file = join(folder, '.env');
    appendFileSync(file, 'PORTICO_SECRET=mine');
    await run([join(folder, 'deploy/compose/make-env.sh')]);
    const made = readFileSync(file, 'utf8');
    await run([join(folder, 'deploy/compose/make-env.sh')]);
    expect(readFileSync(file, 'utf8')).toBe(made);
    expect(parseEnv(made)).toMatchObject({ PORTICO_SECRET: 'mine', REDIS_PASSWORD: expect.stringMatching(/^\w{64}$/) });
    expect(statSync(file).mode & 0o777).toBe(0o600);
  });

  test('starts Prometheus and Grafana only under their profile', async () => {
    expect(Object.keys(await servicesOf(clone))).toEqual([
      'gateway-1',
      'gateway-2',
      'notes',
      'postgres',
      'proxy',
      'redis',
    ]);
    expect(Object.keys(services)).toEqual(expect.arrayContaining(['grafana', 'prometheus']));
  });

  test('publishes on loopback only, mounts files that exist, and builds stages that exist', () => {
    const all = (key) => Object.values(services).flatMap((service) => service[key] ?? []);
    expect(new Set(all('ports').map((port) => port.host_ip))).toEqual(new Set(['127.0.0.1']));
    expect(all('volumes').filter(({ type, source }) => type === 'bind' && !existsSync(source))).toEqual([]);
    for (const { target } of all('build')) expect(readFileSync('Dockerfile', 'utf8')).toContain(` AS ${target}\n`);
  });

  test('gives a replica longer to stop than its drain takes', () => {
    const { environment: env, stop_grace_period: grace } = services['gateway-1'];
    const { bounds } = loadConfig(join(mounted('gateway-1', '/etc/portico'), 'portico.yaml'), { env }).config;
    expect(Number.parseInt(grace, 10) * 1000).toBeGreaterThanOrEqual(bounds.drainDelay + bounds.drain + 10_000);
  });
});

describe('its services, as plain processes', () => {
  // Like containers, the replicas have the same ports and an address each.
  const ADDRESSES = { 'gateway-1': '127.0.0.2', 'gateway-2': '127.0.0.3' };
  const replicas = {};
  let places, mock, origin, ca, token;

  const host = (name) => new ModernHost(`${origin}/mcp/${name}`, { token, ca });
  const search = (options) => host('notes').call('search_notes', { query: 'welcome' }, options);
  const inGateway = (name) => ({
    cwd: mounted(name, '/etc/portico'),
    env: { ...services[name].environment, PORTICO_DOMAIN: new URL(origin).host, ADDRESS: ADDRESSES[name] },
  });
  async function startReplica(name) {
    const isReady = answers(`http://${ADDRESSES[name]}:${places[9090]}/readyz`);
    replicas[name] = await start([process.execPath, PORTICO, 'serve'], isReady, inGateway(name));
  }

  beforeAll(async () => {
    const [httpsPort, redisPort, notesPort] = [await freePort(), await freePort(), await freePort()];
    origin = `https://localhost:${httpsPort}`;
    mock = await startMockServer({ on: { echo: (x) => x.notify('notifications/progress', progressOf(x)) } });
    const postgres = await startPostgres();
    await postgres.query(`create database ${services.postgres.environment.POSTGRES_USER}`);
    places = {
      'postgres:5432': new URL(postgres.urlOf('')).host,
      ...ADDRESSES,
      8080: await freePort(),
      9090: await freePort(),
      '0.0.0.0': '"${ADDRESS}"',
      'redis:6379': `127.0.0.1:${redisPort}`,
      'notes:3000': `127.0.0.1:${notesPort}`,
      'mcpServers:': `mcpServers:\n  slow: { url: "${mock.url}" }`,
    };
    const caddyfile = join(mounted('proxy', '/etc/caddy'), 'Caddyfile');
    localiseFile(caddyfile, places);
    localiseFile(join(mounted('gateway-1', '/etc/portico'), 'portico.yaml'), places);

    const { command, healthcheck, environment } = services.redis;
    const ping = [...healthcheck.test.slice(1, -1), '-p', `${redisPort}`, healthcheck.test.at(-1)];
    const isHealthy = () => run(ping, { env: { ...process.env, ...environment } }).catch(() => false);
    await start([...command, '--bind', '127.0.0.1', '--port', `${redisPort}`], isHealthy, { cwd: tempFolder().path });
    await start([process.execPath, 'examples/server.js'], Boolean, { env: { PORT: notesPort } });
    await Promise.all(Object.keys(ADDRESSES).map(startReplica));
    ca = await startCaddy(caddyfile, httpsPort, services.proxy.environment);
    token = (await run([process.execPath, PORTICO, 'token'], inGateway('gateway-2'))).trim();
  });

  const progressOf = ({ params }) => ({ progressToken: params._meta.progressToken, progress: 1 });
  async function openStreamedCall() {
    const reply = await host('slow').open('tools/call', { name: 'echo' }, { meta: { progressToken: 'p' } });
    expect(await reply.next()).toMatchObject({ method: 'notifications/progress' });
    return { reply, exchange: mock.received('echo').at(-1) };
  }

  test('answer over HTTPS from each replica in turn', async () => {
    const ids = [];
    for (let call = 0; call < 6; call++) {
      const { text, headers } = await search();
      expect(text).toContain('through Portico');
      ids.push(headers['x-request-id']);
    }
    const served = () => Object.values(replicas).map(({ output }) => ids.filter((id) => output.includes(id)).length);
    await expect.poll(served).toEqual([3, 3]);
  });

  test("keep both replicas' calls in one history", async () => {
    const ids = [await search(), await search()].map(({ headers }) => headers['x-request-id']);
    const calls = () => run([process.execPath, PORTICO, 'calls'], inGateway('gateway-1')).catch(() => '');
    for (const id of ids) await expect.poll(calls).toContain(id);
  });

  test('leave "portico check" nothing to warn of', async () => {
    const check = await run(['sh', '-c', '"$0" "$1" check 2>&1', process.execPath, PORTICO], inGateway('gateway-1'));
    expect(check).toMatch(/^ok +state: Redis/m);
    expect(check).not.toMatch(/^(?!ok)\w+ +state/m);
  });

  test('keep the admin port and a forged address out', async () => {
    for (const path of ['/metrics', '/api/servers']) expect((await send(origin + path, { ca })).status).toBe(404);
    const { headers } = await search({ headers: { 'x-forwarded-for': '203.0.113.9' } });
    const lines = () => Object.values(replicas).flatMap(({ output }) => output.split('\n'));
    await expect.poll(() => lines().find((line) => line.includes(headers['x-request-id']))).toContain('"127.0.0.1"');
  });

  test('stream progress before the result', async () => {
    const { reply, exchange } = await openStreamedCall();
    exchange.reply(textResult('done'));
    expect((await reply.finished).result).toMatchObject(textResult('done'));
  });

  test('cancel a call when its host disconnects', async () => {
    const { reply, exchange } = await openStreamedCall();
    reply.close();
    await expect.poll(() => exchange.cancelled).toBe(true);
  });

  test('lose no call while a replica stops, nor after the other has crashed', async () => {
    let exit;
    replicas['gateway-1'].kill('SIGTERM').then((how) => {
      exit = how;
    });
    for (let call = 0; !exit && call < 2000; call++) expect((await search()).text).toContain('through Portico');
    await expect.poll(() => exit).toEqual({ code: 0, signal: null });

    await startReplica('gateway-1');
    await replicas['gateway-2'].kill('SIGKILL');
    // Until the proxy has seen its idle connections close, it may send on one, and only a GET can then be sent again.
    for (const _ of Object.keys(replicas)) expect((await send(`${origin}/readyz`, { ca })).status).toBe(200);
    for (let call = 0; call < 4; call++) expect((await search()).text).toContain('through Portico');
  });
});
