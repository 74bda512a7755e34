import { execFileSync, spawn } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { atExit, stoppable, tempFolder } from '../test/support/cleanup.js';
import { startGateway } from '../test/support/gateway.js';
import { send } from '../test/support/http.js';
import { startIssuer } from '../test/support/issuer.js';
import { ModernHost } from '../test/support/modern-host.js';
import { NodeProcess } from '../test/support/node-process.js';
import { freePort, LOOPBACK } from '../test/support/ports.js';
import { startRedis } from '../test/support/redis.js';
import { until } from '../test/support/until.js';
import { resultBytes } from './peers/results.js';

/** The proxy under test has one core to itself. The load, the servers and Redis share the other. */
export const MEASURED_CORE = ['taskset', '-c', '1'];
export const OTHER_CORE = ['taskset', '-c', '0'];
const AUDIENCE = 'api://portico';
/** Counted in Redis like any limit, and never reached. */
export const WIDE_LIMIT = { per: 'user', max: 100_000_000, window: '1m' };

export const pathOf = (relative) => fileURLToPath(new URL(relative, import.meta.url));

/** The entry of a legacy stdio server that does as little as it can. */
export const STDIO_SERVER = {
  command: OTHER_CORE[0],
  args: [...OTHER_CORE.slice(1), process.execPath, pathOf('peers/server.js'), 'stdio'],
};

export function pinSelf() {
  execFileSync('taskset', ['-a', '-p', '-c', OTHER_CORE[2], String(process.pid)], { stdio: 'ignore' });
}

/** Starts the parts of a benchmark, all on loopback. */
export class Rig {
  constructor(settings) {
    this.settings = settings;
  }

  /** A gateway with everything on: an outside issuer's JWTs, a rule, a limit in Redis, metrics, and audit lines to a file. */
  async portico(config, moreNodeArgs = []) {
    this.redis ??= await startRedis();
    if (!this.issuer) {
      this.issuer = await startIssuer({ alg: 'RS256', audience: AUDIENCE });
      this.token = await this.issuer.token({ email: 'user-a@example.com', email_verified: true, groups: ['staff'] });
      stoppable(() => this.redis.stop());
    }
    const everythingOn = {
      redis: { url: this.redis.url, prefix: `${randomBytes(4).toString('hex')}:` },
      secret: randomBytes(32).toString('hex'),
      auth: { issuers: [{ issuer: this.issuer.url, audience: [AUDIENCE] }] },
      limits: [WIDE_LIMIT],
      rules: [
        { tool: 'drop_*', action: 'deny' },
        { when: "'staff' in claims.groups", action: 'allow' },
      ],
    };
    const prefix = ['sh', '-c', 'exec "$@" >> audit.log', 'sh', ...MEASURED_CORE];
    const nodeArgs = this.settings.profile ? ['--cpu-prof', `--cpu-prof-dir=${process.cwd()}`] : [];
    return startGateway(
      { ...everythingOn, ...config },
      { prefix, nodeArgs: [...nodeArgs, ...moreNodeArgs], keepLogs: false },
    );
  }

  /** A token for each of `count` users. */
  tokens(count) {
    const claims = (i) => ({
      sub: `user-${i}`,
      email: `user-${i}@example.com`,
      email_verified: true,
      groups: ['staff'],
    });
    return Promise.all(Array.from({ length: count }, (_, i) => this.issuer.token(claims(i))));
  }

  /** A modern request of about 300 bytes, unless `args` makes it more. */
  call(url, name = 'small', args = { text: 'hello' }) {
    return this.request(url, 'tools/call', { name, arguments: args });
  }

  request(url, method, params, options) {
    return { url, ...new ModernHost(url, { token: this.token }).prepare(method, params, options) };
  }

  /** The same call from a legacy host, in a session that this opens. */
  async legacyCall(url, name = 'small') {
    const { authorization, accept } = this.call(url).headers;
    const headers = { authorization, accept, 'content-type': 'application/json' };
    const message = (method, params, id) => JSON.stringify({ jsonrpc: '2.0', id, method, params });
    const hello = { protocolVersion: '2025-11-25', capabilities: {}, clientInfo: { name: 'bench', version: '1' } };
    const opened = await send(url, { headers, body: message('initialize', hello, 0) });
    Object.assign(headers, {
      'mcp-session-id': opened.headers['mcp-session-id'],
      'mcp-protocol-version': '2025-11-25',
    });
    await send(url, { headers, body: message('notifications/initialized') });
    return { url, headers, body: message('tools/call', { name, arguments: { text: 'hello' } }, 1) };
  }

  /** `@fastify/http-proxy`, checking nothing. */
  fastify(upstream, env) {
    return this.node([pathOf('peers/fastify-proxy.js')], { UPSTREAM: new URL(upstream).origin, ...env }, MEASURED_CORE);
  }

  /** Node's HTTP server and undici, with nothing between them. */
  bare(upstream) {
    return this.node([pathOf('peers/bare-proxy.js')], { UPSTREAM: new URL(upstream).origin }, MEASURED_CORE);
  }

  /** A server that reads its requests, for what a fixed reply cannot show. See peers/server.js. */
  server(env, core = OTHER_CORE) {
    return this.node([pathOf('peers/server.js')], env, core);
  }

  async node(args, env, prefix) {
    const port = await freePort();
    const argv = args.map((arg) => arg.replace('$PORT', port));
    const peer = new NodeProcess(argv, { env: { PORT: port, ...env }, prefix });
    const origin = `${env?.LISTEN_CERT ? 'https' : 'http'}://${LOOPBACK}:${port}`;
    await peer.ready(() => answers(origin));
    return Object.assign(peer, { origin, url: `${origin}/mcp` });
  }

  /** nginx as a server with a fixed reply to each method. */
  fixedServer() {
    const replies = ['server/discover', 'tools/list', 'tools/call'].map((method) => {
      const reply = `{"jsonrpc":"2.0","id":1,"result":${resultBytes(method, { name: 'small' }, {})}}`;
      return `if ($http_mcp_method = "${method}") { return 200 '${reply}'; }`;
    });
    return this.nginx(OTHER_CORE, '', `default_type application/json; ${replies.join(' ')} return 404;`);
  }

  nginxProxy(upstream) {
    const pool = `upstream pool { server ${new URL(upstream).host}; keepalive 128; keepalive_requests 100000000; }`;
    return this.nginx(
      MEASURED_CORE,
      pool,
      'proxy_pass http://pool; proxy_http_version 1.1; proxy_set_header Connection "";',
    );
  }

  async nginx([command, ...pin], http, location) {
    const [port, folder] = [await freePort(), tempFolder().path];
    const temp = ['client_body', 'proxy', 'fastcgi', 'uwsgi', 'scgi'].map((kind) => `${kind}_temp_path ${folder};`);
    writeFileSync(
      join(folder, 'nginx.conf'),
      `daemon off; master_process off; pid ${folder}/pid; events { worker_connections 4096; }
       http { access_log off; keepalive_requests 100000000; ${temp.join(' ')} ${http}
              server { listen ${LOOPBACK}:${port}; location / { ${location} } } }`,
    );
    const child = spawn(command, [...pin, 'nginx', '-e', 'stderr', '-c', join(folder, 'nginx.conf')], {
      stdio: 'inherit',
    });
    const withdraw = atExit(() => child.kill());
    stoppable(() => withdraw() && child.kill() && once(child, 'exit'));
    const origin = `http://${LOOPBACK}:${port}`;
    await until(() => answers(origin));
    return { pid: child.pid, url: `${origin}/mcp` };
  }
}

function answers(origin) {
  return send(`${origin}/ready`, { agent: false, rejectUnauthorized: false }).catch(() => false);
}
