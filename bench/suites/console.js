import { startBrowser } from '../../test/support/browser.js';
import { tempFolder } from '../../test/support/cleanup.js';
import { startMockServer, tool } from '../../test/support/mock-server.js';
import { fillHistory } from '../history-data.js';
import { timed } from '../load.js';

const SERVERS = 300;
const TOOLS_EACH = 67;
const CALLS = Number(process.env.HISTORY_CALLS ?? 1_000_000);

/** Each page, and what shows that it is usable. */
const PAGES = {
  Overview: ['', 'section[aria-label="Busiest servers"] tbody tr'],
  Servers: ['servers', 'tbody tr'],
  "A server's tools": ['servers/server-1?tab=tools', '.terms dt'],
  'A review': ['servers/server-0?tab=review', '.change'],
  History: ['history', 'tbody tr'],
  "One tool's failures": ['history?server=server-3&name=search_documents_31&outcome=error', 'tbody tr'],
  "A month's usage by team": ['usage?days=30', 'tbody tr'],
  "A month's usage by tool": ['usage?days=30&by=server,name', 'tbody tr'],
  'Access to /mcp': ['access?user=user-a&groups=staff', 'tbody tr'],
  Connect: ['connect', '.hosts'],
};

/** How long each page of the console takes to load in a large company. */
export default async function consolePages(rig, compare) {
  const description = 'Searches the documents that the caller may read, and returns the best matches with their links.';
  const tools = Array.from({ length: TOOLS_EACH }, (_, index) => tool(`search_documents_${index}`, { description }));
  const { url } = await startMockServer({ on: { 'tools/list': () => ({ tools, ttlMs: 300_000 }) } });
  const entries = Array.from({ length: SERVERS }, (_, index) => [`server-${index}`, { url, pin: index % 10 === 0 }]);
  const stateDir = tempFolder().path;
  await fillHistory({ stateDir }, CALLS);
  const history = { keepCalls: '40d', maxSize: '100GiB' };
  const portico = await rig.portico({ mcpServers: Object.fromEntries(entries), history, stateDir, redis: undefined });
  await portico.admin('/api/servers');

  const page = await (await startBrowser()).newPage({ viewport: { width: 1240, height: 800 } });
  await page.goto(`${portico.adminUrl}/console#token=${portico.config.admin.token}`);
  const rows = Object.entries(PAGES).map(([name, [place, usable]]) =>
    timed(name, async () => {
      await page.goto('about:blank');
      await page.goto(`${portico.adminUrl}/console#/${place}`);
      await page.waitForFunction((selector) => document.querySelector(selector), usable);
    }),
  );
  const tallies = [SERVERS * TOOLS_EACH, CALLS].map((count) => count.toLocaleString('en'));
  await compare(`Loading a page, with ${SERVERS} servers, ${tallies[0]} tools and ${tallies[1]} calls`, rows);
}
