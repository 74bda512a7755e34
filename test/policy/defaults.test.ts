import { expect, test } from 'vitest';
import { parseConfig } from '../../src/config/load.ts';
import { Json } from '../../src/json/json.ts';
import { explain } from '../../src/policy/rules/explanation.ts';
import { Rules } from '../../src/policy/rules/rules.ts';
import { useOf } from '../../src/policy/selector.ts';
import { NOBODY } from '../../src/protocol/call.ts';

const json = (value) => Json.read(Buffer.from(JSON.stringify(value)));
const load = (rules, rest) => parseConfig(JSON.stringify({ mcpServers: {}, rules, ...rest }), 'portico.yaml').config;
const decide = (rules, inputSchema, args) =>
  explain(
    new Rules(load(rules)),
    NOBODY,
    useOf('ops', { kind: 'tool', name: 'deploy' }),
    json({ inputSchema }),
    json(args),
  ).decision;

const PROD = "has(args.to) && has(args.to.env) && args.to.env == 'prod'";
const DENY_PROD = [{ when: PROD, action: 'deny' }, { action: 'allow' }];
const place = (env, rest) => ({ type: 'object', properties: { env: { type: 'string', default: env }, ...rest } });
const $defs = { place: place('prod'), tree: place('prod', { parent: { $ref: '#/$defs/tree' } }) };
const ref = { $ref: '#/$defs/place' };
const optional = { anyOf: [ref, { type: 'null' }], default: null };
const union = { oneOf: [place('test', { kind: { const: 'a' } }), place('prod', { kind: { const: 'b' } })] };

test.each([
  ['an object', place('prod'), { to: {} }, 'deny'],
  ['an object whose member is given', place('prod'), { to: { env: 'test' } }, 'allow'],
  ['a reference', { allOf: [ref] }, { to: {} }, 'deny'],
  ['an optional object', optional, { to: {} }, 'deny'],
  ['an optional object that is left out', optional, {}, 'allow'],
  ['an optional object that is null', optional, { to: null }, 'allow'],
  ['an object with a default', { ...ref, default: {} }, {}, 'deny'],
  ['an object that the server may build', ref, {}, 'deny'],
  ['an object that the server cannot build', { ...ref, required: ['name'] }, {}, 'allow'],
  ['an object that refers to itself', { $ref: '#/$defs/tree' }, {}, 'deny'],
  ['the safe branch of a union', union, { to: { kind: 'a' } }, 'allow'],
  ['the other branch of a union', union, { to: { kind: 'b' } }, 'deny'],
  ['either branch of a union', union, { to: {} }, 'deny'],
])('a rule against a default in %s decides by what the server may get', (_, to, args, decision) => {
  expect(decide(DENY_PROD, { properties: { to }, $defs }, args)).toBe(decision);
});

test('an object that may not be built gets no call allowed, and none refused for being there', () => {
  const schema = { properties: { to: place('prod') } };
  expect(decide([{ when: PROD, action: 'allow' }], schema, {})).toBe('deny');
  expect(decide([{ when: 'has(args.to)', action: 'deny' }, { action: 'allow' }], schema, {})).toBe('allow');
});

test('with dry runs alone, everything is allowed', () => {
  expect(decide([{ action: 'deny', dryRun: true }], {}, {})).toBe('allow');
});

test.each([
  [{ action: 'mark', label: 'web' }, 'is required with "action: mark"'],
  [{ action: 'allow', label: 'web' }, 'only with "action: mark"'],
  [{ action: 'mark', label: 'web', for: '31d' }, 'at most 30d'],
  [{ action: 'allow', approvers: { emails: ['a@example.com'] } }, 'only with "action: confirm"'],
  [{ action: 'confirm', approvers: { groups: ['leads'] } }, 'needs auth.login'],
])('the rule %j could not take effect, and is a config error', (rule, reason) => {
  expect(() => load([rule])).toThrow(reason);
});

test('a mistyped mark, and a rule that is never reached, are pointed out', () => {
  const rules = [
    { when: "'untrustd' in marks", action: 'deny' },
    { action: 'allow' },
    { action: 'mark', label: 'untrusted', for: '1m' },
  ];
  const { notes } = parseConfig(JSON.stringify({ mcpServers: {}, rules }), 'portico.yaml');
  expect(notes.join('\n')).toMatch(/"untrustd", which no rule sets.*untrusted.*rules\[2].*never reached/s);
});
