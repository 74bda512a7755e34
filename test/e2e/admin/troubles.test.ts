import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { stopAll } from '../../support/cleanup.js';
import { startCluster } from '../../support/cluster.js';
import { startMockServer } from '../../support/mock-server.js';
import { freePort } from '../../support/ports.js';
import { hasRedis } from '../../support/redis.js';

afterAll(stopAll);

describe.skipIf(!hasRedis)('what an operator is told', () => {
  let cluster;
  const get = async (path) => (await cluster.admin(`/api/${path}`)).json;
  const put = (name, body) => cluster.admin(`/api/servers/${name}`, { method: 'PUT', body });
  const troubles = (kind) => async () => (await get('troubles')).troubles.filter((each) => each.kind === kind);

  beforeAll(async () => {
    cluster = await startCluster();
  });

  test('a failing server is reported with its cause, also once its breaker is open', async () => {
    await put('closed', { url: `http://127.0.0.1:${await freePort()}/mcp` });
    const host = await cluster.replicas[0].host('closed');
    for (let call = 0; call < 8; call++) await host.call('echo');
    const cause = { problem: expect.stringContaining('ECONNREFUSED'), fix: expect.stringContaining('running') };
    expect(await get('servers/closed')).toMatchObject({ health: 'down', ...cause });
    expect((await troubles('server_failing')())[0]).toMatchObject({ server: 'closed', message: cause.problem });
  });

  test("a server that wants people's own accounts is up again once it answers", async () => {
    const answering = (status) => (x) => void x.response.writeHead(status, { 'www-authenticate': 'Bearer' }).end();
    const server = await startMockServer({ on: { 'tools/list': answering(502) } });
    await put('personal', { url: server.url, protocol: 'modern', auth: { type: 'oauth' } });
    await expect.poll(() => get('servers/personal')).toMatchObject({ health: 'failing' });
    server.on['tools/list'] = answering(401);
    await expect.poll(async () => (await get('servers/personal')).health).toBe('up');
    expect((await get('servers/personal')).problem).toBeUndefined();
  });

  test('definitions that wait for approval are reported', async () => {
    await put('pinned', { url: (await startMockServer()).url, pin: true });
    await expect.poll(troubles('pins_pending')).toMatchObject([{ server: 'pinned', severity: 'warning' }]);
  });

  test('a config that another replica rejected is reported until it is corrected', async () => {
    const [, other] = cluster.replicas;
    const { config } = other;
    other.writeConfig({ ...config, rulez: [] });
    const rejected = { severity: 'error', details: [expect.stringContaining('rulez')], replicas: { length: 1 } };
    await expect.poll(troubles('config_rejected'), { timeout: 20_000 }).toMatchObject([rejected]);
    other.writeConfig({ ...config, allowedOrigins: ['https://app.example'] });
    await expect.poll(troubles('restart_needed'), { timeout: 20_000 }).toMatchObject([{ details: ['allowedOrigins'] }]);
    expect(await troubles('config_rejected')()).toEqual([]);
  });

  test('revoking someone again keeps the reasons, and each revocation names the others that hold', async () => {
    const revoke = async (body) => (await cluster.admin('/api/revocations', { body })).json;
    const email = 'user-b@example.com';
    const first = await revoke({ email, reason: 'Left' });
    expect(await revoke({ email })).toMatchObject({ id: first.id, existed: true, reason: 'Left' });
    expect((await revoke({ email, reason: 'Lost laptop' })).reason).toBe('Left\nLost laptop');
    const second = await revoke({
      email: 'User-B@example.com',
      expiresAt: new Date(Date.now() + 3_600_000).toISOString(),
    });
    expect(second).toMatchObject({ existed: false, overlaps: [first.id] });
    expect((await get('revocations')).revocations.map(({ overlaps }) => overlaps)).toEqual([[second.id], [first.id]]);
  });

  test('a full store is reported', async () => {
    await cluster.redis.command('config', 'set', 'maxmemory', '1');
    await expect.poll(troubles('store_full'), { timeout: 20_000 }).toMatchObject([{ severity: 'error' }]);
  });
});
