import fc from 'fast-check';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { exposeName } from '../../../src/gateway/routing/names.ts';
import { stopAll } from '../../support/cleanup.js';
import { LegacyHost } from '../../support/legacy-host.js';
import { startMockServer, tool } from '../../support/mock-server.js';
import { namesIn, startWithIssuer } from './signed-in.js';

const { FUZZ_RUNS = 30, FUZZ_SEED = 20260728 } = process.env;
const SERVERS = ['crm', 'wiki'];
const READ_ONLY = { get_a: true, get_b: true, put_a: false, 'put.b': false };

/** Each condition, with what it means. `undefined` is "cannot be evaluated". */
const CONDITIONS = {
  "'sales' in claims.groups": ({ claims }) => claims.groups.includes('sales'),
  "claims.level == 'high'": ({ claims }) => (claims.level === undefined ? undefined : claims.level === 'high'),
  "client == 'host-b'": ({ claims }) => claims.client_id === 'host-b',
  '!annotations.readOnlyHint': ({ name }) => !READ_ONLY[name],
  "name.endsWith('a') && server == 'crm'": ({ name, server }) => name.endsWith('a') && server === 'crm',
  'args.n > 10': ({ n }) => (typeof n === 'number' ? n > 10 : undefined),
  "'sales' in claims.groups && args.n == 5": ({ claims, n }) =>
    claims.groups.includes('sales') && (typeof n === 'number' ? n === 5 : undefined),
};

const optional = (...values) => fc.constantFrom(undefined, ...values);
const anyRule = fc
  .record({
    server: optional(undefined, 'crm', 'w*'),
    tool: optional('*', 'get_*', '*a', 'put.b'),
    when: optional(undefined, ...Object.keys(CONDITIONS)),
    action: fc.constantFrom('allow', 'allow', 'allow', 'deny', 'deny', 'confirm'),
    scopes: optional(undefined, ['write']),
  })
  .map((rule) => ({ ...rule, scopes: rule.action === 'allow' ? rule.scopes : undefined }));
const anyClaims = fc.record({
  groups: fc.constantFrom([], ['sales']),
  level: optional('high', 'low'),
  client_id: fc.constantFrom('host-a', 'host-b'),
  scope: optional('write'),
});
const anyCall = fc.record({
  server: fc.constantFrom(...SERVERS),
  name: fc.constantFrom(...Object.keys(READ_ONLY)),
  n: optional(5, 5, 50, '5', '50'),
  way: fc.constantFrom('sole', 'merged', 'bare', 'search', 'legacy', 'escaped', 'upper', 'padded'),
});

/** The rules as the manual states them, written with no regard for speed. */
function allows(rules, call) {
  const fits = (glob, text) => !glob || new RegExp(`^${glob.replace('.', '\\.').replace('*', '.*')}$`).test(text);
  for (const { server, tool: pattern, when, action, scopes } of rules) {
    if (!fits(server, call.server) || !fits(pattern, call.name)) continue;
    const holds = when ? CONDITIONS[when](call) : true;
    if (holds === false || (holds === undefined && action === 'allow' && !scopes)) continue;
    return holds === true && action === 'allow' && (!scopes || call.claims.scope === 'write');
  }
  return false;
}

let mocks, gateway;

beforeAll(async () => {
  const tools = Object.entries(READ_ONLY).map(([name, readOnlyHint]) => tool(name, { annotations: { readOnlyHint } }));
  mocks = { crm: await startMockServer({ tools }), wiki: await startMockServer({ tools }) };
  gateway = await startWithIssuer({
    mcpServers: { crm: { url: mocks.crm.url }, wiki: { url: mocks.wiki.url } },
    groups: { finder: { servers: SERVERS, search: true } },
    limits: [],
  });
});
afterAll(stopAll);

async function send(claims, { server, name, n, way }) {
  const exposed = exposeName(server, name);
  const on = (endpoint) => gateway.hostWith(endpoint, claims);
  if (way === 'merged') return (await on()).call(exposed, { n });
  if (way === 'bare') return (await on()).call(name, { n });
  if (way === 'search') return (await on('finder')).call('call_tool', { name: exposed, arguments: { n } });
  if (way === 'legacy') {
    const host = await LegacyHost.connect(gateway.endpoint(), { token: await gateway.tokenWith(claims) });
    return host.call(exposed, { n }).finally(() => host.end());
  }
  const host = await on(server);
  if (way !== 'escaped') return host.call({ upper: name.toUpperCase(), padded: `${name} ` }[way] ?? name, { n });
  const { body } = host.prepare('tools/call', { name, arguments: { n } });
  return host.call(
    name,
    {},
    { body: body.replace(/"(get|put|n")/g, (_, text) => `"\\u00${text.charCodeAt(0).toString(16)}${text.slice(1)}`) },
  );
}

test('whatever the rules, the caller and the spelling, a call reaches its server only if it is allowed and listed', async () => {
  const scenarios = fc.sample(
    fc.record({
      rules: fc.array(anyRule, { minLength: 1, maxLength: 6 }),
      callers: fc.array(fc.tuple(anyClaims, fc.array(anyCall, { minLength: 8, maxLength: 8 })), {
        minLength: 2,
        maxLength: 2,
      }),
    }),
    { numRuns: Number(FUZZ_RUNS), seed: Number(FUZZ_SEED) },
  );
  // One config holds every scenario's rules, each for its own users, which spares a reload for each.
  const own = (at) => `claims.sub == 'user-${at}'`;
  await gateway.change({
    rules: scenarios.flatMap(({ rules }, at) =>
      rules.map((rule) => ({ ...rule, when: rule.when ? `${own(at)} && (${rule.when})` : own(at) })),
    ),
  });
  const seen = { allowed: 0, refused: 0 };
  for (const [at, { rules, callers }] of scenarios.entries()) {
    for (const [traits, calls] of callers) {
      const claims = { ...traits, sub: `user-${at}` };
      const listed = namesIn(await (await gateway.hostWith(undefined, claims)).request('tools/list'));
      for (const call of calls) {
        for (const mock of Object.values(mocks)) mock.requests.length = 0;
        await send(claims, call);
        const context = JSON.stringify({ rules, claims, call });
        const reached = SERVERS.filter((server) => mocks[server].received('tools/call').length > 0);
        const misspelt = call.way === 'upper' || call.way === 'padded';
        for (const server of reached) {
          // A name that is not the server's passes only to a caller who may call all that it could be taken for.
          expect(allows(rules, { ...call, server, claims }), context).toBe(true);
          expect(listed, context).toContain(exposeName(server, call.name));
        }
        if (!misspelt && call.way !== 'bare') {
          expect(reached, context).toEqual(allows(rules, { ...call, claims }) ? [call.server] : []);
        }
        seen[reached.length > 0 ? 'allowed' : 'refused']++;
      }
    }
  }
  expect(Math.min(seen.allowed, seen.refused)).toBeGreaterThan(scenarios.length);
});
