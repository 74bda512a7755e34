import { probed, vitalsOf } from '../../test/chaos/vitals.js';
import { open } from '../../test/support/http.js';
import { startMockServer } from '../../test/support/mock-server.js';
import { until } from '../../test/support/until.js';

const STREAMS = 1000;
const WARM_UP_STREAMS = 100;
const EVENTS = 5000;
const NAME = 'ticket.opened';

/** A server that sends as many events as a stream's arguments ask for, and then either ends it or stays quiet. */
function startServer() {
  const type = { name: NAME, delivery: ['push'], inputSchema: { type: 'object' }, payloadSchema: { type: 'object' } };
  const stream = (exchange) => {
    const { count } = exchange.params.arguments;
    const _meta = { 'io.modelcontextprotocol/subscriptionId': exchange.id };
    exchange.notify('notifications/events/active', { cursor: '0', heartbeatMs: 30_000, _meta });
    for (let i = 1; i <= count; i++) {
      const event = {
        eventId: `e${i}`,
        name: NAME,
        timestamp: new Date().toISOString(),
        data: { title: 'x'.repeat(200) },
      };
      exchange.notify('notifications/events/event', { ...event, cursor: `${i}`, _meta });
    }
    return count > 0 ? {} : undefined;
  };
  const capabilities = { extensions: { 'io.modelcontextprotocol/events': {} } };
  return startMockServer({ capabilities, on: { 'events/list': () => ({ events: [type] }), 'events/stream': stream } });
}

export default async function events(rig, compare) {
  const server = await startServer();
  const portico = await rig.portico({ mcpServers: { desk: { url: server.url } } }, probed().nodeArgs);
  const stream = (url, count, token = rig.token) => {
    const headers = { 'mcp-name': NAME, authorization: `Bearer ${token}` };
    return open(url, rig.request(url, 'events/stream', { name: NAME, arguments: { count } }, { headers }));
  };

  const tokens = await rig.tokens(WARM_UP_STREAMS + STREAMS);
  const idle = [];
  const heapWith = async (count) => {
    while (idle.length < count) idle.push(await stream(portico.endpoint('desk'), 0, tokens[idle.length]));
    await until(() => idle.every(({ notifications }) => notifications.length === 1));
    return (await vitalsOf(portico)).heap;
  };
  const before = await heapWith(WARM_UP_STREAMS);
  const kilobytes = Math.round(((await heapWith(tokens.length)) - before) / STREAMS / 1024);
  console.log(
    `\n### Idle event streams\n\n| | Heap |\n| --- | --- |\n| Each of ${STREAMS}, with its own caller | ${kilobytes} KB |`,
  );
  for (const each of idle) each.close();

  const burst = (url) => async () => {
    const started = performance.now();
    const { notifications } = await (await stream(url, EVENTS)).finished;
    if (notifications.length !== EVENTS + 1) throw new Error(`${url} sent ${notifications.length} notifications.`);
    return { ms: performance.now() - started };
  };
  await compare(`${EVENTS} events on one stream`, [
    { name: 'Directly', run: burst(server.url) },
    { name: 'Portico', against: 'Directly', run: burst(portico.endpoint('desk')) },
  ]);
}
