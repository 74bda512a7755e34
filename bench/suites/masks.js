import { load } from '../load.js';

const mask = ['secrets', 'emails', 'cards', 'ibans'];

/** On a result of 1 MB, calls a second are also megabytes a second. */
export default async function masks(rig, compare) {
  const server = { url: `${(await rig.server()).url}?large=1` };
  const portico = await rig.portico({
    mcpServers: { plain: server, masked: server, patterned: server },
    guards: [
      { server: 'masked', mask },
      { server: 'patterned', mask, patterns: { id: 'E[0-9]{6}' } },
    ],
  });
  const row = (name, endpoint, tool, against) =>
    load(name, portico, rig.call(portico.endpoint(endpoint), tool), { connections: 8, against });
  const [prose, values] = ['Prose, no masks', 'Small values, no masks'];
  await compare('Masks on results of 1 MB, 8 connections', [
    row(prose, 'plain', 'string-1MB'),
    row('Prose, all four masks', 'masked', 'string-1MB', prose),
    row('Prose, all four and a pattern', 'patterned', 'string-1MB', prose),
    row(values, 'plain', 'values-1MB'),
    row('Small values, all four masks', 'masked', 'values-1MB', values),
  ]);
}
