import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { gunzipSync } from 'node:zlib';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { stopAll, tempFolder } from '../../support/cleanup.js';
import { startGateway } from '../../support/gateway.js';
import { tool } from '../../support/mock-server.js';
import { OAuthHost } from '../../support/oauth-host.js';
import { hasRedis, startRedis } from '../../support/redis.js';
import { configWith, startPeers } from './setting.js';

const sample = (name) => readFileSync(join(import.meta.dirname, '0.1.0', name));

const BACKENDS = {
  async embedded() {
    const { held, time, secret } = JSON.parse(sample('embedded.json'));
    const stateDir = tempFolder().path;
    writeFileSync(join(stateDir, 'secret'), secret);
    writeFileSync(join(stateDir, 'state.mdb'), gunzipSync(sample('state.mdb.gz')));
    const options = { nodeArgs: ['--import', join(import.meta.dirname, 'clock.js')], env: { CLOCK_START: time } };
    return { held, config: { ...configWith(), stateDir }, options };
  },
  async Redis() {
    const { held, commands } = JSON.parse(sample('redis.json'));
    const redis = await startRedis();
    for (const command of commands) await redis.command(...command);
    return { held, config: configWith(redis) };
  },
};

beforeAll(async () => {
  (await startPeers()).tools.push(tool('unapproved'));
});
afterAll(stopAll);

describe.each(hasRedis ? ['embedded', 'Redis'] : ['embedded'])('%s state of 0.1.0 keeps', (backend) => {
  let gateway;
  let held;
  const hostOf = (server, token = held.tokens.access_token) => gateway.host(server, { token });
  const whoami = async (server, token) => (await (await hostOf(server, token)).call('whoami')).result?.content[0].text;

  beforeAll(async () => {
    const restored = await BACKENDS[backend]();
    held = restored.held;
    gateway = await startGateway(restored.config, restored.options);
    return () => gateway.stop();
  });

  test('a registered server, with its key', async () => {
    expect(await whoami('crm')).toBe('Key of the CRM');
  });

  test('a pin', async () => {
    const { result } = await (await hostOf('crm')).request('tools/list');
    expect(result.tools.map(({ name }) => name)).toEqual(['whoami']);
  });

  test('a revocation', async () => {
    expect((await (await hostOf('crm', held.revoked)).call('whoami')).status).toBe(401);
    expect((await gateway.admin('/api/revocations')).text).toContain('Left the company');
  });

  test('a signed-in host, which refreshes its token, and the account that its user connected', async () => {
    const host = new OAuthHost(gateway, held.client, { credentials: held.credentials });
    const { status, json } = await host.refresh(held.tokens.refresh_token);
    expect([status, await whoami('drive', json.access_token)]).toEqual([200, 'Bearer of-account-a']);
    expect((await host.refresh(json.refresh_token)).status).toBe(200);
  });
});
