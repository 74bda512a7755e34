import { randomBytes } from 'node:crypto';
import { Redis } from 'ioredis';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { hasRedis, startRedis } from '../support/redis.js';
import { commandsSent, forAllTests, replica } from '../support/state.js';

const bytes = (text) => Buffer.from(String(text));

function behavesAsAMailbox(open) {
  test('delivers in order, one at a time, whatever the size', async () => {
    const [sender, holder] = await open();
    const events = [];
    const { address } = holder.mailbox.open(async (message) => {
      events.push(message.length);
      await new Promise(setImmediate);
      events.push('done');
    });
    const sizes = [600_000, 0, 256 * 1024, 1, 5000];
    await Promise.all(sizes.map((size) => sender.mailbox.send(address, Buffer.alloc(size))));
    expect(events).toEqual(sizes.flatMap((size) => [size, 'done']));
  });

  test('makes a sender wait for a slow handler, and holds up no other box', async () => {
    const [sender, holder] = await open();
    const [sent, other] = [vi.fn(), vi.fn()];
    const finish = [];
    const slow = holder.mailbox.open(() => new Promise((resolve) => finish.push(resolve)));
    void sender.mailbox.send(slow.address, Buffer.alloc(100_000)).then(sent);
    await expect.poll(() => finish.length).toBe(1);
    for (let n = 0; n < 8; n++) await sender.mailbox.send(holder.mailbox.open(other).address, Buffer.alloc(100_000));
    expect([sent.mock.calls.length, other.mock.calls.length]).toEqual([0, 8]);
    finish[0]();
    await expect.poll(() => sent).toHaveBeenCalled();
  });

  test('keeps each thread in order, and lets none wait for another', async () => {
    const [sender, holder] = await open();
    const [seen, finish] = [[], []];
    const { address } = holder.mailbox.open((message) => {
      seen.push(String(message));
      return new Promise((resolve) => finish.push(resolve));
    });
    const sent = ['a1', 'a2', 'b1'].map((text) => sender.mailbox.send(address, bytes(text), text[0]));
    await expect.poll(() => seen).toEqual(['a1', 'b1']);
    finish[0]();
    await expect.poll(() => seen).toEqual(['a1', 'b1', 'a2']);
    for (const each of finish) each();
    await Promise.all(sent);
  });

  test('tells senders and watchers when a box has closed', async () => {
    const [sender, holder] = await open();
    const [handler, onGone, cancelled] = [vi.fn(() => new Promise(() => {})), vi.fn(), vi.fn()];
    const box = holder.mailbox.open(handler);
    sender.mailbox.watch(box.address, onGone);
    sender.mailbox.watch(box.address, cancelled)();
    const sends = Promise.allSettled([1, 2].map((n) => sender.mailbox.send(box.address, bytes(n))));
    await expect.poll(() => handler).toHaveBeenCalled();
    box.close();

    const reasons = (await sends).map(({ reason }) => [reason.status, reason.details.unsent]);
    expect(reasons).toEqual([
      [503, false],
      [503, true],
    ]);
    await expect(sender.mailbox.send(box.address, bytes(3))).rejects.toMatchObject({ details: { unsent: true } });
    await expect.poll(() => onGone).toHaveBeenCalledOnce();
    expect(cancelled).not.toHaveBeenCalled();
  });

  test('fails only the message on which a handler throws', async () => {
    const [sender, holder] = await open();
    const { address } = holder.mailbox.open((message) => JSON.parse(message));
    const sends = await Promise.allSettled(['{', '{}'].map((text) => sender.mailbox.send(address, bytes(text))));
    expect(sends).toMatchObject([{ reason: { kind: 'internal' } }, { status: 'fulfilled' }]);
  });
}

describe('a box on the same replica', () => {
  behavesAsAMailbox(async () => Array(2).fill(await replica()));
});

describe.skipIf(!hasRedis)('a box on another replica', () => {
  const redis = forAllTests(startRedis);
  const open = () => Promise.all([1, 2].map(() => replica({ redis: redis.url, bounds: { storeCommand: '10s' } })));
  behavesAsAMailbox(open);

  test('gets 40 MiB through a default Redis, beside many other large messages', async () => {
    const [sender, holder] = await open();
    const messages = [randomBytes(40 * 2 ** 20), ...Array(160).fill(randomBytes(256 * 1024))];
    let whole = 0;
    const send = (message) =>
      sender.mailbox.send(holder.mailbox.open((got) => (whole += got.equals(message))).address, message);
    await Promise.all(messages.map(send));
    expect(whole).toBe(messages.length);
  });

  test('is used without showing Redis the message or the box, and a local box without Redis', async () => {
    const [sender, holder] = await open();
    const client = new Redis(redis.url, { protocol: 2 });
    const monitor = await client.monitor();
    onTestFinished(() => [client, monitor].forEach((connection) => void connection.disconnect()));
    const seen = [];
    monitor.on('monitor', (_time, args) => args[0] === 'publish' && seen.push(args.join(' ')));

    const { address } = holder.mailbox.open(() => {});
    const before = await commandsSent(holder, 'publish');
    await holder.mailbox.send(address, bytes('confidential'));
    expect(await commandsSent(holder, 'publish')).toBe(before);
    await sender.mailbox.send(address, bytes('confidential'));
    await expect.poll(() => seen.length).toBeGreaterThanOrEqual(2);
    expect(seen.join()).not.toMatch(new RegExp(`confidential|${address.split('.')[1]}`));
  });

  test('leaves a sender in no doubt when its replica closes as the message is sent', async () => {
    const sender = (await open())[0];
    for (let turns = 0; turns < 6; turns++) {
      const holder = await replica({ redis: redis.url });
      const handler = vi.fn();
      const { address } = holder.mailbox.open(handler);
      const outcome = sender.mailbox.send(address, bytes(1)).then(
        () => 'handled',
        ({ details }) => (details.unsent ? 'unsent' : 'unknown'),
      );
      for (let i = 0; i < turns; i++) await new Promise(setImmediate);
      await holder.close();
      expect(await outcome).toBe(handler.mock.calls.length > 0 ? 'handled' : 'unsent');
    }
  });

  test('is gone within seconds of its replica dying or hanging', async () => {
    const [sender, dead] = await open();
    const { address } = dead.mailbox.open(() => {});
    await dead.close();
    await expect(sender.mailbox.send(address, bytes(1))).rejects.toMatchObject({ status: 503 });

    // A hung replica is still subscribed, and never answers.
    const hung = new Redis(redis.url, { protocol: 2 });
    onTestFinished(() => hung.disconnect());
    await hung.subscribe('portico:#mailbox:hung');
    const onGone = vi.fn();
    for (const box of [address, 'hung.box']) sender.mailbox.watch(box, onGone);
    await expect(sender.mailbox.send('hung.box', bytes(1))).rejects.toMatchObject({ details: { unsent: false } });
    await expect.poll(() => onGone).toHaveBeenCalledTimes(2);
  });
});
