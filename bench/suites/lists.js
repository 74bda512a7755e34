import { request } from 'undici';
import { megabytesOf, timed } from '../load.js';

const SIZES = [
  { servers: 1, tools: 20, times: 1000 },
  { servers: 50, tools: 2000, times: 200 },
  { servers: 50, tools: 20_000, times: 30 },
];

/** Reads the reply to its last byte. Parsing it would cost a host the same on either path. */
function lister(rig, url, tools) {
  const { headers, body } = rig.request(url, 'tools/list');
  return async () => {
    const reply = await request(url, { method: 'POST', headers, body });
    let bytes = 0;
    for await (const chunk of reply.body) bytes += chunk.length;
    if (reply.statusCode !== 200 || bytes < tools * 300) {
      throw new Error(`${url} gave ${reply.statusCode}, ${bytes} bytes`);
    }
  };
}

export default async function lists(rig, compare) {
  const server = await rig.server();
  for (const { servers, tools, times } of SIZES) {
    const urls = (ttlMs) =>
      Array.from({ length: servers }, (_, i) => `${server.url}?tools=${tools / servers}&ttlMs=${ttlMs}&n=${i}`);
    const start = (ttlMs) =>
      rig.portico({ mcpServers: Object.fromEntries(urls(ttlMs).map((url, i) => [`s${i}`, { url }])) });
    const [warm, cold] = [await start(3_600_000), await start(0)];

    const against = 'Directly, all at once';
    const direct = urls(0).map((url) => lister(rig, url, tools / servers));
    const atOnce = async () => void (await Promise.all(direct.map((list) => list())));
    const inTurn = async () => {
      for (const list of direct) await list();
    };
    const through = (name, gateway) => {
      const { run } = timed(name, lister(rig, gateway.endpoint(), tools), { times });
      return {
        name,
        against,
        run: async () => ({ ...(await run()), megabytes: megabytesOf(gateway.process.child.pid) }),
      };
    };
    await compare(`${tools.toLocaleString('en')} tools on ${servers === 1 ? 'one server' : `${servers} servers`}`, [
      timed(against, atOnce, { times }),
      timed('Directly, in turn', inTurn, { against, times }),
      through('`/mcp`, warm', warm),
      through('`/mcp`, with nothing cacheable', cold),
    ]);
    await Promise.all([warm.stop(), cold.stop()]);
  }
}
