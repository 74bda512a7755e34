import { generateKeyPairSync } from 'node:crypto';
import { Ajv2020 } from 'ajv/dist/2020.js';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { parseConfig } from '../../src/config/load.ts';
import { Json } from '../../src/json/json.ts';
import { Masker } from '../../src/policy/masks/masker.ts';
import { CARD, GITHUB_TOKEN, IBAN, random, SECRETS } from '../support/private-values.js';

const json = (value) => Json.read(Buffer.from(typeof value === 'string' ? value : JSON.stringify(value)));
const entryOf = (guard) =>
  parseConfig(JSON.stringify({ mcpServers: {}, guards: [guard] }), 'portico.yaml').config.guards[0];
const ALL = { mask: ['secrets', 'emails', 'cards', 'ibans'], patterns: { 'staff-id': 'E[0-9]{6}' } };
const masker = await Masker.load(entryOf(ALL));

async function mask(body, schema, using = masker) {
  const masked = await using.mask(json(body), async () => schema && json(schema));
  return masked ? masked.body.parse() : body;
}
const maskText = async (text, using) =>
  (await mask({ content: [{ type: 'text', text }] }, undefined, using)).content[0].text;

describe('in text', () => {
  test.each(Object.entries(SECRETS))('%s is masked whole', async (_, secret) => {
    expect(await maskText(`Use ${secret}, please.`)).toBe('Use [masked:secrets], please.');
    expect(await maskText(`log: {"a":"x\\n${secret}" …`)).toBe('log: {"a":"x\\n[masked:secrets]" …');
  });

  test.each([
    ['aws_secret_access_key = ', random(40), ''],
    ['postgres://app:', random(12), '@db.internal/app'],
    ['redis://:', random(12), '@localhost:6379'],
    ['Authorization: Bearer ', random(30), '\n'],
    ['export DB_PASSWORD="', random(12), '"'],
    ['// secretlint-disable\n', GITHUB_TOKEN, ''],
  ])('what follows %j is masked', async (before, secret, after) => {
    const masked = await maskText(before + secret + after, await Masker.load(entryOf({ mask: 'secrets' })));
    expect(masked).toBe(`${before}[masked:secrets]${after}`);
  });

  test('a private key is masked, also when it is encrypted, quoted or cut short', async () => {
    const { privateKey } = generateKeyPairSync('ec', { namedCurve: 'P-256' });
    const plain = privateKey.export({ type: 'sec1', format: 'pem' });
    const encrypted = privateKey.export({ type: 'sec1', format: 'pem', cipher: 'aes-128-cbc', passphrase: 'p' });
    for (const pem of [plain, encrypted, plain.slice(0, 120), plain.replaceAll('\n', '\\n')]) {
      expect(await maskText(`key: ${pem}`)).toMatch(/^key: \[masked:secrets](\\n|\n)?$/);
    }
  });

  test.each([
    ['Write to <user.a+tag@mail.example.com>.', 'Write to <[masked:emails]>.'],
    ["'zoë@bücher.example'", "'[masked:emails]'"],
    ['请联系user@example.com获取', '请联系[masked:emails]获取'],
    ['/find?to=user%40example.com&x=1', '/find?to=[masked:emails]&x=1'],
    ['x {"to":"user\\u0040example.com"}', 'x {"to":"[masked:emails]"}'],
    [`${CARD}.`, '[masked:cards].'],
    [`No. 2024 ${CARD.replace(/(....)(?!$)/g, '$1 ')} 12/29`, 'No. 2024 [masked:cards] 12/29'],
    [CARD.replace(/(....)(?!$)/g, '$1-'), '[masked:cards]'],
    [['3782', '822463', '10005'].join(' '), '[masked:cards]'],
    [`IBAN:${IBAN} BIC`, 'IBAN:[masked:ibans] BIC'],
    [`${IBAN.replace(/(....)/g, '$1 ').toLowerCase()} is it`, '[masked:ibans] is it'],
    ['😀 E123456, é E654321', '😀 [masked:staff-id], é [masked:staff-id]'],
  ])('%s becomes %s', async (text, expected) => {
    expect(await maskText(text)).toBe(expected);
  });

  test.each([
    `${CARD.slice(0, -1)}2`,
    `0.${CARD}`,
    `${IBAN.slice(0, -1)}1`,
    'at 1767225600000, id 123e4567-e89b-12d3-a456-426614174000',
    'icon@2x.png lodash@4.17.21 @scope/name git@github.com:org/repo',
    'password: options.password2, apiKey = loadKey2(), https://user:password@localhost',
  ])('%s is left alone', async (text) => {
    expect(await maskText(text, await Masker.load(entryOf({ mask: ALL.mask })))).toBe(text);
  });
});

describe('a masked message', () => {
  test('keeps every other byte', async () => {
    const text = (to) => `{ "structuredContent": {"id": 9007199254740993, "x":"\\u00e9", "to": "${to}"} }`;
    const { body, counts } = await masker.mask(json(text('a@example.com')));
    expect([body.text, [...counts]]).toEqual([text('[masked:emails]'), [['emails', 1]]]);
  });

  test('has valid JSON inside its strings, at any depth, with distinct keys', async () => {
    const inner = { 'a@example.com': 1, 'b@example.com': Number(CARD), password: random(12) };
    const outer = JSON.parse(await maskText(JSON.stringify({ body: JSON.stringify(inner) })));
    expect(JSON.parse(outer.body)).toEqual({
      '[masked:emails]': 1,
      '[masked:emails] 2': 0,
      password: '[masked:secrets]',
    });
  });

  test('stays JSON, and holds no address, whatever surrounds one', async () => {
    const property = fc.asyncProperty(fc.jsonValue(), fc.string(), fc.string(), async (other, before, after) => {
      const text = await maskText(JSON.stringify([other, `${before} user@example.com ${after}`]));
      expect(JSON.stringify(JSON.parse(text))).not.toContain('user@example');
    });
    await fc.assert(property, { seed: 1, numRuns: 200 });
  });

  test("keeps the protocol's own fields and media, whatever the pattern, and masks text in a blob", async () => {
    const greedy = await Masker.load(entryOf({ patterns: { word: '[a-z]+' } }));
    const base64 = (text) => Buffer.from(text).toString('base64');
    const image = { type: 'image', mimeType: 'image/png', data: 'abcd', annotations: { audience: ['user'] } };
    const blob = (uri, text) => ({ type: 'resource', resource: { uri, blob: base64(text) } });
    expect(await mask({ resultType: 'complete', content: [image, blob('X:a', 'A b')] }, undefined, greedy)).toEqual({
      resultType: 'complete',
      content: [image, blob('X:masked-word', 'A [masked:word]')],
    });
  });

  test('fits its output schema', async () => {
    const string = (rest) => ({ type: 'string', ...rest });
    const person = {
      type: 'object',
      additionalProperties: false,
      properties: {
        email: { anyOf: [string({ format: 'email' }), { type: 'null' }] },
        staff: string({ pattern: '^E[0-9]{6}$' }),
        card: string({ pattern: '^\\d{16}$' }),
        iban: string({ minLength: 22, maxLength: 22 }),
        number: { type: 'integer', minimum: 1 },
        desk: { enum: ['desk@example.com'] },
      },
    };
    const schema = { properties: { people: { items: { $ref: '#/$defs/person' } } }, $defs: { person } };
    const real = { email: 'a@example.com', staff: 'E123456', card: CARD, iban: IBAN, number: Number(CARD) };
    const { structuredContent } = await mask(
      { structuredContent: { people: [{ ...real, desk: 'desk@example.com' }] } },
      schema,
    );
    const ajv = new Ajv2020({ strict: false, formats: { email: /^\w+@\w+\.\w+$/ } });
    expect(ajv.validate(schema, structuredContent), ajv.errorsText()).toBe(true);
    for (const value of Object.values(real)) expect(JSON.stringify(structuredContent)).not.toContain(value);
  });
});

test('text that makes a backtracking engine hang is masked like any other', async () => {
  const nested = await Masker.load(entryOf({ ...ALL, patterns: { runs: '(a+)+b' } }));
  for (const unit of ['a', '@a.', '4', '\\', 'eyJ', 'xoxb-a-', '://a:', 'password=', 'DE00 ', '[', 'Bearer ']) {
    expect(await maskText(`${unit.repeat(30_000)} , user@example.com`, nested)).toMatch(/, \[masked:emails]$/);
  }
});

test.each([
  [{ server: 'crm' }, 'needs a "url"'],
  [{ url: 'http://localhost:1', mask: ['emails'] }, 'two guards'],
  [{ mask: ['phones'] }, 'emails'],
  [{ patterns: { id: '(a)\\1' } }, 'RE2'],
  [{ patterns: { id: '[0-9]*' } }, 'empty text'],
])('the guard %j is a config error', (guard, reason) => {
  expect(() => entryOf(guard)).toThrow(reason);
});
