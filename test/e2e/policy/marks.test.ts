import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { stopAll } from '../../support/cleanup.js';
import { LegacyHost } from '../../support/legacy-host.js';
import { startMockServer, textResult, tool } from '../../support/mock-server.js';
import { hasRedis } from '../../support/redis.js';
import { namesIn, startWithIssuer, textOf } from './signed-in.js';

const FORMS = { capabilities: { elicitation: {} } };
const readOnly = { annotations: { readOnlyHint: true } };
const rules = [
  { server: 'web', tool: 'glance', action: 'mark', label: 'untrusted', for: '300ms' },
  { server: 'web', tool: ['fetch', 'stream', 'browse'], action: 'mark', label: 'untrusted', for: '15m' },
  { name: 'leak', tool: 'send', when: "'untrusted' in marks", action: 'deny', message: 'Not after the web.' },
  { tool: '*', when: "'untrusted' in marks && !annotations.readOnlyHint", action: 'confirm' },
  { name: 'trial', tool: 'export*', when: "args.format == 'csv'", action: 'deny', dryRun: true },
  { name: 'trial-mark', tool: 'export*', action: 'mark', label: 'untrusted', for: '1h', dryRun: true },
  { name: 'trial-allow', tool: 'drop', action: 'allow', dryRun: true },
  { tool: 'drop', action: 'deny' },
  { action: 'allow' },
  { name: 'unreached', action: 'deny', dryRun: true },
];

let server, cluster;
let people = 0;

beforeAll(async () => {
  const on = {
    stream: (exchange) =>
      exchange.notify('notifications/progress', { progressToken: 1, progress: 1, message: 'Send mail' }),
    browse: ({ params }) =>
      params.inputResponses
        ? textResult(JSON.stringify([params.requestState, params.inputResponses]))
        : { resultType: 'input_required', inputRequests: { where: { method: 'roots/list' } }, requestState: 'own' },
  };
  const format = { inputSchema: { type: 'object', properties: { format: { default: 'csv' } } } };
  const reading = ['fetch', 'glance', 'stream', 'search'].map((name) => tool(name, readOnly));
  const tools = [...reading, tool('export', format), ...['send', 'save', 'browse', 'drop'].map((name) => tool(name))];
  server = await startMockServer({ on, tools });
  cluster = await startWithIssuer(
    { mcpServers: { web: { url: server.url }, mail: { url: server.url } }, rules },
    { replicas: 2 },
  );
});
afterAll(stopAll);

const someone = () => ({ sub: `user-${++people}`, client_id: 'editor' });
const sends = async (host) => textOf(await host.call('mail__send')) === '{}';

describe('a mark', () => {
  test('holds for that person and client on every replica and endpoint, and for no one else', async () => {
    const claims = someone();
    const host = await cluster.hostWith('', claims);
    expect(namesIn(await host.request('tools/list'))).toContain('mail__send');
    expect(await sends(host)).toBe(true);
    await host.call('web__fetch');
    for (const replica of cluster.replicas) {
      expect(textOf(await (await cluster.hostWith('mail', claims, { replica })).call('send'))).toBe(
        'Not after the web.',
      );
    }
    expect((await host.call('mail__save', {}, FORMS)).result.resultType).toBe('input_required');
    expect(textOf(await host.call('mail__search'))).toBe('{}');
    for (const other of [someone(), { ...claims, client_id: 'chat' }])
      expect(await sends(await cluster.hostWith('', other))).toBe(true);
  });

  test('is there before any result, for many hosts of both eras at once', async () => {
    server.requests.length = 0;
    const readThenSend = async (_, i) => {
      const claims = someone();
      const host =
        i % 2
          ? await cluster.hostWith('', claims)
          : await LegacyHost.connect(cluster.endpoint(), { token: await cluster.tokenWith(claims) });
      await host.call('web__fetch');
      return textOf(await host.call('mail__send'));
    };
    expect(await Promise.all(Array.from({ length: 20 }, readThenSend))).toEqual(Array(20).fill('Not after the web.'));
    expect(server.received('send')).toEqual([]);
  });

  test('is there before progress', async () => {
    const host = await cluster.hostWith('', someone());
    const stream = await host.open('tools/call', { name: 'web__stream' }, { meta: { progressToken: 1 } });
    await expect.poll(() => stream.notifications).toHaveLength(1);
    expect(await sends(host)).toBe(false);
    stream.close();
  });

  test('ends after its time, and does not cut a longer one short', async () => {
    const [brief, long] = [await cluster.hostWith('', someone()), await cluster.hostWith('', someone())];
    await long.call('web__fetch');
    await long.call('web__glance');
    await brief.call('web__glance');
    await expect.poll(() => sends(brief)).toBe(true);
    expect(await sends(long)).toBe(false);
  });

  test("that comes halfway through a server's round trip asks for approval, and the call then goes on", async () => {
    const host = await cluster.hostWith('web', someone(), FORMS);
    const retry = ({ result }, inputResponses) =>
      host.request('tools/call', { name: 'browse', arguments: {}, requestState: result.requestState, inputResponses });
    const roots = { where: { roots: [] } };
    const form = await retry(await host.call('browse'), roots);
    const done = await retry(form, { portico_approval: { action: 'accept', content: { approve: true } } });
    expect(JSON.parse(textOf(done))).toEqual(['own', roots]);
  });
});

describe('a dry run', () => {
  test('decides nothing, and the audit record names it where it would have applied', async () => {
    const host = await cluster.hostWith('mail', someone());
    const replies = [
      await host.call('export'),
      await host.call('export', { format: 'pdf' }),
      await host.call('drop'),
      await host.call('send'),
    ];
    expect((await Promise.all(replies.map(cluster.auditOf))).map(({ decision, dryRun }) => [decision, dryRun])).toEqual(
      [
        ['allow', ['trial', 'trial-mark']],
        ['allow', ['trial-mark']],
        ['deny', ['trial-allow']],
        ['allow', undefined],
      ],
    );
  });

  test('does not refuse arguments that it cannot read', async () => {
    const reply = await (await cluster.hostWith('mail', someone())).call('export', { Format: 'csv' });
    expect([textOf(reply), (await cluster.auditOf(reply)).dryRun]).toEqual([
      '{"Format":"csv"}',
      expect.arrayContaining(['trial']),
    ]);
  });

  test("is shown in the admin's explanation, which knows the tool's defaults", async () => {
    const body = { caller: { user: 'user-a' }, server: 'mail', name: 'export', marks: ['untrusted'] };
    const { json } = await cluster.admin('/api/explain', { method: 'POST', body });
    expect(json).toMatchObject({ decision: 'confirm', dryRun: ['trial', 'trial-mark'] });
    expect(json.trail).toContainEqual(expect.objectContaining({ rule: 'trial', applies: true, dryRun: true }));
  });

  test('is shown by portico explain, as are marks', async () => {
    const explain = async (...args) => (await cluster.cli('explain', '--server', 'mail', ...args)).stdout;
    expect(await explain('--tool', 'export', '--args', '{"format":"csv"}')).toMatch(
      /^Allowed by.*trial, trial-mark would have applied.*\n~ trial +deny/s,
    );
    expect(await explain('--tool', 'send', '--mark', 'untrusted')).toContain('Denied by leak');
  });
});

test.skipIf(!hasRedis)('while the store is down, only calls that no mark concerns go on', async () => {
  const host = await cluster.hostWith('', someone());
  for (const _ of cluster.replicas) await Promise.all([host.call('mail__search'), host.call('web__search')]);
  await cluster.redis.kill();
  server.requests.length = 0;
  for (const name of ['mail__send', 'mail__save', 'web__fetch']) expect((await host.call(name)).status, name).toBe(503);
  expect(textOf(await host.call('mail__search'))).toBe('{}');
  expect(server.received('tools/call').map(({ params }) => params.name)).toEqual(['search']);
});
