import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { stopAll } from '../support/cleanup.js';
import { startCluster } from '../support/cluster.js';
import { textOf } from '../support/sdk-hosts.js';
import { fixtureStdio, startFixture } from '../support/servers.js';
import { startPythonHost } from './products/python.js';
import { Workstation } from './support/workstation.js';

const SERVERS = ['modern-http', 'modern-stdio', 'legacy-http'];
const WATCHED = 'test://watched-resource';
const hosts = {};

beforeAll(async () => {
  const [modern, legacy] = await Promise.all([startFixture('modern'), startFixture('legacy')]);
  const mcpServers = {
    'modern-http': { url: modern.url },
    'modern-stdio': { ...fixtureStdio('modern'), roots: true },
    'legacy-http': { url: legacy.url },
  };
  const cluster = await startCluster({ mcpServers });
  const [workstation, token] = [new Workstation(), await cluster.token()];
  for (const name of SERVERS) hosts[name] = startPythonHost(workstation, 'mcp', `${cluster.url}/sse/${name}`, token);
});
afterAll(stopAll);

describe.each(SERVERS)("Python's HTTP+SSE client, through two replicas to a %s server,", (server) => {
  const ask = (...request) => hosts[server].ask(...request);
  const say = async (name, args = {}) => textOf(await ask('call_tool', { name, arguments: args }));
  const heard = async (kind) =>
    (await ask('notifications')).filter(({ method }) => method === `notifications/${kind}`).map(({ params }) => params);

  test('uses tools, resources, prompts and completion', async () => {
    expect((await ask('list_tools')).tools.map(({ name }) => name)).toContain('locate');
    expect(await say('locate', { region: '東京' })).toBe('Region: 東京');
    expect((await ask('read_resource', { uri: 'test://template/7/data' })).contents[0].text).toBe('{"id":"7"}');
    expect((await ask('read_resource', { uri: 'test://missing' })).error).toContain('McpError');
    const ref = { type: 'ref/prompt', name: 'test_prompt_with_arguments' };
    const { messages } = await ask('get_prompt', { name: ref.name, arguments: { arg1: 'a', arg2: 'b' } });
    expect(messages[0].content.text).toContain("arg1='a', arg2='b'");
    const { completion } = await ask('complete', { ref, argument: { name: 'arg1', value: 'ro' } });
    expect(completion.values).toEqual(['rome']);
  });

  test('hears progress, and log messages at the level that it chose', async () => {
    await say('test_tool_with_progress');
    expect((await heard('progress')).map(({ progress }) => progress)).toEqual([0, 50, 100]);
    for (const level of ['error', 'info']) {
      await ask('set_logging_level', { level });
      await say('test_tool_with_logging');
    }
    await expect.poll(() => heard('message')).toHaveLength(3);
  });

  test('hears of changes to a resource and to a list', async () => {
    await ask('subscribe_resource', { uri: WATCHED });
    const after = (trigger, kind) => () => say(trigger).then(() => heard(kind));
    await expect.poll(after('test_trigger_resource_update', 'resources/updated')).toContainEqual({ uri: WATCHED });
    await expect.poll(after('test_trigger_prompt_change', 'prompts/list_changed')).not.toEqual([]);
  });

  test('answers a form, sampling and roots at once, a link, and several rounds', async () => {
    expect(JSON.parse(await say('test_input_required_result_multiple_inputs'))).toMatchObject({
      user_name: { content: { name: 'user-a' } },
      greeting: { content: { text: 'Good day' } },
      client_roots: { roots: [{ uri: 'file:///project' }] },
    });
    expect(JSON.parse(await say('test_url_elicitation'))).toEqual({ visit: { action: 'accept' } });
    expect(await say('test_input_required_result_multi_round')).toBe('user-a likes blue.');
  });
});
