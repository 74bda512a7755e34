import { probed, vitalsOf } from '../../test/chaos/vitals.js';
import { send } from '../../test/support/http.js';
import { OTHER_CORE, pathOf } from '../rig.js';
import { Host } from './host.js';

export const TOOLS_A_SERVER = 10;

/** One replica on Redis with no rules or limits, a fleet of servers behind it, and the hosts that have connected. */
export class Company {
  hosts = [];

  /** `servers` is `legacy`, `modern` or `stdio`, and `hosts` one of the first two. */
  static async start(rig, { hosts, servers, ttlMs = 60_000 }, size) {
    const fleet = await rig.node([pathOf('company/fleet.js')], { TTL_MS: String(ttlMs) }, OTHER_CORE);
    const port = (await send(`${fleet.origin}/ready`)).text;
    const [command, ...pin] = OTHER_CORE;
    const entryOf = (name) =>
      servers === 'stdio'
        ? { command, args: [...pin, process.execPath, pathOf('company/stdio-shim.js'), port, name] }
        : { url: `${fleet.origin}/${servers}/${name}` };
    const mcpServers = Object.fromEntries(Array.from({ length: size }, (_, i) => [`s${i}`, entryOf(`s${i}`)]));
    const gateway = await rig.portico({ mcpServers, rules: [], limits: [] }, probed().nodeArgs);
    return Object.assign(new Company(), {
      rig,
      fleet,
      gateway,
      isModern: hosts === 'modern',
      tools: size * TOOLS_A_SERVER,
    });
  }

  /** Hosts of different people, who have not connected yet. */
  async people(count) {
    const tokens = await this.rig.tokens(count);
    const hosts = tokens.map((token) => new Host(this.gateway.endpoint(), token, this.isModern));
    this.hosts.push(...hosts);
    return hosts;
  }

  /** Connects hosts a hundred at a time, and leaves them idle. */
  async settle(hosts) {
    for (let at = 0; at < hosts.length; at += 100)
      await Promise.all(hosts.slice(at, at + 100).map((host) => host.connect()));
    for (const host of hosts) host.rest();
  }

  /** For each server that has been asked anything: its `requests`, `lists` and `processes`. */
  async counts() {
    return Object.values(JSON.parse((await send(`${this.fleet.origin}/control/counts`)).text));
  }

  set(query) {
    return send(`${this.fleet.origin}/control/set?server=s0&${query}`);
  }

  vitals() {
    return vitalsOf(this.gateway);
  }

  async redisCommands() {
    return Number(/total_commands_processed:(\d+)/.exec(await this.rig.redis.command('info', 'stats'))[1]);
  }

  async stop() {
    for (const host of this.hosts) host.close();
    await this.gateway.stop();
    await this.fleet.stop();
  }
}
