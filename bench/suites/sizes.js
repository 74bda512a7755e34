import { load } from '../load.js';
import { payload, SHAPES, SIZES } from '../peers/results.js';

const QUERIES = { wiki: '', streaming: '&sse=1', legacy: '&sse=1&legacy=1' };

export default async function sizes(rig, compare) {
  const server = await rig.server();
  const mcpServers = Object.fromEntries(
    Object.entries(QUERIES).map(([name, query]) => [name, { url: `${server.url}?large=1${query}` }]),
  );
  const portico = await rig.portico({ mcpServers });
  const fastify = await rig.fastify(server.url);
  const pairs = (toolOf, argsOf) =>
    Object.entries(SIZES).flatMap(([size, bytes]) =>
      Object.entries(SHAPES).flatMap(([shape, words]) => {
        const call = (url) => rig.call(url, toolOf(shape, size), argsOf(shape, bytes));
        const against = `${size} as ${words}, Fastify`;
        const connections = 8;
        return [
          load(against, fastify, call(fastify.url), { connections }),
          load(`${size} as ${words}, Portico`, portico, call(portico.endpoint('wiki')), { connections, against }),
        ];
      }),
    );
  await compare(
    'Large results, 8 connections',
    pairs(
      (shape, size) => `${shape}-${size}`,
      () => undefined,
    ),
  );
  await compare(
    'Large arguments, 8 connections',
    pairs(() => 'small', payload),
  );

  const [tool, against] = ['string-1MB', 'Streamed, Fastify'];
  const row = (name, request) => load(name, portico, request, { connections: 8, against });
  await compare('1 MB of prose on other paths, 8 connections', [
    load(against, fastify, rig.call(`${fastify.url}?sse=1`, tool), { connections: 8 }),
    row('Streamed, Portico', rig.call(portico.endpoint('streaming'), tool)),
    row('Streamed, through `/mcp`', rig.call(portico.endpoint(), `streaming__${tool}`)),
    row('Streamed, across both bridges', await rig.legacyCall(portico.endpoint('legacy'), tool)),
  ]);
}
