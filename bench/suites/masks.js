import { load } from '../load.js';

const GUARDS = {
  'the four built-in masks': { mask: ['secrets', 'emails', 'cards', 'ibans'] },
  'the four, and a pattern': { mask: ['secrets', 'emails', 'cards', 'ibans'], patterns: { id: 'E[0-9]{6}' } },
};
const RESULTS = { 'A small result': 'small', '1 MB of prose': 'string-1MB', '1 MB of small values': 'values-1MB' };

/** On a result of 1 MB, calls a second are also megabytes a second. */
export default async function masks(rig, compare) {
  const url = `${(await rig.server()).url}?large=1`;
  const servers = ['no masks', ...Object.keys(GUARDS)];
  const portico = await rig.portico({
    mcpServers: Object.fromEntries(servers.map((_, i) => [`wiki-${i}`, { url }])),
    guards: Object.values(GUARDS).map((guard, i) => ({ server: `wiki-${i + 1}`, ...guard })),
  });
  const rows = Object.entries(RESULTS).flatMap(([result, tool]) =>
    servers.map((name, i) => {
      const options = { connections: 8, against: i > 0 ? `${result}, no masks` : undefined };
      return load(`${result}, ${name}`, portico, rig.call(portico.endpoint(`wiki-${i}`), tool), options);
    }),
  );
  await compare('Masks, 8 connections', rows);
}
