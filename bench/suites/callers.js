import { load } from '../load.js';

const USERS = 10_000;

export default async function callers(rig, compare) {
  const server = await rig.fixedServer();
  const mcpServers = { wiki: { url: server.url } };
  const portico = await rig.portico({ mcpServers });
  const crowded = await rig.portico({ mcpServers, limits: undefined });
  const tokens = await rig.tokens(USERS);
  const { key } = (await portico.admin('/api/keys', { body: { name: 'bench', groups: ['staff'] } })).json;
  const call = rig.call(portico.endpoint('wiki'));
  const withKey = { ...call, headers: { ...call.headers, authorization: `Bearer ${key}` } };
  const against = 'One token';
  await compare('Callers and endpoints', [
    load(against, portico, call),
    load('One key', portico, withKey, { against }),
    load('Through `/mcp`', portico, rig.call(portico.endpoint(), 'wiki__small'), { against }),
    load('10,000 users in rotation, under the default limit', crowded, rig.call(crowded.endpoint('wiki')), {
      against,
      tokens,
    }),
  ]);

  const fastify = await rig.fastify(server.url);
  const crowd = { tokens, connections: 900 };
  await compare('10,000 users on 900 connections', [
    load('Fastify', fastify, rig.call(fastify.url), crowd),
    load('Portico', crowded, rig.call(crowded.endpoint('wiki')), { ...crowd, against: 'Fastify' }),
  ]);
}
