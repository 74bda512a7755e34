import { execFile, spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { chownSync, existsSync, readdirSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { promisify } from 'node:util';
import pg from 'pg';
import { atExit, stoppable, tempFolder } from './cleanup.js';
import { freePort, LOOPBACK } from './ports.js';
import { until } from './until.js';

const DEBIAN = '/usr/lib/postgresql';
const versions = existsSync(DEBIAN) ? readdirSync(DEBIAN).sort((a, b) => b - a) : [];
const BIN = [...process.env.PATH.split(delimiter), ...versions.map((version) => join(DEBIAN, version, 'bin'))].find(
  (folder) => existsSync(join(folder, 'initdb')) && existsSync(join(folder, 'postgres')),
);

/** For `describe.skipIf(!hasPostgres)`. */
export const hasPostgres = BIN !== undefined || spawnSync('docker', ['info'], { timeout: 10_000 }).status === 0;

if (!hasPostgres) {
  const advice = 'Install PostgreSQL (apt install postgresql, brew install postgresql), or run Docker.';
  if (process.env.CI === 'true') throw new Error(`CI must run the tests that need PostgreSQL. ${advice}`);
  console.warn(`Skipping the tests that need PostgreSQL. ${advice}`);
}

/** Runs SQL on a connection of its own, and returns the rows. */
export async function queryPostgres(url, text) {
  const client = new pg.Client(url).on('error', () => {});
  await client.connect();
  return (await client.query(text).finally(() => client.end())).rows;
}

/** Starts a cluster of its own on a free port. `settings` are as in postgresql.conf, and `prefix` is a command to run it under. */
export async function startPostgres({ settings = {}, prefix = [] } = {}) {
  const port = await freePort();
  const flags = Object.entries({ fsync: 'off', ...settings }).flatMap(([name, value]) => ['-c', `${name}=${value}`]);
  const server = BIN ? await asProcess(port, flags, prefix) : asContainer(port, flags);
  const urlOf = (name, user = 'portico') => `postgres://${user}@${LOOPBACK}:${port}/${name}`;
  const query = (text) => queryPostgres(urlOf('postgres'), text);
  const start = async () => {
    await server.start();
    await until(() => query('select 1').catch(() => false));
  };
  await start();
  let databases = 0;
  return {
    urlOf,
    query,
    /** Makes an empty database, and returns its URL. */
    async createDatabase() {
      const name = `history_${++databases}`;
      await query(`create database ${name}`);
      return urlOf(name);
    },
    kill: server.kill,
    freeze: () => server.signal('SIGSTOP'),
    thaw: () => server.signal('SIGCONT'),
    /** Starts it again after `kill`, on the same port and data. */
    start,
    stop: stoppable(server.stop),
  };
}

async function asProcess(port, flags, prefix) {
  const folder = tempFolder();
  // PostgreSQL refuses to run as root.
  const nobody = process.getuid() === 0 ? { uid: 65534, gid: 65534 } : undefined;
  if (nobody) chownSync(folder.path, nobody.uid, nobody.gid);
  const options = { cwd: folder.path, ...nobody };
  const initdb = ['-D', 'data', '-U', 'portico', '-A', 'trust', '-E', 'UTF8', '--no-locale', '--no-sync'];
  await promisify(execFile)(join(BIN, 'initdb'), initdb, options);

  let child;
  /** Each connection is a process of its own. The server is stopped first, so that it starts no more meanwhile. */
  function signal(name) {
    if (!child.kill('SIGSTOP')) return;
    const children = spawnSync('pgrep', ['-P', String(child.pid)], { encoding: 'utf8' }).stdout.match(/\d+/g) ?? [];
    for (const pid of [...children, child.pid]) process.kill(Number(pid), name);
  }
  // An immediate shutdown also frees the shared memory, which SIGKILL would leave behind.
  const quit = () => {
    signal('SIGCONT');
    return child.kill('SIGQUIT');
  };
  atExit(quit);
  return {
    signal,
    async start() {
      const server = [join(BIN, 'postgres'), '-D', 'data', '-h', LOOPBACK, '-p', String(port), '-k', '', ...flags];
      const [command, ...args] = [...prefix, ...server];
      // It refuses to start until the processes of a killed server have gone.
      await until(async () => {
        child = spawn(command, args, { ...options, stdio: ['ignore', 'ignore', 'pipe'] });
        return new Promise((resolve) => {
          child.stderr.on('data', (text) => /ready to accept/.test(text) && resolve(true));
          child.once('exit', () => resolve(false));
        });
      });
    },
    async kill() {
      signal('SIGKILL');
      await once(child, 'exit');
    },
    async stop() {
      if (quit()) await once(child, 'exit');
      await folder.remove();
    },
  };
}

function asContainer(port, flags) {
  let container;
  const docker = (command) => void spawnSync('docker', [command, container.getId()]);
  return {
    signal: (name) => docker(name === 'SIGSTOP' ? 'pause' : 'unpause'),
    kill: async () => docker('kill'),
    async start() {
      if (container) return docker('start');
      const { GenericContainer } = await import('testcontainers');
      container = await new GenericContainer('postgres:17-alpine')
        .withEnvironment({ POSTGRES_USER: 'portico', POSTGRES_HOST_AUTH_METHOD: 'trust' })
        .withCommand(['postgres', ...flags])
        .withExposedPorts({ container: 5432, host: port })
        .start();
    },
    stop: async () => void (await container.stop()),
  };
}
