import { expect, test } from 'vitest';
import { challengeOf } from '../../src/credentials/challenge.ts';
import { coversUrl } from '../../src/credentials/issuer/resource-metadata.ts';
import { refusedByStatus } from '../../src/upstream/faults.ts';

test.each([
  ['Bearer error="insufficient_scope", scope="a b:c"', { error: 'insufficient_scope', scopes: ['a', 'b:c'] }],
  ['bearer Scope=a,resource_metadata = "https://x/y?a=1,b"', { scopes: ['a'], resourceMetadata: 'https://x/y?a=1,b' }],
  ['Basic realm="x", scope="no", Bearer scope="yes", DPoP scope="no"', { scopes: ['yes'] }],
  ['Bearer error_description="say \\"scope=admin\\"", scope="a"', { scopes: ['a'] }],
  [`Bearer scope="${'a '.repeat(2000)}"`, { scopes: [] }],
  [undefined, { status: 403, scopes: [] }],
])('a challenge is read (%#)', (header, expected) => {
  expect(challengeOf(refusedByStatus('crm', 403, header))).toMatchObject(expected);
});

test('only a 401 or 403 is a challenge', () => {
  expect(challengeOf(refusedByStatus('crm', 500, 'Bearer scope="a"'))).toBeUndefined();
});

test.each([
  ['https://crm.example.com/team/mcp', true],
  ['https://CRM.example.com/team/mcp/', true],
  ['https://crm.example.com', true],
  ['https://crm.example.com/te', false],
  ['https://crm.example.com/team/mcp/more', false],
  ['http://crm.example.com/team/mcp', false],
  ['https://other.example.com/team/mcp', false],
  ['crm', false],
])('the resource %s covers the server: %s', (resource, covers) => {
  expect(coversUrl(resource, 'https://crm.example.com/team/mcp')).toBe(covers);
});
