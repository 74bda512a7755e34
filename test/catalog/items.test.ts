import { expect, test } from 'vitest';
import { ItemPool } from '../../src/catalog/items.ts';
import { Json } from '../../src/json/json.ts';
import { versionOf } from '../../src/policy/pins/versions.ts';

const [wiki, crm] = ['wiki', 'crm'].map((id) => ({ id, entry: {} }));
const page = (...names) => Json.read(Buffer.from(JSON.stringify(names.map((name) => ({ name })))));

test('a server that sends the same bytes gets the same items, even after another list', () => {
  const pool = new ItemPool();
  const items = pool.itemsOf(wiki, 'prompts/list', [page('a'), page('b')]);
  pool.itemsOf(wiki, 'prompts/list', [page('longer'), page('b')]);
  expect(pool.itemsOf(wiki, 'prompts/list', [page('a'), page('b')])).toBe(items);
});

test('items are never taken from a list of the same length, another method or another server', () => {
  const pool = new ItemPool();
  const items = pool.itemsOf(wiki, 'prompts/list', [page('a'), page('b')]);
  expect(pool.itemsOf(crm, 'prompts/list', items.arrays)).not.toBe(items);
  expect(pool.itemsOf(wiki, 'tools/list', items.arrays).withheld).toHaveLength(2);
  const other = pool.itemsOf(wiki, 'prompts/list', [page('a'), page('c')]);
  expect([...other.keys()]).toEqual(['a', 'c']);
  expect(other.digest).not.toBe(items.digest);
});

test('fingerprinting an item leaves no index of its values behind', () => {
  const list = Json.read(Buffer.from('[{"name":"a","arguments":[{"name":"b"}]}]'));
  const item = new ItemPool().itemsOf(wiki, 'prompts/list', [list]).get('a');
  expect(JSON.parse(versionOf(item).definition)).toEqual(item.definition.parse());
  expect(item.definition.get('arguments').indexed).toBeUndefined();
});
