import { describe, expect, it, onTestFinished, vi } from 'vitest';
import { hasRedis, startRedis } from '../support/redis.js';
import { forAllTests, replica } from '../support/state.js';

function listen(state, name = 'topic') {
  const received = [];
  const stop = state.bus.topic(name).subscribe((message) => received.push(message));
  return { received, stop };
}

it("calls a lone replica's listeners at once and once, until they unsubscribe", async () => {
  const state = await replica();
  const { received, stop } = listen(state);
  const topic = state.bus.topic('topic');
  const sent = [topic.publish('a'), topic.broadcast('b')];
  expect(received).toEqual(['a', 'b']);
  await Promise.all(sent);
  stop();
  await topic.broadcast('c');
  expect(received).toEqual(['a', 'b']);
});

describe.skipIf(!hasRedis)('between replicas', () => {
  const redis = forAllTests(() => startRedis());
  let prefixes = 0;
  const pair = () => {
    const settings = { redis: { url: redis.url, prefix: `bus${++prefixes}:` } };
    return Promise.all([replica(settings), replica(settings)]);
  };

  it("sends equal messages of one turn once, in order, to the topic's listeners only", async () => {
    const [one, two] = await pair();
    const [there, elsewhere] = [listen(two), listen(two, 'other')];
    await Promise.all(['a\nb', 'a\nb', { n: 1 }].map((message) => one.bus.topic('topic').publish(message)));
    await expect.poll(() => there.received).toEqual(['a\nb', { n: 1 }]);
    expect(elsewhere.received).toEqual([]);
  });

  it('has delivered a broadcast when it resolves, past a listener that throws', async () => {
    const [one, two] = await pair();
    two.bus.topic('topic').subscribe(() => JSON.parse('{'));
    const { received } = listen(two);
    await one.bus.topic('topic').broadcast('a');
    expect(received).toEqual(['a']);
  });

  it('logs a replica that cannot be reached, and lists it again when it is back', async () => {
    const [one, two] = await pair();
    await two.mailbox.close();
    await one.bus.topic('topic').broadcast('a');
    expect(one.telemetry.lines).toContainEqual(expect.objectContaining({ level: 40, replica: two.members.id }));
    expect(await one.members.list()).toEqual([]);
    await two.members.heartbeat();
    expect(await one.members.list()).toEqual([two.members.id]);
  });

  it('shares each status, and forgets a replica whose heartbeats have stopped', async () => {
    const [one, two] = await pair();
    two.members.status = () => 'well';
    await two.members.heartbeat();
    await one.members.heartbeat();
    expect(one.members.statuses()).toEqual(['well']);
    const now = performance.now.bind(performance);
    const clock = vi.spyOn(performance, 'now').mockImplementation(() => now() + 21_000);
    onTestFinished(() => clock.mockRestore());
    await one.members.heartbeat();
    expect(one.members.statuses()).toEqual([]);
  });
});
