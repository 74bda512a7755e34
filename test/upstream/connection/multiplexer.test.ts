import { expect, test } from 'vitest';
import { ownCall } from '../../../src/protocol/call.ts';
import { Fault } from '../../../src/protocol/errors.ts';
import { Message } from '../../../src/protocol/message.ts';
import { ByteBudget } from '../../../src/runtime/byte-budget.ts';
import { Cancellation } from '../../../src/runtime/cancellation.ts';
import { neverPausing } from '../../../src/upstream/connection/link.ts';
import { Multiplexer } from '../../../src/upstream/connection/multiplexer.ts';

function open() {
  const sent = [];
  const link = { ended: new Cancellation(), send: (message) => void sent.push(message.json.parse()) };
  const multiplexer = new Multiplexer(
    () => link,
    () => {},
  );
  const call = ownCall(Message.request('theirs', 'tools/call'), new ByteBudget(1, 1).reservation(''));
  return { sent, multiplexer, call, response: multiplexer.request(call) };
}

test('a cancelled request is cancelled at the server under the id that it travelled with', async () => {
  const { sent, call, response } = open();
  call.cancellation.cancel();
  await expect(response).rejects.toMatchObject({ kind: 'cancelled' });
  expect(sent).toMatchObject([{ id: 1 }, { method: 'notifications/cancelled', params: { requestId: 1 } }]);
});

test.each([
  '{"jsonrpc":"2.0","id":1,"result":{"a…"}}',
  '{"result":{"a…"},"jsonrpc":"2.0","id":1}',
  '{ "error": {…, "id": 1 }\r',
])('a dropped message fails the request that its ends name: %s', async (ends) => {
  const { multiplexer, response } = open();
  const fault = new Fault('server_bad_reply', 'Too large.');
  expect(multiplexer.discard('{"result":{"id":1,"a…","id":1}}', fault)).toBe(false);
  expect(multiplexer.discard(ends, fault)).toBe(true);
  await expect(response).rejects.toBe(fault);
});

test.each([
  'Received {"method":"tools/call","jsonrpc":"2.0","id":1}',
  '{"id":1,"name":"a row that the program printed"}',
  '{"level":"info","id":1}',
  '{"jsonrpc":"2.0","id":1,"method":"sampling/createMessage","params":{"a…"}}',
])('a line that is no response fails no request, whatever id it has: %s', (line) => {
  expect(open().multiplexer.discard(line, new Fault('server_bad_reply', 'Unreadable.'))).toBe(false);
});

test('a host that stops reading never pauses a shared link, and what waits for it is bounded', () => {
  let passed = 0;
  const notify = neverPausing(() => new Promise(() => passed++));
  const message = Message.notification('notifications/progress', { message: 'x'.repeat(100_000) });
  for (let i = 0; i < 100; i++) expect(notify(message)).toBeUndefined();
  expect(passed).toBe(11);
});
