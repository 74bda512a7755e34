import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { stopAll } from '../support/cleanup.js';
import { startGateway } from '../support/gateway.js';
import { LegacyHost } from '../support/legacy-host.js';
import { startMockServer } from '../support/mock-server.js';

const retriesIn = ({ text }) => Array.from(text.matchAll(/^retry: (\d+)$/gm), ([, ms]) => Number(ms));

describe("a legacy host's stream", () => {
  let gateway, token;
  const connect = (greeting) => LegacyHost.connect(gateway.endpoint('wiki'), { token, ...greeting });

  beforeAll(async () => {
    const mock = await startMockServer({
      capabilities: { tools: { listChanged: true }, resources: { subscribe: true } },
    });
    gateway = await startGateway({ mcpServers: { wiki: { url: mock.url } } });
    token = await gateway.token();
  });
  afterAll(stopAll);

  test('asks for retries that outlast a restart, and then announces what may have changed', async () => {
    const host = await connect();
    await host.request('resources/subscribe', { uri: 'page://one' });
    const before = await host.listen();
    await gateway.restart();
    expect((await before.finished).messages).toEqual([]);
    // The official clients try twice.
    expect(2 * retriesIn(before).at(-1)).toBeGreaterThan(15_000);

    const [, id] = /^id: (.+)\ndata:$/m.exec(before.text);
    const after = await host.listen({ headers: { 'last-event-id': id } });
    await expect.poll(() => after.messages).toContainEqual(expect.objectContaining({ params: { uri: 'page://one' } }));
    expect(after.messages[0].method).toBe('notifications/tools/list_changed');
    after.close();
  });

  test('asks for a prompt retry when it ends with the gateway still up, and sends an older host no empty event', async () => {
    const host = await connect({ protocolVersion: '2025-06-18' });
    const [older, newer] = [await host.listen(), await host.listen()];
    expect(retriesIn(await older.finished).at(-1)).toBe(1000);
    expect(older.text).not.toContain('data:');
    newer.close();
  });
});
