import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { stopAll } from '../support/cleanup.js';
import { startGateway } from '../support/gateway.js';
import { send } from '../support/http.js';
import { startMockServer, textResult } from '../support/mock-server.js';
import { freePort } from '../support/ports.js';
import { until } from '../support/until.js';

let mock, gateway, host;

beforeAll(async () => {
  const on = {
    hold() {},
    stumble: () => ({ ...textResult('It went wrong.'), isError: true }),
    refuse: (exchange) => exchange.fail(-32602, 'No.'),
  };
  mock = await startMockServer({ on });
  const mcpServers = { wiki: { url: mock.url }, absent: { url: `http://127.0.0.1:${await freePort()}/mcp` } };
  gateway = await startGateway({ mcpServers, bounds: { drain: '3s' } });
  host = await gateway.host('wiki');
});
afterAll(stopAll);

const probe = (path) => send(gateway.adminUrl + path, { agent: false });
const recordOf = ({ headers }) => until(() => gateway.audit.find((line) => line.requestId === headers['x-request-id']));

describe('probes and metrics', () => {
  test.each(['/healthz', '/metrics'])('%s needs no token, and is only on the admin port', async (path) => {
    expect((await probe(path)).status).toBe(200);
    expect((await send(gateway.url + path)).status).toBe(404);
  });

  test('a server that is down does not take the replica out of service', async () => {
    expect((await (await gateway.host('absent')).call('echo')).error).toBeDefined();
    expect((await probe('/readyz')).status).toBe(200);
  });

  test('a call is timed on both sides of the gateway', async () => {
    const names = ['mcp_server_operation_duration_seconds_count', 'mcp_client_operation_duration_seconds_count'];
    const counts = () => Promise.all(names.map((name) => gateway.metric(name, { mcp_method_name: 'tools/call' })));
    const before = await counts();
    await host.call('echo');
    await expect.poll(counts).toEqual(before.map((count) => count + 1));
  });

  test('made-up methods, tools, endpoints and clients add no series', async () => {
    async function invent(word) {
      const meta = { 'io.modelcontextprotocol/clientInfo': { name: word, version: word } };
      await host.request(`${word}/run`, {}, { meta });
      await host.call(word, {}, { meta });
      await recordOf(await send(gateway.endpoint(word), host.prepare('tools/list')));
      return (await gateway.metrics()).match(/^(mcp|portico)_\S+/gm);
    }
    const before = await invent('first');
    expect(await invent('second')).toEqual(before);
  });
});

describe('the audit record of a call', () => {
  test('says who called what, and holds neither the token nor the arguments', async () => {
    const reply = await host.call('echo', { password: 'open sesame' });
    expect(await recordOf(reply)).toMatchObject({
      schema: 1,
      issuer: gateway.url,
      subject: 'user-a',
      client: expect.any(String),
      address: '127.0.0.1',
      server: 'wiki',
      method: 'tools/call',
      name: 'echo',
      outcome: 'ok',
      durationMs: expect.any(Number),
    });
    const written = JSON.stringify(gateway.logs) + gateway.stderr;
    for (const secret of [host.token, 'open sesame']) expect(written).not.toContain(secret);
  });

  test.each([
    ['stumble', {}, { outcome: 'tool_error', status: 200 }],
    ['refuse', {}, { outcome: 'rpc_error', status: 200, errorCode: -32602 }],
    ['echo', { authorization: undefined }, { outcome: 'http_error', status: 401 }],
  ])('tells failures apart: %s with %j', async (name, headers, expected) => {
    expect(await recordOf(await host.call(name, {}, { headers }))).toMatchObject(expected);
  });
});

describe('on SIGTERM', () => {
  async function holdCall() {
    const count = mock.received('hold').length;
    const reply = host.call('hold', {}, { id: 'held' });
    return { reply, server: await until(() => mock.received('hold')[count]) };
  }

  test('readiness fails, subscriptions end gracefully, and a call in flight finishes', async () => {
    const subscription = await host.listen({ toolsListChanged: true }, { id: 'listening' });
    await subscription.next();
    const { reply, server } = await holdCall();

    const exited = gateway.kill('SIGTERM');
    await expect.poll(async () => (await probe('/readyz')).status).toBe(503);
    expect((await probe('/healthz')).status).toBe(200);
    expect((await subscription.finished).json).toMatchObject({
      id: 'listening',
      result: { resultType: 'complete', _meta: { 'io.modelcontextprotocol/subscriptionId': 'listening' } },
    });

    server.reply(textResult('in time'));
    expect((await reply).result).toMatchObject(textResult('in time'));
    expect(await exited).toEqual({ code: 0, signal: null });
    expect(await recordOf(await reply)).toMatchObject({ outcome: 'ok' });
  });

  test('a call that outlasts the drain is told that its outcome is unknown, and is recorded', async () => {
    await gateway.restart();
    const { reply, server } = await holdCall();
    expect(await gateway.kill('SIGTERM')).toEqual({ code: 0, signal: null });
    expect((await reply).json).toMatchObject({ id: 'held', error: { message: expect.stringContaining('unknown') } });
    expect(await recordOf(await reply)).toMatchObject({ name: 'hold', errorKind: 'outcome_unknown' });
    await expect.poll(() => server.cancelled).toBe(true);
  });

  test('under load, every call that ran is answered and has exactly one audit record', async () => {
    await gateway.restart();
    const answered = [];
    async function callUntilRefused() {
      for (let left = 250; left > 0; left--) {
        const reply = await host.call('busy').catch(() => undefined);
        if (!reply?.result) return;
        answered.push(reply.headers['x-request-id']);
      }
    }
    const load = Promise.all(Array.from({ length: 16 }, callUntilRefused));
    await until(() => answered.length >= 100);
    expect(await gateway.kill('SIGTERM')).toEqual({ code: 0, signal: null });
    await load;

    const recorded = gateway.audit.filter(({ name, outcome }) => name === 'busy' && outcome === 'ok');
    expect(recorded.map(({ requestId }) => requestId).sort()).toEqual(answered.sort());
    expect(mock.received('busy')).toHaveLength(answered.length);
  });
});
