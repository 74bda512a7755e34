import { expect, test } from 'vitest';
import { parseConfig } from '../../src/config/load.ts';

const url = 'postgres://portico@db/portico';
const shared = { redis: 'redis://redis', secret: 's'.repeat(32) };
const historyOf = (config) =>
  parseConfig(JSON.stringify({ mcpServers: {}, ...config }), '/etc/portico/portico.yaml', { env: {} }).config.history;

test('the history is on with embedded state, and with redis only when it has a URL', () => {
  expect(historyOf({})).toMatchObject({ keepCalls: 30 * 86_400_000 });
  expect(historyOf({ history: false })).toBeUndefined();
  expect(historyOf(shared)).toBeUndefined();
  expect(historyOf({ ...shared, history: url })).toMatchObject({ url });
});

test.each([
  [{ ...shared, history: { keepCalls: '7d' } }, 'history.url is required with redis'],
  [{ history: { url, maxSize: '1GiB' } }, 'history.maxSize caps only SQLite'],
  [{ history: 'mysql://db/portico' }, 'postgres:// URL'],
  [{ ...shared, history: true }, 'url is required with redis'],
  [{ history: { keepCalls: 30 } }, 'history.keepCalls must be a number and a unit'],
])('%j is refused', (config, message) => {
  expect(() => historyOf(config)).toThrow(message);
});
