import { expect, test } from 'vitest';
import { WebhookStore } from '../../src/gateway/extensions/events/webhooks/webhook-store.ts';

/** As it is stored. Later releases must go on reading it. */
const FORMAT_1 = {
  format: 1,
  id: 'sub_sample',
  caller: {
    issuer: 'https://id.example.com',
    subject: 'user-a',
    key: 'caller-key',
    email: 'user-a@example.com',
    groups: ['staff'],
    machine: false,
    scopes: ['mcp'],
    claims: { sub: 'user-a' },
  },
  requestId: 'request-1',
  endpoint: '',
  server: 'ops',
  name: 'incident.created',
  hostName: 'ops__incident.created',
  arguments: '{}',
  url: 'https://host.example.com/hooks',
  secret: `whsec_${'A'.repeat(32)}`,
  previous: { secret: `whsec_${'B'.repeat(32)}`, until: 1_800_000_000_000 },
  expiresAt: 1_800_000_000_000,
};

test('a webhook subscription of format 1 opens whole', async () => {
  const vault = { read: async (key, schema) => (key === 'webhook:sub_sample' ? schema.parse(FORMAT_1) : undefined) };
  expect(await new WebhookStore({ vault }).get('sub_sample')).toEqual(FORMAT_1);
});
