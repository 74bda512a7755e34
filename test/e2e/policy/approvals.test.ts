import { ElicitRequestSchema } from '@modelcontextprotocol/sdk/types.js';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { stopAll } from '../../support/cleanup.js';
import { startMockServer, tool } from '../../support/mock-server.js';
import { freePort } from '../../support/ports.js';
import { connectLegacy } from '../../support/sdk-clients.js';
import { a, add, cluster, mock, put, startSetting } from '../credentials/oauth-setting.js';
import { linkIn, textOf, toolsOf } from '../credentials/people.js';

const FORMS = { capabilities: { elicitation: { form: {}, url: {} } } };
const YES = { action: 'accept', content: { approve: true } };
const withProperties = (properties, rest) => ({ inputSchema: { type: 'object', properties, ...rest } });
const env = { type: 'string', default: 'prod' };
const tools = [
  tool('deploy', withProperties({ env })),
  tool(
    'rollout',
    withProperties({ targets: { items: { $ref: '#/$defs/target' } } }, { $defs: { target: { properties: { env } } } }),
  ),
  tool('refund', { description: 'Pays an order back.', ...withProperties({ notify: { default: true } }) }),
];

let shop, host;

beforeAll(async () => {
  shop = await startMockServer({ tools });
  const moreRules = [
    { tool: 'deploy', when: "has(args.env) && args.env == 'prod'", action: 'deny' },
    { tool: 'rollout', when: "args.targets.exists(each, has(each.env) && each.env == 'prod')", action: 'confirm' },
    { tool: ['refund', 'whoami'], action: 'confirm' },
  ];
  await startSetting({ moreRules, mcpServers: { shop: { url: shop.url } } });
  host = await a.host('shop');
});
afterAll(stopAll);

const answer = (via, name, args, { result }, response) =>
  via.request(
    'tools/call',
    { name, arguments: args, requestState: result.requestState, inputResponses: { portico_approval: response } },
    FORMS,
  );
const answerForm = async (via, name, args, response) =>
  answer(via, name, args, await via.call(name, args, FORMS), response);
const approve = async (link) => a.visitor.submit(await a.visitor.go(link), { answer: 'approve' });
const runsOf = (server, args) =>
  server.received('refund').filter(({ params }) => params.arguments.order === args.order).length;

describe("conditions see the defaults of a tool's schema", () => {
  test('so leaving an argument out does not get past a deny, and the server gets what the host sent', async () => {
    for (const args of [{}, { env: null }, null]) {
      expect(textOf(await host.request('tools/call', { name: 'deploy', arguments: args ?? undefined }))).toContain(
        'do not allow',
      );
    }
    expect(shop.received('deploy')).toEqual([]);
    expect(textOf(await host.call('deploy', { env: 'test' }))).toBe('{"env":"test"}');
  });

  test('nested ones too, and the person is shown them', async () => {
    const args = { targets: [{ env: 'test' }, {}] };
    const form = await host.call('rollout', args, FORMS);
    expect(form.result.inputRequests.portico_approval.params.message).toContain('targets[1].env: "prod"');
    expect(JSON.parse(textOf(await answer(host, 'rollout', args, form, YES)))).toEqual(args);
  });
});

describe('a form', () => {
  test('approves only with approve: true', async () => {
    const args = { order: 'unseen' };
    const { requestedSchema } = (await host.call('refund', args, FORMS)).result.inputRequests.portico_approval.params;
    expect(requestedSchema).toMatchObject({ properties: { approve: { type: 'boolean' } }, required: ['approve'] });
    for (const content of [undefined, {}, { approve: 'true' }, { approve: false }]) {
      expect((await answerForm(host, 'refund', args, { action: 'accept', content })).result.isError).toBe(true);
    }
    expect(runsOf(shop, args)).toBe(0);
  });

  test('that the host dismisses is answered with a link, and a plain no is not', async () => {
    const args = { order: 'headless' };
    const link = linkIn(await answerForm(host, 'refund', args, { action: 'cancel' }));
    expect(linkIn(await answerForm(host, 'refund', args, { action: 'cancel' }))).toBe(link);
    await approve(link);
    expect(JSON.parse(textOf(await host.call('refund', args, FORMS)))).toEqual(args);
    for (const no of [{ action: 'decline' }, { action: 'accept', content: { approve: false } }]) {
      expect(textOf(await answerForm(host, 'refund', args, no))).toMatch(/^(?!.*http).*did not approve/);
    }
    expect(runsOf(shop, args)).toBe(1);
  });

  test('that a legacy host answers with an error is answered with a link', async () => {
    const prepare = (client) =>
      client.setRequestHandler(ElicitRequestSchema, () => Promise.reject(new Error('No terminal')));
    const client = await connectLegacy(cluster.endpoint('shop'), { token: a.token, ...FORMS, prepare });
    const call = async () => ({ result: await client.callTool({ name: 'refund', arguments: { order: 'legacy' } }) });
    await approve(linkIn(await call()));
    expect(textOf(await call())).toBe('{"order":"legacy"}');
  });
});

describe('an approval is kept when nothing was sent', () => {
  test('to a server that is down, whether it came from the page or from a form', async () => {
    const port = await freePort();
    const first = await startMockServer({ tools, port });
    first.on['tools/list'] = () => ({ tools, ttlMs: 600_000, cacheScope: 'public' });
    await put('flaky', { url: first.url });
    const flaky = await a.host('flaky');
    const [onPage, inForm] = [{ order: 'page' }, { order: 'form' }];
    await approve(linkIn(await flaky.call('refund', onPage)));
    const forms = [];
    // Each replica has to know the tool, with and without the host's capabilities.
    for (const replica of cluster.replicas) {
      const direct = await a.host('flaky', replica);
      for (const options of [{}, FORMS]) forms.push(await direct.call('refund', inForm, options));
    }
    await first.stop();
    expect(textOf(await answer(flaky, 'refund', inForm, forms.at(-1), YES))).toContain('cannot be reached');
    await expect
      .poll(async () => textOf(await flaky.call('refund', onPage)), { interval: 1 })
      .toContain('keeps failing');

    const second = await startMockServer({ tools, port });
    const patiently = { timeout: 30_000 };
    await expect.poll(async () => textOf(await flaky.call('refund', onPage)), patiently).toBe('{"order":"page"}');
    await expect
      .poll(async () => textOf(await flaky.call('refund', inForm, FORMS)), patiently)
      .toBe('{"order":"form"}');
    expect(textOf(await flaky.call('refund', onPage))).toContain('needs the user');
    expect((await flaky.call('refund', inForm, FORMS)).result.resultType).toBe('input_required');
    expect([runsOf(second, onPage), runsOf(second, inForm)]).toEqual([1, 1]);
  });

  test("because the person's account needs another scope", async () => {
    const { name, guard, host: crm } = await add();
    await a.connect(name);
    await approve(linkIn(await crm.call('whoami')));
    guard.needs = { whoami: 'more' };
    await a.follow(linkIn(await crm.call('whoami')));
    expect(textOf(await crm.call('whoami'))).toBe('account-a');
    expect(mock.received('whoami')).toHaveLength(1);
  });

  test('and is used up when the call may have run', async () => {
    const args = { order: 'lost' };
    await approve(linkIn(await host.call('refund', args)));
    shop.on.refund = ({ response }) => void response.destroy();
    expect(textOf(await host.call('refund', args))).toContain('may have run');
    delete shop.on.refund;
    expect(textOf(await host.call('refund', args))).toContain('needs the user');
  });
});

test.for(['cancel', 'decline'])(
  'a host that answers a link to connect an account with %s gets it in words',
  async (action) => {
    const { host: crm } = await add();
    const { requestState } = (await crm.call('connect', {}, FORMS)).result;
    await a.follow(
      linkIn(
        await crm.request(
          'tools/call',
          { name: 'connect', requestState, inputResponses: { connect: { action } } },
          FORMS,
        ),
      ),
    );
    await expect.poll(() => toolsOf(crm)).toEqual(['whoami']);
  },
);

test('the page names the tool, the host and the deadline, shows lines as lines, and takes a double click as one', async () => {
  const args = { order: 'readable', note: 'First line\nSecond line' };
  const page = await a.visitor.go(linkIn(await host.call('refund', args)));
  for (const text of ['Pays an order back.', '<dt>Host</dt>', '<dt>Expires</dt>', '│ First line\n', 'notify: true']) {
    expect(page.text).toContain(text);
  }
  expect(page.text).not.toMatch(/dcr\.|\\n/);
  const clicks = await Promise.all([1, 2].map(() => a.visitor.submit(page, { answer: 'decline' })));
  expect(clicks.map(({ status, text }) => [status, text.includes('<h1>Declined')])).toEqual(Array(2).fill([200, true]));
  expect(textOf(await host.call('refund', args))).toContain('declined');
});
