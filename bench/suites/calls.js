import { load } from '../load.js';

const FASTIFY = '`@fastify/http-proxy`';

/** The headline: a small call with everything on, beside a proxy that checks nothing, and two limits. */
export default async function calls(rig, compare) {
  const server = await rig.fixedServer();
  const portico = await rig.portico({ mcpServers: { wiki: { url: server.url } } });
  const [fastify, bare] = [await rig.fastify(server.url), await rig.bare(server.url)];
  const nginx = await rig.nginxProxy(server.url);
  const rows = (connections) => [
    load(FASTIFY, fastify, rig.call(fastify.url), { connections }),
    load('Portico', portico, rig.call(portico.endpoint('wiki')), { connections, against: FASTIFY }),
    load('Node and undici alone', bare, rig.call(bare.url), { connections, against: FASTIFY }),
    load('nginx', nginx, rig.call(nginx.url), { connections, against: FASTIFY }),
  ];
  await compare('A small call, 64 connections', rows(64));
  await compare('A small call, one connection', rows(1));
}
