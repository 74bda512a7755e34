import { readFileSync } from 'node:fs';
import { Ajv2020 } from 'ajv/dist/2020.js';
import { expect, test } from 'vitest';
import { parse } from 'yaml';
import { editorSchema } from '../../scripts/config-reference.js';
import { parseConfig } from '../../src/config/load.ts';
import { configSchema } from '../../src/config/schema/config.ts';

const page = readFileSync(new URL('../../docs/configuration.md', import.meta.url), 'utf8');
const example = /```yaml\n([\s\S]*?)```/.exec(page)[1];
const accepts = new Ajv2020({ validateFormats: false, strict: false }).compile(editorSchema(configSchema));

test("the manual's example loads, and an editor accepts it with its variables unfilled", () => {
  const { config } = parseConfig(example, 'portico.yaml', { env: { WIKI_KEY: 'key' } });
  expect(config.groups.support.servers).toEqual(['wiki', 'team-files']);
  expect(accepts(parse(example))).toBe(true);
});

test('an editor marks a wrong key or value', () => {
  expect(accepts({ mcpServers: {}, listen: { prot: 1 } })).toBe(false);
  expect(accepts({ mcpServers: {}, listen: { port: 'high' } })).toBe(false);
});
