import { gunzipSync } from 'node:zlib';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { stopAll } from '../support/cleanup.js';
import { startCluster } from '../support/cluster.js';
import { hasRedis } from '../support/redis.js';
import { SDK_HOSTS, textOf } from '../support/sdk-hosts.js';
import { officialStdio, startEverything } from '../support/servers.js';

const DEPLOYMENTS = [...(hasRedis ? [['two replicas', false]] : []), ['one replica with embedded state', true]];
const PAIRS = Object.keys(SDK_HOSTS).flatMap((host) => ['http', 'sse', 'stdio'].map((server) => [host, server]));
const userOf = (host) => `user-${'abc'[Object.keys(SDK_HOSTS).indexOf(host)]}`;
const DOCUMENT = 'demo://resource/static/document/architecture.md';
const PAGE = 'https://example.com/in';

/** Each tool that one call shows to work: its arguments, and something that its result says. */
const SIMPLE_TOOLS = {
  echo: [{ message: 'süß' }, 'Echo: süß'],
  'get-annotated-message': [{ messageType: 'success', includeImage: true }, 'successfully'],
  'get-env': [{}, '"PATH"'],
  'get-resource-links': [{ count: 2 }, '2 resource links'],
  'get-resource-reference': [{}, 'demo://resource/dynamic/text/1'],
  'get-roots-list': [{}, 'file:///project'],
  'get-structured-content': [{ location: 'Chicago' }, '"temperature"'],
  'get-sum': [{ a: 2, b: 3 }, 'is 5'],
  'get-tiny-image': [{}, 'MCP logo'],
  'trigger-elicitation-request': [{}, 'Name: user-a'],
  'trigger-sampling-request': [{ prompt: 'Greet.' }, 'Good day'],
  'trigger-url-elicitation': [{ url: PAGE }, 'completed the URL elicitation'],
};
const OTHER_TOOLS = [
  'gzip-file-as-resource',
  'simulate-research-query',
  'toggle-simulated-logging',
  'toggle-subscriber-updates',
  'trigger-long-running-operation',
];

describe.each(DEPLOYMENTS)('server-everything through %s', (_, embedded) => {
  const hosts = new Map();
  let cluster;

  beforeAll(async () => {
    const [http, sse] = await Promise.all([startEverything('streamableHttp'), startEverything('sse')]);
    const stdio = { ...officialStdio('everything'), roots: true };
    cluster = await startCluster(
      { mcpServers: { http: { url: http.url }, sse: { url: sse.url }, stdio } },
      { embedded },
    );
    const connect = async ([name, server]) =>
      hosts.set(name + server, await SDK_HOSTS[name](cluster.endpoint(server), await cluster.token(userOf(name))));
    await Promise.all(PAIRS.map(connect));
  });
  afterAll(stopAll);

  describe.each(PAIRS)('%s, server over %s', (name, server) => {
    let host, client;
    beforeAll(() => {
      host = hosts.get(name + server);
      client = host.client;
    });

    test('lists no tool that these tests leave out', async () => {
      const names = async () => (await client.listTools()).tools.map((tool) => tool.name).sort();
      expect(await names()).toEqual([...Object.keys(SIMPLE_TOOLS), ...OTHER_TOOLS].sort());
    });

    test('calls tools, and answers their forms, links, sampling and roots', async () => {
      for (const [tool, [args, says]] of Object.entries(SIMPLE_TOOLS)) {
        expect(textOf(await host.call(tool, args)), tool).toContain(says);
      }
    });

    test('goes through two rounds when a tool first demands a visit to a page', async () => {
      const before = host.asked.length;
      expect(textOf(await host.call('trigger-url-elicitation', { url: PAGE, errorPath: true }))).toContain('completed');
      const visits = host.asked.slice(before).filter(({ mode }) => mode === 'url');
      expect(visits.map(({ url }) => url)).toEqual(['https://modelcontextprotocol.io', PAGE]);
    });

    test('reads a resource that an earlier call left in its session', async () => {
      const { content } = await host.call('gzip-file-as-resource', { name: 'a.gz', data: 'data:text/plain,hello' });
      for (let replica = 0; replica < 2; replica++) {
        const { contents } = await client.readResource({ uri: content[0].uri });
        expect(gunzipSync(Buffer.from(contents[0].blob, 'base64')).toString()).toBe('hello');
      }
    });

    test('uses resources, prompts and completion', async () => {
      expect((await client.listResources()).resources.map(({ uri }) => uri)).toContain(DOCUMENT);
      expect((await client.listResourceTemplates()).resourceTemplates).toHaveLength(2);
      const { contents } = await client.readResource({ uri: 'demo://resource/dynamic/text/7' });
      expect(contents[0].text).toContain('Resource 7');
      expect((await client.listPrompts()).prompts).toHaveLength(4);
      const { messages } = await client.getPrompt({ name: 'args-prompt', arguments: { city: 'Oslo' } });
      expect(messages[0].content.text).toContain('Oslo');
      const ref = { type: 'ref/prompt', name: 'completable-prompt' };
      const { completion } = await client.complete({ ref, argument: { name: 'department', value: 'E' } });
      expect(completion.values).toEqual(['Engineering']);
    });

    test('hears log messages', async () => {
      await host.setLevel('debug');
      expect(textOf(await host.call('toggle-simulated-logging'))).toContain('Started');
      // A modern host hears logs only during a call, and this server sends them on its own schedule.
      const logged = async () => {
        await host.call('echo', { message: 'Anything new?' });
        return host.news('message').map(({ data }) => data);
      };
      await expect.poll(logged).toContainEqual(expect.stringMatching(/level.message/));
      expect(textOf(await host.call('toggle-simulated-logging'))).toContain('Stopped');
    });

    test('hears of updates to a resource that it subscribed to', async () => {
      await host.subscribe(DOCUMENT);
      expect(textOf(await host.call('toggle-subscriber-updates'))).toContain('Started');
      await expect
        .poll(() => host.news('resources/updated'))
        .toContainEqual(expect.objectContaining({ uri: DOCUMENT }));
      expect(textOf(await host.call('toggle-subscriber-updates'))).toContain('Stopped');
    });
  });

  test.concurrent.for(PAIRS)(
    '%s, server over %s, hears of progress and cancels',
    async ([name, server], { expect }) => {
      const host = hosts.get(name + server);
      const tool = 'trigger-long-running-operation';
      const reports = [];
      const onprogress = ({ progress }) => reports.push(progress);
      expect(textOf(await host.call(tool, { duration: 0.6, steps: 6 }, { onprogress }))).toContain('completed');
      // The clients drop a report that they read together with the result, so the last may be missing.
      expect(reports.slice(0, 2)).toEqual([1, 2]);

      const stop = new AbortController();
      const options = { signal: stop.signal, onprogress: () => stop.abort('enough') };
      await expect(host.call(tool, { duration: 60, steps: 600 }, options)).rejects.toThrow('enough');
      const lines = () => cluster.audit.filter((line) => line.server === server && line.subject === userOf(name));
      await expect.poll(() => lines().filter(({ outcome }) => outcome === 'cancelled')).toMatchObject([{ name: tool }]);
    },
  );

  test.each(['http', 'sse', 'stdio'])(
    'a legacy host that changes its roots is asked again, over %s',
    async (server) => {
      const host = hosts.get(`SDK 1.x${server}`);
      host.roots = [{ uri: 'file:///elsewhere' }];
      await host.client.sendRootsListChanged();
      await expect
        .poll(() => host.news('message').filter(({ data }) => /^Roots updated/.test(data)).length)
        .toBeGreaterThan(1);
      await expect.poll(async () => textOf(await host.call('get-roots-list'))).toContain('file:///elsewhere');
    },
  );

  test('every pair runs the tool that requires a task as a plain call, and answers its question', async () => {
    const research = (host) => host.call('simulate-research-query', { topic: 'python', ambiguous: true });
    for (const result of await Promise.all([...hosts.values()].map(research))) {
      expect(textOf(result)).toContain('Research Report: python (programming)');
    }
  });
});
