import { execFile } from 'node:child_process';
import { renameSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import { tempFolder } from './cleanup.js';
import { send } from './http.js';
import { ModernHost } from './modern-host.js';
import { NodeProcess } from './node-process.js';
import { freePort, LOOPBACK } from './ports.js';

/** `PORTICO_DIST` names another build to test, such as an earlier release's. */
export const PORTICO = join(
  process.env.PORTICO_DIST ?? fileURLToPath(new URL('../../dist', import.meta.url)),
  'cli/main.js',
);

/** One `portico serve` process, in a folder of its own. */
class Gateway {
  /** Every line of stdout, parsed, across restarts. */
  logs = [];
  #tokens = new Map();
  #folder = tempFolder();
  #ports;
  #options;

  constructor(ports, options) {
    this.#ports = ports;
    this.#options = options;
    this.folder = this.#folder.path;
    this.configFile = join(this.folder, 'portico.yaml');
  }

  /** Replaces the config file, keeping the ports. `config` may be a function of `{ url }`. */
  writeConfig(config) {
    const given = typeof config === 'function' ? config({ url: `http://${LOOPBACK}:${this.#ports.public}` }) : config;
    const listen = { port: this.#ports.public, ...given.listen };
    const admin = { port: this.#ports.admin, token: 'admin-token-for-tests-0123456789abcdef', ...given.admin };
    /** Where this process listens. `url` is where hosts are told to go. */
    this.directUrl = `${listen.tls ? 'https' : 'http'}://${LOOPBACK}:${listen.port}`;
    this.adminUrl = `http://${LOOPBACK}:${admin.port}`;
    this.config = { publicUrl: this.directUrl, mcpServers: {}, ...given, listen, admin };
    this.url = this.config.publicUrl ?? this.directUrl;
    writeFileSync(`${this.configFile}.new`, JSON.stringify(this.config, null, 2));
    renameSync(`${this.configFile}.new`, this.configFile);
  }

  async start() {
    const { env, prefix, nodeArgs = [], keepLogs = true, readyPath = '/readyz' } = this.#options;
    const onLine = keepLogs ? (line) => this.logs.push(JSON.parse(line)) : undefined;
    const args = [...nodeArgs, PORTICO, 'serve', '--config', this.configFile];
    this.process = new NodeProcess(args, { env, prefix, onLine, cwd: this.folder });
    await this.process.ready(async () => (await this.admin(readyPath).catch(() => undefined))?.status === 200);
  }

  get stderr() {
    return this.process.stderr;
  }

  get audit() {
    return this.logs.filter((line) => line.type === 'audit');
  }

  /** Runs another `portico` command on the same config. Resolves with `{ stdout, stderr }`. */
  cli(command, ...args) {
    const options = { cwd: this.folder, env: { ...process.env, ...this.#options.env } };
    return promisify(execFile)(process.execPath, [PORTICO, command, '--config', this.configFile, ...args], options);
  }

  /** What `portico token` would print, without the cost of a process. Asking again gives the same token. */
  token(user = 'user-a', scopes = []) {
    const key = JSON.stringify([user, scopes]);
    const mint = async () => {
      const built = (path) => import(new URL(`../../dist/${path}.js`, import.meta.url).href);
      const modules = await Promise.all(['auth/tokens/mint', 'config/load', 'state/state-dir'].map(built));
      const { mintToken, loadConfig, loadKeys } = Object.assign({}, ...modules);
      const { config } = loadConfig(this.configFile, { env: { ...process.env, ...this.#options.env } });
      return mintToken(config, loadKeys(config), { user, scopes, ttlMs: 3_600_000 });
    };
    if (!this.#tokens.has(key)) this.#tokens.set(key, mint());
    return this.#tokens.get(key);
  }

  /** A signed-in host that talks straight to this process, at `/mcp/<name>` or `/mcp`. */
  async host(name, { user, scopes, ...defaults } = {}) {
    const token = defaults.token ?? (await this.token(user, scopes));
    return new ModernHost(this.endpoint(name, this.directUrl), { ...defaults, token });
  }

  endpoint(name, base = this.url) {
    return name ? `${base}/mcp/${name}` : `${base}/mcp`;
  }

  admin(path, { headers, ...options } = {}) {
    const authorization = `Bearer ${this.config.admin.token}`;
    return send(this.adminUrl + path, { agent: false, ...options, headers: { authorization, ...headers } });
  }

  async metrics() {
    return (await this.admin('/metrics')).text;
  }

  /** The sum of the series of `name` that carry `labels`. */
  async metric(name, labels = {}) {
    const wanted = Object.entries(labels).map(([label, value]) => new RegExp(`[{,]${label}="${value}"`));
    return (await this.metrics())
      .split('\n')
      .filter((line) => line.split(/[{ ]/)[0] === name && wanted.every((label) => label.test(line)))
      .reduce((sum, line) => sum + Number(line.split(' ').at(-1)), 0);
  }

  /** Signals the process and resolves with `{ code, signal }` once it is gone. `start` brings it back. */
  kill(signal) {
    return this.process.kill(signal);
  }

  async restart() {
    await this.process.stop();
    await this.start();
  }

  async stop() {
    await this.process.stop();
    await this.#folder.remove();
  }
}

/** Options: `env`, `nodeArgs`, `prefix` (a command to run it under), `keepLogs` and `readyPath`. */
export async function startGateway(config = {}, options = {}) {
  const gateway = new Gateway({ public: await freePort(), admin: await freePort() }, options);
  gateway.writeConfig(config);
  await gateway.start();
  return gateway;
}
