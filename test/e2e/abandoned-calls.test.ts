import { afterAll, test } from 'vitest';
import { stopAll } from '../support/cleanup.js';
import { startCluster } from '../support/cluster.js';
import { startNotebook, stdioNotebook } from '../support/notebooks.js';
import { hasRedis } from '../support/redis.js';

afterAll(stopAll);

test.concurrent.for([['with embedded state', true], ...(hasRedis ? [['on Redis', false]] : [])])(
  'a replica %s does not wait out its drain for calls that no host resumes',
  async ([, embedded], { expect }) => {
    const [http, stdio] = [await startNotebook(), stdioNotebook()];
    const mcpServers = { http: http.entry, stdio: { ...stdio.entry, protocol: 'legacy' } };
    const cluster = await startCluster({ mcpServers, bounds: { drain: '10m' } }, { embedded, replicas: 1 });
    for (const name of ['http', 'stdio']) {
      const host = await cluster.host(name, { capabilities: { elicitation: {} } });
      expect((await host.call('interview')).result.resultType).toBe('input_required');
    }
    expect(await cluster.replicas[0].kill('SIGTERM')).toMatchObject({ code: 0 });
    expect(http.received('notifications/cancelled')).toHaveLength(1);
  },
);
