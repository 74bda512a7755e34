import { afterAll, expect, test, vi } from 'vitest';
import { bounds } from '../../../src/config/schema/bounds.ts';
import { server } from '../../../src/config/schema/servers.ts';
import { Outbound } from '../../../src/net/outbound.ts';
import { NOBODY, ownCall, ownRequest } from '../../../src/protocol/call.ts';
import { ByteBudget } from '../../../src/runtime/byte-budget.ts';
import { openState } from '../../../src/state/state.ts';
import { Telemetry } from '../../../src/telemetry/telemetry.ts';
import { SessionIndex } from '../../../src/upstream/session-index.ts';
import { openTransport } from '../../../src/upstream/transport.ts';
import { stopAll, stoppable, tempFolder } from '../../support/cleanup.js';
import { said, startNotebook } from '../../support/notebooks.js';

afterAll(stopAll);

async function start(transport) {
  const notebook = await startNotebook(transport);
  const config = { bounds: bounds.parse({}), stateDir: tempFolder().path, log: { level: 'error' } };
  const telemetry = new Telemetry(config, 2);
  const state = await openState(config, telemetry);
  const budget = new ByteBudget(2 ** 20, 1);
  const parts = {
    ...config,
    telemetry,
    state,
    sessionIndex: new SessionIndex(state),
    budget,
    outbound: new Outbound(config.bounds),
  };
  const upstream = openTransport({ ...parts, name: 'notes', entry: server.parse(notebook.entry) });
  const stop = stoppable(() => upstream.close().then(() => state.close()));
  const count = async (key) => {
    const call = ownCall(ownRequest('tools/call', { name: 'count' }), budget.reservation(key));
    return said((await upstream.send({ ...call, caller: { ...NOBODY, key } })).json.parse());
  };
  return { notebook, state, budget, upstream, stop, count };
}

test.each(['http', 'sse'])("releasing a caller ends that caller's session over %s, and no other", async (transport) => {
  const { notebook, budget, upstream, stop, count } = await start(transport);
  const [{ session }] = [await count('a'), await count('b')];
  upstream.release('a');
  await expect.poll(() => notebook.sessions.has(session)).toBe(false);
  expect([(await count('a')).count, (await count('b')).count]).toEqual([1, 2]);
  await stop();
  expect(budget.used).toBe(0);
});

test('the leases of HTTP sessions grow with their number, so that they are renewed less often', async () => {
  const { state, stop, count } = await start('http');
  const acquire = vi.spyOn(state.leases, 'acquire');
  for (let caller = 0; caller < 150; caller++) await count(`caller-${caller}`);
  const lifetimes = acquire.mock.calls.flatMap(([, , , ttlMs]) => ttlMs ?? []);
  expect([lifetimes[0], lifetimes.at(-1)]).toEqual([10_000, expect.closeTo(15_000, -3)]);
  await stop();
});
