import { connectLegacy, connectSse } from '../../test/support/sdk-clients.js';

const STREAMABLE = 'Streamable HTTP';

/** One call at a time from the official 1.x client, over each of its transports. */
export default async function sse(rig, compare) {
  const mcpServers = { wiki: { url: `${(await rig.server()).url}?large=1` } };
  const holder = await rig.portico({ mcpServers });
  const { redis, secret } = holder.config;
  const other = await rig.portico({ mcpServers, redis, secret });
  const { token } = rig;
  const postToOther = (url, init) =>
    fetch(init.method === 'POST' ? `${url}`.replace(holder.url, other.url) : url, init);
  const clients = {
    [STREAMABLE]: await connectLegacy(holder.endpoint('wiki'), { token }),
    'HTTP+SSE': await connectSse(`${holder.url}/sse/wiki`, { token }),
    'HTTP+SSE, posting to another replica': await connectSse(`${holder.url}/sse/wiki`, {
      token,
      transport: { fetch: postToOther },
    }),
  };

  const rows = (tool) =>
    Object.entries(clients).map(([name, client]) => ({
      name,
      against: name === STREAMABLE ? undefined : STREAMABLE,
      async run({ seconds }) {
        const started = performance.now();
        let calls = 0;
        for (; performance.now() - started < seconds * 1000; calls++) await client.callTool({ name: tool });
        return { ms: (performance.now() - started) / calls };
      },
    }));
  await compare('A small call from a legacy host', rows('small'));
  await compare('A result of 1 MB', rows('base64-1MB'));
}
