import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { officialStdio } from '../../support/servers.js';
import { install } from '../install.js';
import { PEERS, PUBLIC_SERVERS } from '../peers.js';

const FASTMCP_SERVER = fileURLToPath(new URL('fastmcp_server.py', import.meta.url));

/**
 * Public servers that work offline, and what to call on each. An entry has a `command`, which speaks stdio unless it is
 * given a `port` and `path`. `folder` is made afresh for each run, since some servers keep state there.
 */
export function publicServers(folder, ports) {
  const npm = (path, ...args) => ({
    command: process.execPath,
    args: [join(install(PUBLIC_SERVERS.npm), 'node_modules', path), ...args],
  });
  const python = (...args) => ({
    command: join(install(PEERS.python), 'bin/python'),
    args: [FASTMCP_SERVER, ...args],
    env: { FASTMCP_CHECK_FOR_UPDATES: 'off' },
  });
  const over = (path, start) => {
    const port = ports.pop();
    return { ...start(String(port)), port, path };
  };
  mkdirSync(folder, { recursive: true });
  writeFileSync(join(folder, 'note.txt'), 'Grüße 🌍\n');

  const everything = {
    calls: [
      ['echo', { message: 'héllo\n🌍' }],
      ['get-sum', { a: 1, b: 'two' }],
      ['get-tiny-image'],
      ['get-structured-content', { location: 'Chicago' }],
      ['get-resource-links', { count: 2 }],
      ['get-annotated-message', { messageType: 'error', includeImage: true }],
      ['trigger-long-running-operation', { duration: 0.3, steps: 3 }],
      ['trigger-sampling-request', { prompt: 'Hello' }],
      ['trigger-elicitation-request'],
    ],
    prompts: [['simple-prompt'], ['args-prompt', { city: 'Oslo' }]],
    reads: ['demo://resource/static/document/features.md'],
    completions: [['completable-prompt', 'department', 'E']],
  };
  const fastmcp = {
    calls: [['add', { a: 1, b: 2 }], ['add', { a: 'x' }], ['rows'], ['fail'], ['interview']],
    prompts: [['review', { code: 'x = 1' }]],
    reads: ['notes://index', 'notes://page/7', 'notes://none/at/all'],
  };
  const everythingOver = (transport, path) =>
    over(path, (PORT) => ({ ...officialStdio('everything', transport), env: { PORT } }));
  const context7 = '@upstash/context7-mcp/dist/index.js';
  const lookup = { calls: [['resolve-library-id', { libraryName: 7 }]] };
  const thought = (thoughtNumber) => [
    'sequentialthinking',
    { thought: 'Why?', nextThoughtNeeded: true, thoughtNumber, totalThoughts: 2 },
  ];

  return {
    everything: { ...officialStdio('everything'), ...everything },
    'everything-http': { ...everythingOver('streamableHttp', '/mcp'), ...everything },
    'everything-sse': { ...everythingOver('sse', '/sse'), ...everything },
    filesystem: {
      ...officialStdio('filesystem', folder),
      calls: [
        ['read_text_file', { path: join(folder, 'note.txt') }],
        ['read_text_file', { path: join(folder, 'none.txt') }],
      ],
    },
    memory: {
      ...officialStdio('memory'),
      env: { MEMORY_FILE_PATH: join(folder, 'memory.jsonl') },
      calls: [
        ['create_entities', { entities: [{ name: 'Portico', entityType: 'gateway', observations: ['small'] }] }],
        ['read_graph'],
        ['delete_entities', { entityNames: ['Portico'] }],
      ],
    },
    thinking: {
      ...npm('@modelcontextprotocol/server-sequential-thinking/dist/index.js'),
      calls: [thought(1), thought(2)],
    },
    playwright: { ...npm('@playwright/mcp/cli.js', '--headless', '--isolated'), calls: [['browser_navigate']] },
    devtools: {
      ...npm('chrome-devtools-mcp/out/Default/gen/src/bin/chrome-devtools-mcp.js', '--no-usage-statistics'),
      env: { CHROME_DEVTOOLS_MCP_NO_UPDATE_CHECKS: '1' },
      calls: [['click']],
    },
    context7: { ...npm(context7), ...lookup },
    'context7-http': {
      ...over('/mcp', (port) => npm(context7, '--transport', 'http', '--port', port)),
      headers: { authorization: 'Bearer ctx7sk-made-up' },
      ...lookup,
    },
    notion: { ...npm('@notionhq/notion-mcp-server/bin/cli.mjs'), calls: [['API-get-self']] },
    eslint: { ...npm('@eslint/mcp/src/mcp-cli.js'), calls: [['lint-files', { filePaths: [] }]] },
    charts: { ...npm('@antv/mcp-server-chart/build/index.js'), calls: [['generate_pie_chart', { data: [] }]] },
    calc: { ...npm('@coo-quack/calc-mcp/dist/index.js'), calls: [['math', { expression: '2^64' }]] },
    hello: {
      ...npm('mcp-hello-world/build/stdio.js'),
      calls: [['add', { a: 1, b: 2 }]],
      reads: ['hello://world', 'greeting://you'],
    },
    fetch: {
      command: join(install(PUBLIC_SERVERS.conda), 'bin/mcp-server-fetch'),
      args: [],
      calls: [['fetch', { url: 'no url' }]],
    },
    fastmcp: { ...python(), ...fastmcp },
    'fastmcp-http': { ...over('/mcp', python), ...fastmcp },
  };
}
