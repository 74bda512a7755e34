import { describe, expect, test } from 'vitest';
import { parseConfig } from '../../src/config/load.ts';
import { Json } from '../../src/json/json.ts';
import { explain } from '../../src/policy/rules/explanation.ts';
import { Rules } from '../../src/policy/rules/rules.ts';
import { useOf } from '../../src/policy/selector.ts';
import { NOBODY } from '../../src/protocol/call.ts';

const json = (value) => Json.read(Buffer.from(typeof value === 'string' ? value : JSON.stringify(value)));
const load = (rules, rest) => parseConfig(JSON.stringify({ mcpServers: {}, rules, ...rest }), 'portico.yaml').config;

function judge(rules, { args = {}, claims = {}, scopes = [], definition = {}, uri, ...rest } = {}) {
  const caller = { ...NOBODY, machine: false, claims, scopes: new Set(scopes) };
  const target = useOf('crm', uri ? { kind: 'resource', name: uri } : { kind: 'tool', name: 'refund' });
  return explain(new Rules(load(rules, rest)), caller, target, json(definition), json(args));
}
const denies = (when, call) => judge([{ when, action: 'deny' }, { action: 'allow' }], call).decision === 'deny';

describe('a condition', () => {
  test.each([
    ['args.a > > 1', 'at 1:8'],
    ['arg.a > 1', '"arg" is not one of claims,'],
    ["name.beginsWith('x')", 'no function "beginsWith"'],
    ['args.items.all(x, y > 1)', '"y" is not one of'],
  ])('such as %s is refused when the config loads', (when, reason) => {
    expect(() => load([{ when, action: 'deny' }])).toThrow(reason);
  });

  test.each([
    ['args.n == 1000', '{"n":1e3}', true],
    ['args.n / 3 == 333', '{"n":1000.0}', true],
    ['args.n > 1000', '{"n":1000.5}', true],
    ['args.n == 9007199254740993', '{"n":9007199254740992}', false],
    ['args.force == true', '{"force":"true"}', true],
    ['args.force == true', '{"force":null}', false],
    ['args.id in [1, 2]', '{"id":"1"}', true],
    ['args.id in [1, 2]', '{"id":3}', false],
    ["args.env != 'test'", '{"env":"test"}', false],
    ["args.env == 'prod'", '{"env":["prod"]}', true],
    ['has(args.n) && args.n > 1', '{}', false],
    ["args['a-b'].exists(x, x.to.lowerAscii().matches('^root'))", '{"a-b":[{"to":"me"},{"to":"ROOT"}]}', true],
    ["args.exists(key, key == 'force')", '{"other":1,"force":1}', true],
    ['args.o.n > 1', '{"o":{"$typeName":"google.protobuf.BoolValue","constructor":1,"n":0}}', false],
    ['args.n', '{"n":1}', true],
  ])('%s on %s denies: %s', (when, args, expected) => {
    expect(denies(when, { args })).toBe(expected);
  });

  test('refuses a case variant of a key that it reads, at any depth, and minds no other', () => {
    expect(() => denies('args.order.sum > 1', { args: { order: { sum: 1, ſum: 9 } } })).toThrow('Spell it exactly');
    expect(denies('args.order.sum > 1', { args: { order: { sum: 1 }, note: { Sum: 9 } } })).toBe(false);
  });

  test("gets the specification's defaults for annotations, and empty groups and roles", () => {
    const definition = { annotations: { idempotentHint: true, openWorldHint: null } };
    const when = 'annotations.idempotentHint && annotations.openWorldHint && !annotations.readOnlyHint';
    expect(
      judge([{ when: `${when} && claims.groups + claims.roles == []`, action: 'allow' }], { definition }).decision,
    ).toBe('allow');
  });

  test.each([
    [{ action: 'allow' }, 'allow', 'rules[1]'],
    [{ action: 'allow', scopes: ['big'] }, 'deny', 'rules[0]'],
    [{ action: 'confirm' }, 'deny', 'rules[0]'],
    [{ action: 'deny' }, 'deny', 'rules[0]'],
  ])('that cannot be evaluated in %j leads to %s by %s', (first, decision, rule) => {
    expect(judge([{ ...first, when: 'args.missing > 1' }, { action: 'allow' }])).toMatchObject({ decision, rule });
  });
});

test('a tool is listed only if some arguments could get it allowed', () => {
  const rules = [{ when: "'sales' in claims.groups && args.n < 5", action: 'allow' }];
  expect(judge(rules, { args: { n: 9 }, claims: { groups: ['sales'] } })).toMatchObject({
    decision: 'deny',
    listed: true,
  });
  expect(judge(rules, { args: { n: 1 } })).toMatchObject({ decision: 'deny', listed: false });
  expect(judge([{ action: 'confirm' }])).toMatchObject({ decision: 'deny', rule: 'default', listed: false });
});

test('a list needs no rule of its own, but can be denied by name', () => {
  const rules = new Rules(
    load([
      { method: 'resources/*', action: 'deny' },
      { tool: 'find', action: 'allow' },
    ]),
  );
  const decision = (method) => explain(rules, NOBODY, { server: 'crm', kind: 'method', method, name: method }).decision;
  expect(['tools/list', 'resources/list', 'acme/other'].map(decision)).toEqual(['allow', 'deny', 'deny']);
});

test('scopes imply others through any number of steps, even in a circle', () => {
  const impliedScopes = { admin: ['write'], write: ['read', 'admin'] };
  const missing = (scopes) =>
    judge([{ action: 'allow', scopes: ['read', 'write'] }], { scopes, impliedScopes }).missingScopes;
  expect([missing(['admin']), missing(['read']), missing(['constructor'])]).toEqual([[], ['write'], ['read', 'write']]);
});

describe('a URI', () => {
  const decision = (resource, action, uri) =>
    judge([{ resource, action }, { action: action === 'deny' ? 'allow' : 'deny' }], { uri }).decision;

  test.each([
    ['file:///secret/*', 'FILE:///%73ecret/a'],
    ['file:///secret/*', 'file://localhost/secret/a'],
    ['file:///secret/*', 'file:/secret/a'],
    ['file:///secret/*', 'file:////secret/a'],
    ['file:///secret/*', 'file:///public/..%2Fsecret/a'],
    ['file:///secret/*', 'file:///public/%252e%252e/secret/a'],
    ['file:///secret/*', 'file:///public\\..\\secret/a'],
    ['file:///secret/*', ' file:///sec\tret/a'],
    ['file:///secret/*', 'file:///secret/../public/a'],
    ['file:///key.pem', 'file:///key.pem#x'],
    ['file:///key.pem', 'file:///key.pem/.'],
    ['file:///caf\u00e9', 'file:///cafe%CC%81'],
    ['https://example.com/*', 'https://EXAMPLE.com:443/a'],
    ['docs://secret/*', 'docs://public/../secret/a'],
    ['docs://*README*', 'docs://repo/README.md'],
  ])('is denied by %s when spelled %j', (pattern, uri) => {
    expect(decision(pattern, 'deny', uri)).toBe('deny');
  });

  test('is normalised for a condition, which lets none through that climbs', () => {
    const rules = [{ when: "name.startsWith('docs://public/')", action: 'allow' }];
    expect(judge(rules, { uri: 'DOCS://public/%61' }).decision).toBe('allow');
    expect(judge(rules, { uri: 'docs://public/%2e./secret' }).decision).toBe('deny');
  });

  test.each([
    ['file:///public/*', 'file:///public/a/../b?x=1', 'allow'],
    ['file:///My Files/*', 'file:///My%20Files/a', 'allow'],
    ['file:///public/*', 'file:///public/{path}', 'allow'],
    ['https://example.com', 'https://example.com', 'allow'],
    ['db://orders?id=*', 'db://orders?id=1', 'allow'],
    ['db://orders?id=*', 'db://orders', 'deny'],
    ['file:///*.md', 'file:///key.pem#.md', 'deny'],
    ['docs://public/*', 'docs://public/../secret', 'deny'],
  ])('under an allow for %s, %s gets %s', (pattern, uri, expected) => {
    expect(decision(pattern, 'allow', uri)).toBe(expected);
  });
});

describe('callers under the same rules', () => {
  const rules = new Rules(
    load([
      { tool: 'read', when: 'args.owner == claims.sub', action: 'allow', server: 'files' },
      { tool: 'read', when: 'args.app == client', action: 'allow', server: 'apps' },
      { tool: 'refund', when: "'sales' in claims.groups", action: 'allow' },
    ]),
  );
  const caller = (sub, groups = []) => ({ ...NOBODY, client: `${sub}-app`, claims: { sub, groups } });
  const decision = (who, server, name, args = {}) =>
    explain(rules, who, useOf(server, { kind: 'tool', name }), json({}), json(args)).decision;

  test('share what was worked out only where nothing tells them apart', () => {
    const [a, b, outsider] = [caller('a', ['sales']), caller('b', ['sales']), caller('c')];
    expect(rules.forCaller(a, 'crm')).toBe(rules.forCaller(b, 'crm'));
    expect([a, outsider, b].map((who) => decision(who, 'crm', 'refund'))).toEqual(['allow', 'deny', 'allow']);
  });

  test.each([
    ['files', { owner: 'a' }],
    ['apps', { app: 'a-app' }],
  ])('are each judged as themselves where a condition on %s waits for the arguments', (server, args) => {
    expect([caller('a'), caller('b')].map((who) => decision(who, server, 'read', args))).toEqual(['allow', 'deny']);
  });
});
