import { expect, test } from 'vitest';
import { parseConfig } from '../../src/config/load.ts';
import { parseServerEntry } from '../../src/config/server-entry.ts';

const url = 'http://hr.internal/mcp';
const mcpServers = { hr: { url }, 'Team Wiki': { url } };
const load = (config) => parseConfig(JSON.stringify({ mcpServers, ...config }), 'portico.yaml');
const deny = (selector) => ({ rules: [{ ...selector, action: 'deny' }] });

test.each([
  [deny({ tool: 'hr__deploy' }), 'Write server: "hr", tool: "deploy"'],
  [deny({ server: 'hr', tool: ['get', 'hr__*'] }), 'Write server: "hr", tool: "*"'],
  [deny({ tool: '*__delete*' }), 'Write server: "*", tool: "delete*"'],
  [deny({ tool: 'mcp__hr__deploy' }), 'Write server: "hr", tool: "deploy"'],
  [deny({ prompt: 'Team_Wiki__draft' }), 'Write server: "team-wiki", prompt: "draft"'],
  [deny({ resource: 'hr+file:///pay/*' }), 'Write server: "hr", resource: "file:///pay/*"'],
  [deny({ when: "name == 'hr__deploy'" }), "Write server == 'hr' && name == 'deploy'"],
  [deny({ when: "server == 'Team Wiki'" }), 'is served as "team-wiki"'],
  [{ guards: [{ url, tool: 'hr__lookup' }] }, 'guards[0].tool has "hr__lookup"'],
  [{ limits: [{ tool: 'hr__lookup', concurrent: 1 }] }, 'limits[0].tool has "hr__lookup"'],
  [{ ...deny({ server: 'staff' }), groups: { staff: { servers: ['hr'] } } }, 'Write server: [hr]'],
  [{ groups: { staff: { servers: ['hr'], tools: ['get*'] } } }, 'such as "hr__get*"'],
  [{ mcpServers: { hr: { url, exclude: ['hr__wipe'] } } }, 'Write "wipe"'],
])('%j could never match, and the error has the right spelling', (config, spelling) => {
  expect(() => load(config)).toThrow(spelling);
});

test.each([
  { tool: 'files__read' },
  { server: 'Team Wiki', tool: ['hr__deploy', '*__delete'] },
  { resource: ['git+ssh://*', '*'] },
])("%j may be a server's own name", (selector) => {
  expect(load(deny(selector)).notes).toEqual([]);
});

test('a rule that an earlier one always decides for is pointed out', () => {
  const rules = [
    { server: 'hr', tool: 'get*', action: 'allow' },
    { server: 'hr', tool: 'getPay', action: 'deny' },
    { tool: 'getPay', action: 'deny' },
    { server: 'hr', action: 'deny' },
  ];
  expect(load({ rules }).notes).toEqual([expect.stringContaining('rules[1] is never reached, since rules[0] decides')]);
});

test('the admin API refuses a server whose rule is written with a merged name', () => {
  const { config } = load(deny({ tool: 'crm__wipe' }));
  expect(parseServerEntry('CRM', { url }, config).problems).toEqual([
    expect.stringContaining('server: "crm", tool: "wipe"'),
  ]);
  expect(parseServerEntry('other', { url }, config).slug).toBe('other');
});
