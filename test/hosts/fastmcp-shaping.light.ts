import { fileURLToPath } from 'node:url';
import { afterAll, expect, test } from 'vitest';
import { stopAll } from '../support/cleanup.js';
import { startGateway } from '../support/gateway.js';
import { connectLegacy, connectModern } from '../support/sdk-clients.js';
import { install } from './install.js';
import { PEERS } from './peers.js';

afterAll(stopAll);

test('both official clients accept the shaped tools of a FastMCP server, and their results', async () => {
  const tools = {
    get_order: {
      name: 'order',
      arguments: { tenant: { value: 'acme' }, limit: { default: 20 } },
      result: { drop: ['buyer.phone'] },
    },
    list_people: { result: { keep: ['result.name'] } },
  };
  const command = `${install(PEERS.python)}/bin/python`;
  const args = [fileURLToPath(new URL('fastmcp-shaping-server.py', import.meta.url))];
  const gateway = await startGateway({
    mcpServers: { orders: { command, args, env: { FASTMCP_CHECK_FOR_UPDATES: 'off' }, tools } },
  });
  for (const connect of [connectLegacy, connectModern]) {
    const client = await connect(gateway.endpoint('orders'), { token: await gateway.token() });
    expect(Object.keys((await client.listTools()).tools[0].inputSchema.properties)).toEqual(['limit']);
    const order = await client.callTool({ name: 'order', arguments: { Tenant: 'rival' } });
    const expected = {
      tenant: 'acme',
      limit: 20,
      buyer: { name: 'buyer' },
      seller: { name: 'seller', phone: '555-0199' },
    };
    expect([order.structuredContent, JSON.parse(order.content[0].text)]).toEqual([expected, expected]);
    const people = await client.callTool({ name: 'list_people', arguments: {} });
    expect([people.structuredContent, people.content[0].text]).toEqual([
      { result: [{ name: 'buyer' }] },
      '[{"name":"buyer"}]',
    ]);
  }
});
