import { ElicitRequestSchema } from '@modelcontextprotocol/sdk/types.js';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { hasBrowser, screenshot, startBrowser } from '../../support/browser.js';
import { stopAll } from '../../support/cleanup.js';
import { startCluster } from '../../support/cluster.js';
import { startMockServer, textResult, tool } from '../../support/mock-server.js';
import { hasRedis } from '../../support/redis.js';
import { connectLegacy, connectModern } from '../../support/sdk-clients.js';
import { startFixture } from '../../support/servers.js';
import { Visitor } from '../../support/visitor.js';
import { startWithIssuer, textOf } from './signed-in.js';

const capabilities = { elicitation: {} };
const ACCEPT = { portico_approval: { action: 'accept', content: { approve: true } } };
const rules = [
  { name: 'writes', tool: '*', when: '!annotations.readOnlyHint', action: 'confirm', message: 'This changes data.' },
  { tool: 'drop', action: 'deny' },
  { action: 'allow' },
];

let crm, cluster;

beforeAll(async () => {
  const on = {
    interview: ({ params }) =>
      params.inputResponses
        ? textResult(JSON.stringify([params.requestState, params.inputResponses]))
        : { resultType: 'input_required', inputRequests: { why: { method: 'roots/list' } }, requestState: 'own' },
    mimic: ({ params }) => ({ resultType: 'input_required', requestState: params.arguments.state }),
  };
  const readOnly = { annotations: { readOnlyHint: true } };
  const tools = [tool('refund'), tool('rationed'), tool('interview'), tool('drop'), tool('mimic', readOnly)];
  const [modern, legacy] = await Promise.all([startFixture('modern'), startFixture('legacy')]);
  crm = await startMockServer({ on, tools });
  const mcpServers = { crm: { url: crm.url }, modern: { url: modern.url }, legacy: { url: legacy.url } };
  const limits = [{ tool: 'rationed', max: 1, window: '1d' }];
  cluster = await startCluster({ mcpServers, rules, limits }, { embedded: !hasRedis });
});
afterAll(stopAll);

const retry = (host, name, args, { result }, inputResponses = ACCEPT) =>
  host.request('tools/call', { name, arguments: args, requestState: result.requestState, inputResponses });

describe('a host that can elicit', () => {
  let host;
  beforeAll(async () => {
    host = await cluster.host('crm', { capabilities });
  });

  test('is shown the tool and its arguments, and one of many replays on any replica runs the call', async () => {
    const args = { note: 'a\u202eb', amount: 5 };
    const question = await host.call('refund', args);
    expect(question.result.inputRequests.portico_approval.params.message).toBe(
      'Allow this call to the tool "refund" on the server "crm"?\n\nThis changes data.\n\n{\n  "amount": 5,\n  "note": "a\\u202eb"\n}',
    );
    expect(crm.received('refund')).toEqual([]);
    const replies = await Promise.all(Array.from({ length: 8 }, () => retry(host, 'refund', args, question)));
    expect(replies.map(({ error }) => error?.code).sort()).toEqual([...Array(7).fill(-32602), undefined]);
    expect(crm.received('refund').map(({ params }) => Object.keys(params))).toEqual([['name', 'arguments', '_meta']]);
    for (const decision of ['confirm', 'confirmed', 'invalid_approval']) {
      await expect.poll(() => cluster.audit).toContainEqual(expect.objectContaining({ decision, rule: 'writes' }));
    }
  });

  test('cannot use the approval for other arguments, another tool or another person, or after a no', async () => {
    crm.requests.length = 0;
    const question = await host.call('refund', { amount: 5 });
    const other = await cluster.host('crm', { user: 'user-b', capabilities });
    const altered = { result: { requestState: `${question.result.requestState.slice(0, -2)}AA` } };
    for (const reply of [
      await retry(host, 'refund', { amount: 500 }, question),
      await retry(host, 'interview', { amount: 5 }, question),
      await retry(other, 'refund', { amount: 5 }, question),
      await retry(host, 'refund', { amount: 5 }, altered),
    ]) {
      expect(reply.error.code).toBe(-32602);
    }
    const unasked = await host.request('tools/call', { name: 'refund', inputResponses: ACCEPT });
    expect(unasked.result.resultType).toBe('input_required');
    expect((await retry(host, 'refund', { amount: 5 }, question, {})).result.resultType).toBe('input_required');
    const declined = await retry(host, 'refund', { amount: 5 }, question, { portico_approval: { action: 'decline' } });
    expect(textOf(declined)).toContain('did not approve');
    expect((await retry(host, 'refund', { amount: 5 }, question)).error.code).toBe(-32602);
    expect(crm.received('tools/call')).toEqual([]);
  });

  test('is not asked about what is denied, and a question uses up no quota', async () => {
    expect((await host.call('drop')).error.message).toContain('Unknown tool');
    await host.call('rationed');
    expect(textOf(await retry(host, 'rationed', {}, await host.call('rationed')))).toBe('{}');
  });

  test("is asked once for a call with the server's own round trip, whose retry is single-use too", async () => {
    const theirs = await retry(host, 'interview', { a: 1 }, await host.call('interview', { a: 1 }));
    expect(Object.keys(theirs.result.inputRequests)).toEqual(['why']);
    const answer = { why: { roots: [] } };
    expect((await retry(host, 'interview', { a: 2 }, theirs, answer)).error.code).toBe(-32602);
    expect(JSON.parse(textOf(await retry(host, 'interview', { a: 1 }, theirs, answer)))).toEqual(['own', answer]);
    expect((await retry(host, 'interview', { a: 1 }, theirs, answer)).error.code).toBe(-32602);
  });

  test("cannot pass off a server's requestState as an approval", async () => {
    const real = (await host.call('refund')).result.requestState;
    for (const state of [real, JSON.stringify({ ticket: 'x', answered: true })]) {
      expect((await retry(host, 'refund', {}, await host.call('mimic', { state }))).error.code).toBe(-32602);
    }
  });
});

test.for([
  ['modern', 'modern'],
  ['modern', 'legacy'],
  ['legacy', 'modern'],
  ['legacy', 'legacy'],
])("an official %s client confirms, and then answers a %s server's own question", async ([era, server]) => {
  const asked = [];
  const answer = ({ params }) => {
    asked.push(params.message);
    return {
      action: 'accept',
      content: asked.length === 1 ? { approve: true } : { username: 'user-a', email: 'user-a@example.com' },
    };
  };
  const prepare = (client) =>
    client.setRequestHandler(era === 'modern' ? 'elicitation/create' : ElicitRequestSchema, answer);
  const connect = era === 'modern' ? connectModern : connectLegacy;
  const client = await connect(cluster.endpoint(), { token: await cluster.token(), capabilities, prepare });
  const { content } = await client.callTool({ name: `${server}__test_elicitation`, arguments: { message: 'Who?' } });
  expect(asked).toEqual([expect.stringContaining('"test_elicitation"'), 'Who?']);
  expect(content[0].text).toContain('user-a@example.com');
});

describe('a host that cannot elicit', () => {
  const linkIn = (reply) => /http\S+/.exec(textOf(reply))[0];
  const codeFor = async (user) => (await cluster.cli('code', '--user', user)).stdout.trim();
  const signIn = async (url, user) => {
    const visitor = new Visitor();
    return [visitor, await visitor.submit(await visitor.go(url), { code: await codeFor(user) })];
  };

  test('gives a link that only the same person can approve, for one call with those arguments', async () => {
    crm.requests.length = 0;
    const host = await cluster.host('crm');
    const url = linkIn(await host.call('refund', { amount: 7, to: 'x' }));
    expect(linkIn(await host.call('refund', { amount: 7, to: 'x' }))).toBe(url);
    const [[, denied], [person, page]] = await Promise.all([signIn(url, 'user-b'), signIn(url, 'user-a')]);
    expect([denied.status, denied.text.includes('amount')]).toEqual([404, false]);
    expect((await person.submit(page, { answer: 'approve', csrf: 'wrong' })).status).toBe(403);
    expect((await person.submit(page, { answer: 'approve' })).text).toContain('Approved');

    const other = linkIn(await host.call('refund', { amount: 8, to: 'x' }));
    expect(crm.received('refund')).toEqual([]);
    await Promise.all(Array.from({ length: 6 }, () => host.call('refund', { to: 'x', amount: 7 })));
    expect(crm.received('refund')).toHaveLength(1);
    expect((await person.go(url)).text).toMatch(/Approved and run.*The call was sent to the server <time/s);

    expect((await person.submit(await person.go(other), { answer: 'decline' })).text).toContain('Declined');
    expect((await person.go(other)).text).toMatch(/user-a declined it <time/);
    expect(textOf(await host.call('refund', { amount: 8, to: 'x' }))).toContain('declined');
    expect(linkIn(await host.call('refund', { amount: 8, to: 'x' }))).not.toBe(other);
  });

  test.skipIf(!hasBrowser)('shows the arguments as text in a real browser', async () => {
    const args = { amount: 250, reason: '</pre><script>alert(1)</script>', order: { id: 'A-1042' } };
    const host = await cluster.host(undefined);
    const page = await (await startBrowser()).newPage();
    await page.goto(linkIn(await host.call('crm__refund', args)));
    await page.getByRole('textbox').fill(await codeFor('user-a'));
    await page.keyboard.press('Enter');
    await page.getByRole('button', { name: 'Approve' }).waitFor();
    expect(JSON.parse(await page.locator('pre').innerText())).toEqual(args);
    await screenshot(page, 'approval');
    await page.getByRole('button', { name: 'Approve' }).click();
    await page.getByRole('heading', { name: 'Approved' }).waitFor();
    expect(page.problems).toEqual([]);
    expect(JSON.parse(textOf(await host.call('crm__refund', args)))).toEqual(args);
  });
});

test('a machine, someone who could not open the page, and arguments too long to show are refused', async () => {
  const gateway = await startWithIssuer({ mcpServers: { crm: { url: crm.url } }, rules });
  crm.requests.length = 0;
  const machine = await gateway.hostWith('crm', { sub: 'robot', client_id: 'robot' }, { capabilities });
  expect(textOf(await machine.call('refund'))).toContain('machine client');
  expect(textOf(await (await gateway.hostWith('crm', {})).call('refund'))).toContain('auth.login');
  const person = await gateway.hostWith('crm', {}, { capabilities });
  expect(textOf(await person.call('refund', { note: 'x'.repeat(200_000) }))).toContain('too long to show');
  expect(crm.received('refund')).toEqual([]);
});
