import { expect, onTestFinished, test, vi } from 'vitest';
import { bounds } from '../../../src/config/schema/bounds.ts';
import { server } from '../../../src/config/schema/servers.ts';
import { NOBODY, ownCall } from '../../../src/protocol/call.ts';
import { Message } from '../../../src/protocol/message.ts';
import { META } from '../../../src/protocol/methods.ts';
import { ByteBudget } from '../../../src/runtime/byte-budget.ts';
import { Cancellation } from '../../../src/runtime/cancellation.ts';
import { ModernProcess } from '../../../src/upstream/transports/stdio/modern-process.ts';

/** Logs a line before each answer, echoes `text`, and never answers `hang`. */
const PROGRAM = `require('node:readline').createInterface({ input: process.stdin }).on('line', (line) => {
  const { id, method, params } = JSON.parse(line);
  const say = (message) => console.log(JSON.stringify({ jsonrpc: '2.0', ...message }));
  if (id === undefined || method === 'hang') return;
  say({ method: 'notifications/message', params: { level: 'info', data: method } });
  say({ id, result: { supportedVersions: ['2026-07-28'], text: params.text } });
});`;

const budget = new ByteBudget(2 ** 20, 1);

async function start() {
  const entry = server.parse({ command: process.execPath, args: ['-e', PROGRAM] });
  const context = { name: 'test', entry, bounds: bounds.parse({}), budget, telemetry: { log: console } };
  const opener = ownCall(Message.request(1, 'open'), budget.reservation(''));
  const shared = await ModernProcess.open(context, opener, new Cancellation());
  onTestFinished(() => shared.close());
  return shared;
}

test('large and small calls that are sent together arrive whole, whatever line breaks they have', async () => {
  const shared = await start();
  const texts = ['a', 'b'.repeat(200_000), 'c', 'd'.repeat(20_000)];
  const sent = texts.map(async (text) => {
    const spaced = JSON.stringify({ jsonrpc: '2.0', id: 1, method: 'echo', params: { text } }, null, 2);
    const { result } = await shared.send(ownCall(new Message(Buffer.from(spaced)), budget.reservation('')));
    return result.get('text').string;
  });
  expect(await Promise.all(sent)).toEqual(texts);
  await expect.poll(() => budget.used).toBe(0);
});

test("a log line names no call, so it reaches a caller only when it can be no other caller's", async () => {
  const shared = await start();
  const heard = [];
  const callOf = (key, method) => ({
    ...ownCall(Message.request(1, method, { _meta: { [META.logLevel]: 'debug' } }), budget.reservation(key)),
    caller: { ...NOBODY, key },
    notify: ({ params }) => void heard.push(`${key} ${params.get('data').string}`),
  });

  await shared.send(callOf('a', 'alone'));
  const other = callOf('b', 'hang');
  const hanging = shared.send(other).catch(() => {});
  await shared.send(callOf('a', 'beside'));
  other.cancellation.cancel();
  await hanging;
  await shared.send(callOf('a', 'just after'));
  expect(heard).toEqual(['a alone']);

  const later = performance.now() + 6000;
  vi.spyOn(performance, 'now').mockReturnValue(later);
  await shared.send(callOf('b', 'later'));
  await shared.send(callOf('a', 'just after a finished call'));
  expect(heard).toEqual(['a alone', 'b later']);
});
