import { expect, test } from 'vitest';
import { parseConfig } from '../../src/config/load.ts';

const parse = (config) => parseConfig(JSON.stringify({ mcpServers: {}, stateDir: 'state', ...config }), 'portico.yaml');
const access = (admins) => ({ admin: { access: { admins } } });

test.each([
  [access({}), 'must name domains, emails, groups or roles'],
  [access({ everyone: true }), 'everyone'],
  [access({ groups: ['platform'] }), 'no one has without "auth.login"'],
  [
    { ...access({ emails: ['a@example.com'] }), auth: { issuers: [{ issuer: 'https://id.example.com' }] } },
    'needs "auth.login"',
  ],
])('roles that no one could have, or everyone would, are refused: %j', (config, reason) => {
  expect(() => parse(config)).toThrow(reason);
});

test('owners without admin.access are pointed out', () => {
  const mcpServers = { orders: { url: 'https://orders.example.com/mcp', owners: { emails: ['a@example.com'] } } };
  expect(parse({ mcpServers }).notes).toEqual([expect.stringContaining('has no effect without "admin.access"')]);
  expect(parse({ mcpServers, ...access({ emails: ['b@example.com'] }) }).notes).toEqual([]);
});
