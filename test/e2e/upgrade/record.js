// Has a released build set up a gateway on each backend, and saves what it stored as a sample:
//   PORTICO_DIST=<that build's dist> node test/e2e/upgrade/record.js <version>
// A sample stands for state in the field, so it is never written again.
import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { Redis } from 'ioredis';
import { stopAll } from '../../support/cleanup.js';
import { startGateway } from '../../support/gateway.js';
import { OAuthHost } from '../../support/oauth-host.js';
import { startRedis } from '../../support/redis.js';
import { formOf, Visitor } from '../../support/visitor.js';
import { configWith, REGISTERED, startPeers } from './setting.js';

const DAY_MS = 86_400_000;
const folder = join(import.meta.dirname, process.argv[2]);
mkdirSync(folder);
const save = (name, value) => writeFileSync(join(folder, name), `${JSON.stringify(value, null, 2)}\n`);

async function setUp(redis) {
  const gateway = await startGateway(configWith(redis));
  const admin = async (path, request) => {
    const { status, text } = await gateway.admin(`/api/${path}`, request);
    if (status >= 300) throw new Error(`${path}: ${text}`);
  };
  await admin('servers/crm', { method: 'PUT', body: REGISTERED });
  await admin('servers/crm/approve', { method: 'POST' });

  const [host, visitor] = [await OAuthHost.register(gateway), new Visitor()];
  const tokens = await host.signIn({ user: 'user-a', visitor });
  await visitor.go(`${gateway.url}/connections/drive`, formOf(await visitor.go(`${gateway.url}/connections`)));
  const revoked = (await gateway.cli('token', '--user', 'user-b', '--ttl', '36500d')).stdout.trim();
  await admin('revocations', { body: { subject: 'user-b', reason: 'Left the company' } });
  await gateway.kill('SIGTERM');
  return { gateway, held: { client: host.id, credentials: host.credentials, tokens, revoked } };
}

await startPeers();
const embedded = await setUp();
const stored = (name) => readFileSync(join(embedded.gateway.folder, '.portico', name));
writeFileSync(join(folder, 'state.mdb.gz'), gzipSync(stored('state.mdb')));
save('embedded.json', { held: embedded.held, time: Date.now(), secret: String(stored('secret')) });

const redis = await startRedis();
const { held } = await setUp(redis);
const client = new Redis(redis.url);
const commands = [];
for (const key of (await client.keys('*')).sort()) {
  const [type, ttl] = [await client.type(key), await client.pttl(key)];
  if (ttl > 0 && ttl < DAY_MS) continue;
  if (type === 'hash') commands.push(['hset', key, ...Object.entries(await client.hgetall(key)).flat()]);
  else commands.push(['set', key, await client.get(key)]);
  if (ttl > 0) commands.push(['pexpire', key, ttl]);
}
save('redis.json', { held, commands });
client.disconnect();
await stopAll();
