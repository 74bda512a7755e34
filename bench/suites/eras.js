import { load } from '../load.js';
import { MEASURED_CORE, pathOf, STDIO_SERVER } from '../rig.js';

export default async function eras(rig, compare) {
  const server = await rig.server();
  const portico = await rig.portico({
    mcpServers: {
      modern: { url: server.url },
      legacy: { url: `${server.url}?legacy=1` },
      stdio: STDIO_SERVER,
    },
  });
  const against = 'Modern host, modern server';
  await compare('Across the eras', [
    load(against, portico, rig.call(portico.endpoint('modern'))),
    load('The same, with a streamed reply', portico, rig.call(portico.endpoint('modern'), 'streamed'), { against }),
    load('Legacy host, modern server', portico, await rig.legacyCall(portico.endpoint('modern')), { against }),
    load('Modern host, legacy server', portico, rig.call(portico.endpoint('legacy')), { against }),
    load('Legacy host, legacy server', portico, await rig.legacyCall(portico.endpoint('legacy')), { against }),
  ]);

  const program = pathOf('../node_modules/mcp-proxy/dist/bin/mcp-proxy.mjs');
  const stdio = [STDIO_SERVER.command, ...STDIO_SERVER.args];
  const proxy = await rig.node([program, '--host', '127.0.0.1', '--port', '$PORT', '--', ...stdio], {}, MEASURED_CORE);
  await compare('A stdio server', [
    load('`mcp-proxy`', proxy, rig.call(proxy.url)),
    load('Portico', portico, rig.call(portico.endpoint('stdio')), { against: '`mcp-proxy`' }),
  ]);
}
