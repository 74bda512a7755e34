import http from 'node:http';
import { json } from 'node:stream/consumers';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { stopAll } from '../support/cleanup.js';
import { startGateway } from '../support/gateway.js';
import { startMockServer, tool } from '../support/mock-server.js';
import { listen } from '../support/ports.js';

const described = (name, description, properties) =>
  tool(name, { description, inputSchema: { type: 'object', properties } });
const TOOLS = [
  described('create_invoice', 'Creates a bill for a customer.'),
  described('get_user', 'Returns one person.'),
  described('delete_user', 'Removes one person.'),
  described('get_user_user_settings', 'What a user has set, for the user to get.'),
  described('parseHTTPHeaders', 'Reads them.'),
  described('report', 'Financial figures for a quarter.'),
  described('convert', 'Changes one thing into another.', {
    unit: { enum: ['celsius', 7], description: 'A temperature scale.' },
  }),
  described('tenki', '東京の天気予報を調べます。'),
  described('dingdan', '查询客户的订单状态'),
  described('akat', 'ตรวจสอบสภาพอากาศวันนี้'),
  described('nalssi', '주문을 취소합니다'),
  described('menu', 'La carte du café'),
  described('hire_car', 'Books a vehicle.'),
  described('payroll', 'Salaries.'),
];

let server;
let search;

async function searcher(more) {
  const rules = [
    { tool: 'payroll', action: 'deny' },
    { server: '*', action: 'allow' },
  ];
  const groups = { all: { servers: ['shop'], search: true } };
  const gateway = await startGateway({ mcpServers: { shop: { url: server.url } }, groups, rules, ...more });
  const host = await gateway.host('all');
  const ask = async (query, limit) =>
    (await host.call('search_tools', { query, limit })).result.structuredContent.tools.map(({ name }) =>
      name.slice('shop__'.length),
    );
  return Object.assign(ask, { gateway });
}

beforeAll(async () => {
  server = await startMockServer({ tools: TOOLS });
  search = await searcher();
});
afterAll(stopAll);

test.each([
  ['Could you please help me with creating invoices?', 'create_invoice'],
  ['delete user', 'delete_user'],
  ['get_user', 'get_user'],
  ['shop__get_user', 'get_user'],
  ['http header', 'parseHTTPHeaders'],
  ['finance', 'report'],
  ['temperature in Celsius', 'convert'],
  ['明日の天気', 'tenki'],
  ['我的订单在哪里', 'dingdan'],
  ['อากาศ', 'akat'],
  ['주문 취소', 'nalssi'],
  ['CAFE', 'menu'],
  ['ｉｎｖｏｉｃｅ', 'create_invoice'],
])('"%s" finds %s first', async (query, name) => {
  expect(await search(query, 1)).toEqual([name]);
});

test('a hidden tool is not found, and neither is anything for words that no tool has', async () => {
  for (const query of ['payroll salaries', 'zzz', '?!']) expect(await search(query)).toEqual([]);
});

test('embeddings find a tool by its meaning, hide what rules hide, and keywords go on while they fail', async () => {
  const meanings = [/vehicle|automobile/, /salar|wages/i, /invoice/];
  const seen = [];
  let status = 200;
  const service = await listen(
    http.createServer(async (request, response) => {
      const { input, model } = await json(request);
      seen.push([model, request.headers.authorization]);
      const data = input.map((text, index) => ({
        index,
        embedding: meanings.map((meaning) => Number(meaning.test(text))),
      }));
      response.writeHead(status).end(JSON.stringify({ data: data.reverse() }));
    }),
  );
  const embeddings = {
    url: `${service.origin}/v1/embeddings`,
    model: 'small',
    headers: { authorization: 'Bearer made-up' },
  };
  const blended = await searcher({ search: { embeddings } });
  await expect.poll(() => blended('automobile')).toEqual(['hire_car']);
  expect(await blended('wages')).toEqual([]);
  expect(seen[0]).toEqual(['small', 'Bearer made-up']);

  status = 500;
  expect(await blended('invoice')).toEqual(['create_invoice']);
  await expect.poll(() => JSON.stringify(blended.gateway.logs)).toContain('keywords alone');
});
