import { afterEach, describe, expect, test, vi } from 'vitest';
import { readProfile } from '../../../src/ingress/legacy/session/handshake.ts';
import { HostSession } from '../../../src/ingress/legacy/session/session.ts';
import {
  deservesNote,
  emptyBucket,
  MAX_ENDED,
  MAX_NOTED,
  settingsIn,
  withEnded,
  withSettings,
} from '../../../src/ingress/legacy/session/session-bucket.ts';
import { SessionCache } from '../../../src/ingress/legacy/session/session-cache.ts';
import { SessionStore } from '../../../src/ingress/legacy/session/session-store.ts';
import { unavailable } from '../../../src/protocol/errors.ts';
import { Message } from '../../../src/protocol/message.ts';
import { Keys, randomId } from '../../../src/state/keys.ts';
import { replica, SECRET } from '../../support/state.js';

const DAY_MS = 86_400_000;
const profileOf = (capabilities = {}, clientInfo = { name: 'host', version: '1' }) =>
  readProfile(Message.request(1, 'initialize', { protocolVersion: '2025-11-25', capabilities, clientInfo }), true);
const entries = (count, from = 1) =>
  Array.from({ length: count }, (_, index) => ({ name: `s${from + index}`, issuedAt: from + index }));
const times = (count, work) => Promise.all(Array.from({ length: count }, (_, index) => work(index)));

afterEach(() => vi.useRealTimers());

describe('a session id', () => {
  const keys = new Keys([SECRET]);
  const seal = (profile) =>
    HostSession.seal(keys, { callerKey: 'c', name: randomId(), issuedAt: Date.now() }, 'e', profile);
  const editor = {
    roots: { listChanged: true },
    sampling: {},
    elicitation: { form: {}, url: {} },
    extensions: { 'io.modelcontextprotocol/ui': { mimeTypes: ['text/html;profile=mcp-app'] } },
  };

  test('is under 512 bytes for a host with every usual capability, however much it says of itself', () => {
    for (let length = 0; length < 300; length++) {
      const info = { name: 'An editor with a long name', version: '1.107.0-insider', title: 'x'.repeat(length) };
      const id = seal(profileOf(editor, info));
      expect(id.length).toBeLessThan(512);
      expect(HostSession.open(keys, id, 'c', 'e').profile.capabilities.parse()).toEqual(editor);
    }
  });

  test('is under 4096 bytes for any host, which keeps the capabilities of the core protocol', () => {
    const info = { name: '\u0001'.repeat(5000), version: '\u0001'.repeat(5000) };
    for (let length = 0; length < 5000; length += 7) {
      const profile = profileOf({ ...editor, sampling: { tools: { x: 'x'.repeat(length) } } }, info);
      expect(seal(profile).length).toBeLessThan(4096);
      expect(profile.capabilities.parse()).toMatchObject({ sampling: { tools: {} }, elicitation: editor.elicitation });
    }
  });
});

describe('a page of the ledger', () => {
  test('never revives an ended session when it forgets it, and keeps a noted one', () => {
    const lasting = { name: 'lasting', issuedAt: 0 };
    const ended = entries(3 * MAX_ENDED);
    const page = ended.toReversed().reduce(withEnded, withSettings(emptyBucket(0), lasting, {}, 0));
    expect(page.ended).toHaveLength(MAX_ENDED);
    expect(ended.filter((each) => settingsIn(page, each))).toEqual([]);
    expect(settingsIn(page, lasting)).toEqual({});
    expect(settingsIn(page, { name: 'new', issuedAt: 1000 })).toEqual({});
  });

  test('ends the idlest session rather than lose its settings, and spares one that has none', () => {
    const [plain, subscribed, ...rest] = entries(MAX_NOTED + 2);
    const note = (page, each) => withSettings(page, each, each === plain ? {} : { uris: ['a://b'] }, 0);
    const page = [plain, subscribed, ...rest].reduce(note, emptyBucket(0));
    expect(page.noted).toHaveLength(MAX_NOTED);
    expect([plain, subscribed, rest[0]].map((each) => settingsIn(page, each))).toEqual([
      {},
      undefined,
      { uris: ['a://b'] },
    ]);
  });

  test('notes a session that lasts, but not in the place of one that is in use', () => {
    const session = { name: 'new', issuedAt: 0 };
    const full = entries(MAX_NOTED).reduce((page, each) => withSettings(page, each, {}, 0), emptyBucket(0));
    expect([1000, 60_000].map((now) => deservesNote(emptyBucket(0), session, now))).toEqual([false, true]);
    expect([60_000, DAY_MS].map((now) => deservesNote(full, session, now))).toEqual([false, true]);
  });
});

describe('sessions', () => {
  test('take 64 small records when 100,000 are abandoned, and the first still works', async () => {
    const { store } = await replica();
    const ledger = new SessionStore(store, DAY_MS);
    const first = await ledger.issue('caller');
    for (let batch = 0; batch < 1000; batch++) await times(100, () => ledger.issue('caller'));
    const records = [];
    for await (const key of store.keys('host-')) records.push(await store.get(key));
    expect(records).toHaveLength(64);
    expect(records.join('').length).toBeLessThan(8 * 1024);
    expect(await ledger.read(first)).toEqual({});
  });

  test('are cached up to a limit, and found again after they fell out', async () => {
    const sessions = new SessionCache(await replica(), DAY_MS);
    const profile = profileOf();
    const use = async () => sessions.find(await sessions.open('caller', '', profile), 'caller', '');
    const first = await use();
    expect(sessions.find(first.id, 'caller', '')).toBe(first);
    for (let batch = 0; batch < 100; batch++) await times(100, use);
    const again = await sessions.find(first.id, 'caller', '');
    expect(again).not.toBe(first);
    expect(again.name).toBe(first.name);
  });

  test('stay closed while the store is away, on a replica that started after their end', async () => {
    const state = await replica();
    const first = new SessionCache(state, DAY_MS);
    const open = () => first.open('caller', '', profileOf());
    const [ended, checked] = [await open(), await open()];
    await first.end(await first.find(ended, 'caller', ''));
    vi.useFakeTimers({ toFake: ['Date', 'performance'] }).advanceTimersByTime(1000);
    const later = new SessionCache(state, DAY_MS);
    const find = async (id) => later.find(id, 'caller', '');
    await find(checked);
    const newer = await open();

    vi.advanceTimersByTime(60_000);
    vi.spyOn(state.store, 'get').mockRejectedValue(unavailable('The store is away.'));
    await expect(find(ended)).rejects.toMatchObject({ status: 503 });
    for (const id of [checked, newer]) expect((await find(id)).id).toBe(id);
  });

  test('end within seconds on a replica that missed the news', async () => {
    const state = await replica();
    const sessions = new SessionCache(state, DAY_MS);
    const session = await sessions.find(await sessions.open('caller', '', profileOf()), 'caller', '');
    await new SessionStore(state.store, DAY_MS).end(session);
    const later = performance.now() + 5000;
    vi.useFakeTimers({ toFake: ['performance'] }).advanceTimersByTime(later);
    await expect(sessions.find(session.id, 'caller', '')).rejects.toMatchObject({ status: 404 });
  });
});
