import { connect, createServer } from 'node:net';
import { stoppable } from '../../test/support/cleanup.js';
import { keeper } from '../../test/support/keeper.js';
import { ModernHost } from '../../test/support/modern-host.js';
import { timed } from '../load.js';

const ROUND_TRIP_MS = 50;
const NOTES = 200;

/** A call with many progress notes to a stdio server, on the replica that holds it and on another. */
export default async function relay(rig, compare) {
  const mcpServers = { notes: keeper() };
  const near = await rig.portico({ mcpServers });
  const { secret } = near.config;
  const redis = { ...near.config.redis, url: await distantRedis(rig.redis.port) };
  await near.stop();
  const replicas = [await rig.portico({ mcpServers, redis, secret }), await rig.portico({ mcpServers, redis, secret })];
  const [holder, other] = replicas.map((replica) => new ModernHost(replica.endpoint('notes'), { token: rig.token }));

  const call = (host, apartMs) => async () => {
    const params = { name: 'progress', arguments: { notes: NOTES, apartMs }, _meta: { progressToken: 1 } };
    const { messages } = await host.request('tools/call', params);
    if (messages.length !== NOTES + 1) throw new Error(`Only ${messages.length} messages arrived.`);
  };
  await call(holder)();
  await call(other)();
  await compare(`${NOTES} progress notes, with Redis ${ROUND_TRIP_MS} ms away`, [
    timed('At once, on the holder', call(holder)),
    timed('At once, relayed', call(other), { against: 'At once, on the holder' }),
    timed('2 ms apart, on the holder', call(holder, 2)),
    timed('2 ms apart, relayed', call(other, 2), { against: '2 ms apart, on the holder' }),
  ]);
}

/** The URL of a proxy that delays each direction by half of the round trip. */
async function distantRedis(port) {
  const pass = (from, to) => {
    from.setNoDelay().on('data', (chunk) => setTimeout(() => to.write(chunk), ROUND_TRIP_MS / 2));
    from.on('error', () => {}).on('close', () => to.destroy());
  };
  const proxy = createServer((client) => {
    const server = connect(port, '127.0.0.1');
    pass(client, server);
    pass(server, client);
  });
  await new Promise((resolve) => proxy.listen(0, '127.0.0.1', resolve));
  stoppable(() => void proxy.close());
  return `redis://127.0.0.1:${proxy.address().port}`;
}
