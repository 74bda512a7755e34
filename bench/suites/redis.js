import { load } from '../load.js';
import { STDIO_SERVER } from '../rig.js';

const USERS = 10_000;
/** Too small to reserve ahead, so that every call asks Redis. */
const TIGHT_LIMIT = { per: 'user', max: 50, window: '1s' };

/** What one busy replica costs Redis. Each row's gateways run alone, so that Redis works for nothing else. */
export default async function redis(rig, compare) {
  const server = await rig.server();
  const mcpServers = {
    wiki: { url: (await rig.fixedServer()).url },
    legacy: { url: `${server.url}?legacy=1` },
    stdio: STDIO_SERVER,
  };
  const measure = async (name, config, requestOf, options) => {
    const portico = await rig.portico({ mcpServers, ...config });
    await compare(name, [load(name, portico, await requestOf(portico), { redis: rig.redis, ...options })]);
    await portico.stop();
  };
  const small = (portico) => rig.call(portico.endpoint('wiki'));

  await measure('One user', {}, small);
  await measure('Legacy host, legacy server', {}, (portico) => rig.legacyCall(portico.endpoint('legacy')));
  const tokens = await rig.tokens(USERS);
  await measure('10,000 users, under the default limit', { limits: undefined }, small, { tokens });
  await measure('10,000 users, under a limit of 50 a second', { limits: [TIGHT_LIMIT] }, small, { tokens });

  const holder = await rig.portico({ mcpServers });
  await load('The holder', holder, rig.call(holder.endpoint('stdio'))).run({ seconds: 1 });
  const { redis: store, secret } = holder.config;
  await measure('A stdio server that another replica holds', { redis: store, secret }, (portico) =>
    rig.call(portico.endpoint('stdio')),
  );
}
