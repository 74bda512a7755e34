import { join } from 'node:path';
import { Client } from '@modelcontextprotocol/sdk/client/index.js';
import { StdioClientTransport } from '@modelcontextprotocol/sdk/client/stdio.js';
import { stoppable } from '../../support/cleanup.js';
import { install } from '../install.js';
import { PRODUCTS } from '../peers.js';

/** A host that speaks only stdio, with `mcp-remote` as its server. */
export function mcpRemote({ workstation, url, person }) {
  const command = join(install(PRODUCTS['mcp-remote']), 'node_modules/.bin/mcp-remote');

  // It runs the system's own xdg-open, which uses BROWSER only where there is no display.
  delete workstation.env.DISPLAY;

  async function chat() {
    const transport = new StdioClientTransport({ command, args: [url], env: workstation.env, stderr: 'pipe' });
    transport.stderr.on('data', (text) => (workstation.output += text));
    const client = new Client({ name: 'stdio-host', version: '1.0.0' });
    const end = stoppable(() => client.close());
    await client.connect(transport);
    return {
      tools: async () => (await client.listTools()).tools.map(({ name }) => name),
      call: (name, args = {}) => client.callTool({ name, arguments: args }).then(JSON.stringify, String),
      end,
    };
  }

  return {
    async signIn() {
      const [first] = await Promise.all([chat(), workstation.openedUrl().then(person.visit)]);
      await first.end();
    },
    chat,
  };
}
