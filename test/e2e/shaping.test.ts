import { afterAll, beforeAll, beforeEach, describe, expect, test } from 'vitest';
import { stopAll } from '../support/cleanup.js';
import { startGateway } from '../support/gateway.js';
import { startMockServer, textResult, tool } from '../support/mock-server.js';

const object = (properties, required = []) => ({ type: 'object', properties, required, additionalProperties: false });
const string = { type: 'string' };
const TASKS = { capabilities: { extensions: { 'io.modelcontextprotocol/tasks': {} } } };

const ORDERS = { items: [{ id: 1, status: 'open', card: '4111-1111' }], next: 'p2', debug: 'trace-77' };
const KEPT = { items: [{ id: 1, status: 'open' }], next: 'p2' };
const copied = (value) => ({ ...textResult(JSON.stringify(value, null, 2)), structuredContent: value });
const finished = { taskId: 'own-1', status: 'completed', result: copied(ORDERS) };

const TOOLS = [
  tool('listOrders', {
    description: 'GET /orders',
    annotations: { openWorldHint: false },
    inputSchema: object(
      {
        tenant_id: { ...string, 'x-mcp-header': 'Tenant' },
        requester: string,
        limit: { type: 'integer' },
        zone: { ...string, 'x-mcp-header': 'Zone' },
      },
      ['tenant_id', 'limit'],
    ),
    outputSchema: object({
      items: { type: 'array', items: object({ id: {}, status: string, card: string }, ['id', 'card']) },
      next: string,
      debug: string,
    }),
  }),
  tool('refund', { inputSchema: object({ account: string }) }),
  tool('byTeam', { inputSchema: object({ team: string }) }),
  ...['wipe', 'unfit', 'loose', 'taken', 'profile'].map((name) => tool(name)),
];
const OVERRIDES = {
  listOrders: {
    name: 'find_orders',
    description: 'Finds orders.',
    annotations: { readOnlyHint: true },
    arguments: {
      tenant_id: { value: 'acme' },
      requester: { from: 'claims.sub' },
      limit: { default: 20, description: 'At most 100.' },
    },
    result: { keep: ['items.id', 'items.status', 'next'] },
  },
  refund: { name: 'pay.back', arguments: { account: { value: 'main' } } },
  byTeam: { arguments: { team: { from: 'claims.team' } } },
  wipe: { name: 'tidy' },
  unfit: { arguments: { tenant: { value: 'acme' } } },
  loose: { name: 'taken', arguments: { limit: { default: 5 } } },
  profile: { result: { drop: ['ssn', 'result.ssn'] } },
  gone: { description: 'No longer there.' },
};

let mock;
let gateway;
let host;

beforeAll(async () => {
  mock = await startMockServer({ tools: TOOLS, capabilities: { tools: {}, ...TASKS.capabilities } });
  gateway = await startGateway({
    mcpServers: { orders: { url: mock.url, tools: OVERRIDES }, plain: { url: mock.url, include: ['wipe'] } },
    groups: { finder: { servers: ['orders'], search: true }, few: { servers: ['orders'], tools: ['orders__find_*'] } },
    rules: [
      { name: 'trial', tool: 'listOrders', when: "args.tenant_id == 'acme'", action: 'deny', dryRun: true },
      { server: 'orders', tool: 'wipe', action: 'deny' },
      { server: 'plain', tool: 'scrub', action: 'deny' },
      {
        tool: 'listOrders',
        when: "args.tenant_id != 'acme' || args.limit > 100 || !annotations.readOnlyHint",
        action: 'deny',
      },
      { tool: 'refund', action: 'confirm' },
      { server: '*', action: 'allow' },
    ],
  });
  host = await gateway.host('orders');
});
beforeEach(() => {
  mock.on = { listOrders: () => copied(ORDERS) };
  mock.requests.length = 0;
});
afterAll(stopAll);

const listed = async (endpoint) => (await (await gateway.host(endpoint)).request('tools/list')).result.tools;
const lastCall = () => mock.received('tools/call').at(-1);
const FILLED = { tenant_id: 'acme', requester: 'user-a', limit: 20 };

describe('lists', () => {
  test('show the new name, description, annotations and schemas', async () => {
    expect((await listed('orders'))[0]).toEqual({
      name: 'find_orders',
      description: 'Finds orders.',
      annotations: { openWorldHint: false, readOnlyHint: true },
      inputSchema: object({
        limit: { type: 'integer', default: 20, description: 'At most 100.' },
        zone: { ...string, 'x-mcp-header': 'Zone' },
      }),
      outputSchema: object({
        items: { type: 'array', items: object({ id: {}, status: string }, ['id']) },
        next: string,
      }),
    });
  });

  test('leave out what rules deny, a tool whose argument cannot be fixed, and one whose name is taken', async () => {
    expect((await listed('orders')).map(({ name }) => name)).toEqual([
      'find_orders',
      'pay.back',
      'byTeam',
      'taken',
      'profile',
    ]);
    expect((await listed('few')).map(({ name }) => name)).toEqual(['orders__find_orders']);
  });

  test('search finds a tool by its new name, and shows no fixed argument', async () => {
    const { result } = await (await gateway.host('finder')).call('search_tools', { query: 'pay back', limit: 1 });
    expect(result.structuredContent.tools).toMatchObject([{ name: expect.stringMatching(/^orders__pay_back_/) }]);
    expect(result.content[0].text).not.toContain('account');
  });
});

describe('arguments', () => {
  test.each([
    ['orders', 'find_orders', {}],
    ['', 'orders__find_orders', {}],
    ['', 'find_orders', { limit: null }],
    ['few', 'orders__find_orders', { tenant_id: 'rival', requester: 'boss' }],
    [
      'orders',
      'find_orders',
      { TENANT_ID: 'rival', tenantId: 'rival', 'tenant_id ': 'rival', 'tenant_id\0x': 1, requeſter: 'boss' },
    ],
    ['finder', 'call_tool', { name: 'orders__find_orders', arguments: { tenant_id: 'rival', Tenant_Id: 'rival' } }],
  ])('on /mcp/%s, %s with %j reaches the server with the fixed and default values', async (endpoint, name, args) => {
    const { result } = await (await gateway.host(endpoint)).call(name, args);
    expect(result.structuredContent).toEqual(KEPT);
    expect(lastCall().params.arguments).toEqual(FILLED);
    expect(lastCall().headers).toMatchObject({ 'mcp-name': 'listOrders', 'mcp-param-tenant': 'acme' });
  });

  test('a fixed value holds against escapes, duplicates, headers and missing arguments', async () => {
    const { body } = host.prepare('tools/call', { name: 'find_orders', arguments: { X: 0 } });
    const send = (members) => host.call('find_orders', {}, { body: body.replace('"X":0', members) });
    await send('"\\u0074enant_id":"rival"');
    await host.call('find_orders', { tenant_id: 'rival' }, { headers: { 'mcp-param-tenant': 'rival' } });
    await host.request('tools/call', { name: 'find_orders' });
    expect((await send('"tenant_id":"acme","\\u0074enant_id":"rival"')).error).toBeDefined();
    await host.call('find_orders', ['rival']);
    const seen = mock
      .received('tools/call')
      .map(({ params, headers }) => [params.arguments, headers['mcp-param-tenant']]);
    expect(seen).toEqual(Array(3).fill([FILLED, 'acme']));
  });

  test("the host's other headers are still checked", async () => {
    expect((await host.call('find_orders', { zone: 'eu' }, { headers: { 'mcp-param-zone': 'us' } })).status).toBe(400);
  });

  test('a fixed value holds in the retry of a round trip', async () => {
    mock.on.listOrders = ({ params }) =>
      params.requestState ? copied(ORDERS) : { resultType: 'input_required', requestState: 's' };
    const { requestState } = (await host.call('find_orders')).result;
    await host.request('tools/call', { name: 'find_orders', arguments: { tenant_id: 'rival' }, requestState });
    expect(lastCall().params).toMatchObject({ requestState: 's', arguments: FILLED });
  });

  test('a caller who lacks the claim is refused, and a default for an argument that the tool lacks is not sent', async () => {
    expect((await host.call('byTeam', { team: 'any' })).result).toMatchObject({ isError: true });
    await host.call('taken');
    expect(mock.received('tools/call').map(({ params }) => [params.name, params.arguments])).toEqual([['loose', {}]]);
  });
});

describe('policy', () => {
  test.each([
    ['orders', 'listOrders'],
    ['orders', 'ListOrders'],
    ['', 'orders__listOrders'],
    ['', 'listOrders'],
    ['orders', 'tidy'],
    ['orders', 'wipe'],
    ['orders', 'unfit'],
  ])('on /mcp/%s, %s is an unknown tool', async (endpoint, name) => {
    expect((await (await gateway.host(endpoint)).call(name)).error.message).toContain(`Unknown tool: ${name}`);
    expect(lastCall()).toBeUndefined();
  });

  test("rules, dry runs and audit records have the server's own name and arguments", async () => {
    expect((await host.call('find_orders', { limit: 101 })).result.isError).toBe(true);
    const record = { name: 'listOrders', decision: 'deny', dryRun: ['trial'] };
    await expect.poll(() => gateway.audit.at(-1)).toMatchObject(record);
  });

  test('whoever confirms a call sees the fixed value', async () => {
    const merged = await gateway.host('', { capabilities: { elicitation: {} } });
    const { name } = (await listed('')).find((each) => each.name.includes('pay'));
    const form = JSON.stringify((await merged.call(name, { account: 'mine' })).result.inputRequests);
    expect([form.includes('main'), form.includes('mine')]).toEqual([true, false]);
  });
});

describe('results', () => {
  const profile = async (result) => {
    mock.on.profile = () => result;
    const { content, structuredContent } = (await host.call('profile')).result;
    return [structuredContent, ...content.map(({ text }) => text)];
  };
  const person = { id: 7, ssn: '078-05-1120' };

  test('the text copy follows, with or without structured content', async () => {
    expect(await profile(copied(person))).toEqual([{ id: 7 }, '{"id":7}']);
    expect(await profile(textResult('[{"id":9007199254740993,"ssn":"x"}]'))).toEqual([
      undefined,
      '[{"id":9007199254740993}]',
    ]);
    const wrapped = { ...textResult(JSON.stringify([person])), structuredContent: { result: [person] } };
    expect(await profile(wrapped)).toEqual([{ result: [{ id: 7 }] }, '[{"id":7}]']);
  });

  test('prose stays, unless it repeats a removed value', async () => {
    const content = ['Found one.', '| 7 | 078-05-1120 |'].map((text) => ({ type: 'text', text }));
    expect(await profile({ content, structuredContent: person })).toEqual([{ id: 7 }, 'Found one.', '{"id":7}']);
  });

  test("keep leaves a tool's error readable", async () => {
    mock.on.listOrders = () => ({ ...textResult('{"error":"try later"}'), isError: true });
    expect((await host.call('find_orders')).result.content[0].text).toBe('{"error":"try later"}');
  });

  test("a task's result is shaped, whether it is fetched or announced", async () => {
    mock.on = {
      listOrders: () => ({ resultType: 'task', taskId: 'own-1', status: 'working' }),
      'tasks/get': () => finished,
      'subscriptions/listen': (exchange) => {
        const _meta = { 'io.modelcontextprotocol/subscriptionId': exchange.id };
        exchange.notify('notifications/subscriptions/acknowledged', {
          notifications: exchange.params.notifications,
          _meta,
        });
        exchange.notify('notifications/tasks', { ...finished, _meta });
      },
    };
    const { taskId } = (await host.call('find_orders', {}, TASKS)).result;
    const shaped = { ...textResult(JSON.stringify(KEPT)), structuredContent: KEPT };
    expect((await host.request('tasks/get', { taskId }, TASKS)).result.result).toEqual(shaped);
    const stream = await host.listen({ taskIds: [taskId] }, TASKS);
    await expect.poll(() => stream.messages.at(1)?.params.result).toEqual(shaped);
    stream.close();
  });
});

describe('operators', () => {
  test('hear of overrides that do not fit, in the log, the API and the check', async () => {
    const { withheld, unusedOverrides, entry } = (await gateway.admin('/api/servers/orders')).json;
    expect(withheld.map(({ name }) => name)).toEqual(['unfit', 'taken']);
    expect(unusedOverrides.map(({ name }) => name)).toEqual(['gone', 'loose']);
    expect(entry.tools).toEqual(OVERRIDES);
    expect(gateway.logs.filter((line) => line.unusedOverrides)).toHaveLength(1);
    const { stderr } = await gateway.cli('check');
    expect(stderr).toContain('"unfit" is withheld: it has no argument "tenant" to fix');
    expect(stderr).toContain('An override for "gone" has no effect');
  });

  test('see what the model will see before they save it', async () => {
    const changes = { tools: { wipe: { name: 'clear' } } };
    const { tools } = (await gateway.admin('/api/servers/plain/test', { method: 'POST', body: { changes } })).json;
    expect(tools.filter(({ shown }) => shown)).toEqual([
      { name: 'wipe', original: tool('wipe'), shown: tool('clear'), problems: [] },
    ]);
    expect((await listed('plain'))[0].name).toBe('wipe');
    await gateway.admin('/api/servers/plain', { method: 'PATCH', body: changes });
    expect((await listed('plain'))[0].name).toBe('clear');
  });

  test('cannot give a tool a name that a rule selects', async () => {
    const reply = await gateway.admin('/api/servers/plain', {
      method: 'PATCH',
      body: { tools: { wipe: { name: 'scrub' } } },
    });
    expect([reply.status, reply.text]).toEqual([400, expect.stringContaining('Write \\"wipe\\"')]);
  });
});
