// SEARCH_SETS names JSON files, with commas between them, each `{ tools: [definition], queries: [[text, toolName]] }`.
import { readFileSync } from 'node:fs';
import { basename } from 'node:path';
import { startMockServer } from '../../test/support/mock-server.js';
import { ModernHost } from '../../test/support/modern-host.js';
import { timed } from '../load.js';

const MANY = 20_000;
const SERVERS = 50;
const MADE_UP = {
  tools: Array.from({ length: 400 }, (_, i) => ({
    name: `find_records_${i}`,
    description: `Finds the records of kind ${i} that match a few words, and returns the newest first.`,
    inputSchema: { type: 'object' },
  })),
  queries: [['find the newest records that match my words']],
};

async function searcher(rig, lists) {
  const serve = (tools) =>
    startMockServer({ on: { 'tools/list': () => ({ tools, ttlMs: 3_600_000, cacheScope: 'public' }) } });
  const mocks = await Promise.all(lists.map(serve));
  const mcpServers = Object.fromEntries(mocks.map(({ url }, i) => [`s${i}`, { url }]));
  const gateway = await rig.portico({
    mcpServers,
    groups: { all: { servers: Object.keys(mcpServers), search: true } },
  });
  const host = new ModernHost(gateway.endpoint('all'), { token: rig.token });
  return async (query) => (await host.call('search_tools', { query })).result.structuredContent.tools;
}

/** Names may be changed to fit hosts, so a tool is known by its position, which is put in its `_meta`. */
async function accuracy(rig, file, { tools, queries }) {
  const search = await searcher(rig, [tools.map((tool, position) => ({ ...tool, _meta: { position } }))]);
  let found = 0;
  for (const [query, name] of queries) {
    if ((await search(query)).some(({ _meta }) => tools[_meta.position].name === name)) found++;
  }
  const share = ((100 * found) / queries.length).toFixed(1);
  console.log(
    `\n${basename(file)}: the right one of ${tools.length} tools is in the top five for ${share}% of ${queries.length} queries`,
  );
}

export default async function search(rig, compare) {
  const files = process.env.SEARCH_SETS?.split(',') ?? [];
  const sets = files.map((file) => JSON.parse(readFileSync(file, 'utf8')));
  for (const [i, set] of sets.entries()) await accuracy(rig, files[i], set);

  const { tools, queries } = sets.at(-1) ?? MADE_UP;
  const copy = (n) => ({ ...tools[n % tools.length], name: `${tools[n % tools.length].name}_${n}` });
  const lists = Array.from({ length: SERVERS }, (_, i) =>
    Array.from({ length: MANY / SERVERS }, (_, j) => copy(j * SERVERS + i)),
  );
  const rows = [];
  for (const [name, chosen] of [
    ['400 tools', lists.slice(0, 1)],
    ['20,000 tools on 50 servers', lists],
  ]) {
    const ask = await searcher(rig, chosen);
    let next = 0;
    rows.push(
      timed(name, () => ask(queries[next++ % queries.length][0]).then(() => {}), {
        times: 100,
        against: rows[0]?.name,
      }),
    );
  }
  await compare('One search', rows);
}
