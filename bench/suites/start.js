import { execFile } from 'node:child_process';
import { setTimeout as sleep } from 'node:timers/promises';
import { promisify } from 'node:util';
import { megabytesOf, timed } from '../load.js';

const SETTLE_MS = 1500;
/** V8 gives back what start-up left behind only after a while: on Node 24, after 100 s. */
const IDLE_MS = 120_000;

export default async function start(rig, compare) {
  const mcpServers = { wiki: { url: (await rig.fixedServer()).url } };
  const shared = await rig.portico({ mcpServers });
  const embedded = await rig.portico({ mcpServers, redis: undefined, auth: undefined, rules: undefined });
  const boot = (name, gateway) => ({
    name,
    async run() {
      await gateway.kill('SIGTERM');
      const startedAt = performance.now();
      await gateway.start();
      const ms = performance.now() - startedAt;
      await sleep(SETTLE_MS);
      return { ms, megabytes: megabytesOf(gateway.process.child.pid) };
    },
  });
  await compare('Start-up, and memory when ready', [
    timed('Node, running nothing', () => promisify(execFile)(process.execPath, ['-e', '']).then(() => {})),
    boot('`portico serve` to ready, with Redis and rules', shared),
    boot('`portico serve` to ready, with embedded state', embedded),
    timed('`portico token`', () => embedded.cli('token').then(() => {})),
  ]);

  await sleep(IDLE_MS);
  const [withRedis, without] = [shared, embedded].map(({ process }) => megabytesOf(process.child.pid).toFixed(0));
  console.log(
    `\nAfter ${IDLE_MS / 1000} s idle: ${withRedis} MB with Redis and rules, ${without} MB with embedded state.`,
  );
}
