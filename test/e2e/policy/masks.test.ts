import { afterAll, beforeAll, expect, test } from 'vitest';
import { stopAll } from '../../support/cleanup.js';
import { LegacyHost } from '../../support/legacy-host.js';
import { startMockServer, textResult, tool } from '../../support/mock-server.js';
import { CARD, GITHUB_TOKEN, IBAN } from '../../support/private-values.js';
import { connectLegacy, connectModern } from '../../support/sdk-clients.js';
import { startWithIssuer, textOf } from './signed-in.js';

const EMAIL = 'customer@example.com';
const PRIVATE = `${EMAIL} ${CARD} ${IBAN} ${GITHUB_TOKEN} E123456`;
const MASKED = '[masked:emails] [masked:cards] [masked:ibans] [masked:secrets] [masked:staff-id]';
const outputSchema = {
  type: 'object',
  properties: { email: { type: 'string', format: 'email' }, staff: { type: 'string', pattern: '^E[0-9]{6}$' } },
};

let crm, gateway, host;

beforeAll(async () => {
  const record = { email: EMAIL, staff: 'E123456' };
  const on = {
    find: () => textResult(PRIVATE),
    record: () => ({ ...textResult(JSON.stringify(record)), structuredContent: record }),
    broken: (exchange) => exchange.fail(-32603, PRIVATE, { data: { row: PRIVATE } }),
    slow(exchange) {
      exchange.notify('notifications/progress', {
        progressToken: exchange.params._meta.progressToken,
        progress: 1,
        message: PRIVATE,
      });
      return textResult('done');
    },
    'resources/read': ({ params }) => ({
      contents: [{ uri: params.uri, text: PRIVATE }],
      ttlMs: 60_000,
      cacheScope: 'public',
    }),
    'prompts/get': () => ({ messages: [{ role: 'user', content: { type: 'text', text: PRIVATE } }] }),
  };
  const tools = [tool('record', { outputSchema }), ...['find', 'broken', 'slow', 'post'].map((name) => tool(name))];
  crm = await startMockServer({ on, tools, capabilities: { tools: {}, resources: {}, prompts: {} } });
  gateway = await startWithIssuer({
    mcpServers: { crm: { url: crm.url }, open: { url: crm.url } },
    guards: [
      { server: 'crm', mask: ['secrets', 'emails', 'cards', 'ibans'], patterns: { 'staff-id': 'E[0-9]{6}' } },
      { server: 'open', tool: 'post', mask: ['secrets'], on: ['request'] },
    ],
  });
  host = await gateway.hostWith('crm', {});
});
afterAll(stopAll);

test('a result is masked for hosts of both eras, and the audit record counts the values without holding them', async () => {
  const reply = await host.call('find');
  const legacy = await LegacyHost.connect(gateway.endpoint(), { token: host.token });
  expect([textOf(reply), textOf(await legacy.call('crm__find')), textOf(await legacy.call('open__find'))]).toEqual([
    MASKED,
    MASKED,
    PRIVATE,
  ]);
  expect((await gateway.auditOf(reply)).masked).toEqual({ emails: 1, cards: 1, ibans: 1, secrets: 1, 'staff-id': 1 });
  expect(JSON.stringify([gateway.audit, gateway.logs])).not.toContain(EMAIL);
});

test('errors, progress, prompts and resources are masked, also from the cache', async () => {
  expect((await host.call('broken')).error).toEqual({ code: -32603, message: MASKED, data: { row: MASKED } });
  const { notifications } = await host.call('slow', {}, { meta: { progressToken: 'E000001' } });
  expect(notifications[0].params).toMatchObject({ progressToken: 'E000001', message: MASKED });
  expect((await host.request('prompts/get', { name: 'p' })).result.messages[0].content.text).toBe(MASKED);
  for (const _ of [1, 2])
    expect((await host.request('resources/read', { uri: 'crm://1' })).result.contents[0].text).toBe(MASKED);
});

test.for([connectModern, connectLegacy])(
  'an official client accepts masked structured content (%#)',
  async (connect) => {
    const client = await connect(gateway.endpoint('crm'), { token: host.token });
    await client.listTools();
    const { structuredContent, content } = await client.callTool({ name: 'record', arguments: {} });
    expect(structuredContent).toEqual({ email: 'masked@example.invalid', staff: 'E000000' });
    expect(JSON.parse(content[0].text)).toEqual({ email: '[masked:emails]', staff: '[masked:staff-id]' });
  },
);

test('arguments are masked only where the guard asks for it', async () => {
  await host.call('post', { to: EMAIL });
  await (await gateway.hostWith('open', {})).call('post', { body: `key ${GITHUB_TOKEN}` });
  expect(crm.received('post').map(({ params }) => params.arguments)).toEqual([
    { to: EMAIL },
    { body: 'key [masked:secrets]' },
  ]);
});
