import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { stopAll } from '../support/cleanup.js';
import { startCluster } from '../support/cluster.js';
import { hasRedis } from '../support/redis.js';
import { SDK_HOSTS, textOf } from '../support/sdk-hosts.js';
import { fixtureStdio, startFixture } from '../support/servers.js';

const DEPLOYMENTS = [...(hasRedis ? [['two replicas', false]] : []), ['one replica with embedded state', true]];
/** The legacy fixture is here because, unlike server-everything, it shows that a cancellation reached it. */
const SERVERS = ['modern-http', 'modern-stdio', 'legacy-http'];
const PAIRS = Object.keys(SDK_HOSTS).flatMap((host) => SERVERS.map((server) => [host, server]));
const WATCHED = 'test://watched-resource';

describe.each(DEPLOYMENTS)('the fixtures through %s', (_, embedded) => {
  let cluster;

  beforeAll(async () => {
    const [modern, legacy] = await Promise.all([startFixture('modern'), startFixture('legacy')]);
    const mcpServers = {
      'modern-http': { url: modern.url },
      'modern-stdio': { ...fixtureStdio('modern'), roots: true },
      'legacy-http': { url: legacy.url },
    };
    cluster = await startCluster({ mcpServers }, { embedded });
  });
  afterAll(stopAll);

  describe.each(PAIRS)('%s, %s server', (name, server) => {
    let host, client;
    const say = async (...call) => textOf(await host.call(...call));

    beforeAll(async () => {
      host = await SDK_HOSTS[name](cluster.endpoint(server), await cluster.token());
      client = host.client;
    });
    afterAll(() => client.close());

    test('lists and calls tools, one of them with a mirrored argument', async () => {
      expect((await client.listTools()).tools.map((tool) => tool.name)).toContain('locate');
      expect(await say('locate', { region: '東京' })).toBe('Region: 東京');
      expect(await host.call('test_error_handling')).toMatchObject({ isError: true });
    });

    test('uses resources, prompts and completion', async () => {
      expect((await client.listResources()).resources).toHaveLength(3);
      expect((await client.readResource({ uri: 'test://template/7/data' })).contents[0].text).toBe('{"id":"7"}');
      const code = name.startsWith('SDK 1.x') ? -32002 : -32602;
      await expect(client.readResource({ uri: 'test://missing' })).rejects.toMatchObject({ code });
      const ref = { type: 'ref/prompt', name: 'test_prompt_with_arguments' };
      const { messages } = await client.getPrompt({ name: ref.name, arguments: { arg1: 'a', arg2: 'b' } });
      expect(messages[0].content.text).toContain("arg1='a', arg2='b'");
      const { completion } = await client.complete({ ref, argument: { name: 'arg1', value: 'ro' } });
      expect(completion.values).toEqual(['rome']);
    });

    test('hears log messages at the level that it chose', async () => {
      await host.setLevel('error');
      await say('test_tool_with_logging');
      await host.setLevel('info');
      await say('test_tool_with_logging');
      const lines = ['Tool execution started', 'Tool processing data', 'Tool execution completed'];
      await expect.poll(() => host.news('message').map(({ data }) => data)).toEqual(lines);
    });

    test('hears of progress', async () => {
      const reports = [];
      await say('test_tool_with_progress', {}, { onprogress: ({ progress }) => reports.push(progress) });
      expect(reports).toEqual([0, 50, 100]);
    });

    test('hears of changes to a resource and to a list', async () => {
      await host.subscribe(WATCHED);
      // The 1.x client opens its GET stream in the background, and does not say when it is open.
      const after = (trigger, kind) => () => say(trigger).then(() => host.news(kind));
      await expect
        .poll(after('test_trigger_resource_update', 'resources/updated'))
        .toContainEqual(expect.objectContaining({ uri: WATCHED }));
      host.heard.length = 0;
      await expect.poll(after('test_trigger_prompt_change', 'prompts/list_changed')).not.toEqual([]);
    });

    test('cancels a call at the server', async () => {
      const waits = async () => (await host.call('count_waits')).structuredContent;
      const { started, cancelled } = await waits();
      const stop = new AbortController();
      const outcome = host.call('wait_for_cancellation', {}, { signal: stop.signal }).catch(String);
      await expect.poll(waits).toEqual({ started: started + 1, cancelled });
      stop.abort('enough');
      expect(await outcome).toContain('enough');
      await expect.poll(waits).toEqual({ started: started + 1, cancelled: cancelled + 1 });
    });

    test('answers a form, sampling and roots at once, a link, and several rounds', async () => {
      expect(JSON.parse(await say('test_input_required_result_multiple_inputs'))).toMatchObject({
        user_name: { content: { name: 'user-a' } },
        greeting: { content: { text: 'Good day' } },
        client_roots: { roots: host.roots },
      });
      expect(JSON.parse(await say('test_url_elicitation'))).toEqual({ visit: { action: 'accept' } });
      expect(await say('test_input_required_result_multi_round')).toBe('user-a likes blue.');
    });
  });
});
