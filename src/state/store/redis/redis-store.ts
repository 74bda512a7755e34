import { Cluster, type Redis } from 'ioredis';
import type { RedisSettings } from '../../../config/schema/state.ts';
import type { Fault } from '../../../protocol/errors.ts';
import type { Log } from '../../../telemetry/log.ts';
import type { StoreMetrics } from '../metrics.ts';
import { QUOTA_PREFIX, type Reservation, type Settlement } from '../quota.ts';
import type { FieldSwap, Lifetime, Store, StoreProblem } from '../store.ts';
import { WRITE_CHECK, WriteHealth } from '../write-health.ts';
import { createClient, locationOf, type RedisClient } from './client.ts';
import { RedisConnection } from './connection.ts';
import { assessHealth } from './health.ts';
import { optional, SCRIPTS } from './scripts.ts';
import { Subscriber } from './subscriber.ts';

/** Replies with which Redis refuses writes while it still answers reads. */
const WRITE_REFUSED = /\b(OOM|MISCONF|NOREPLICAS|READONLY|NOPERM)\b/;
/** Enough keys that no one node of a cluster has them all. */
const SLOT_SAMPLES = 16;

/** The store that replicas share. */
export class RedisStore implements Store {
  private readonly redis: RedisConnection;
  private readonly writes: WriteHealth;
  private readonly prefix: string;
  private readonly location: string;
  private readonly connect: (log?: Log, main?: RedisClient) => RedisConnection;
  private subscriber: Subscriber | undefined;

  /** Resolves whether or not Redis is there. */
  static async open(settings: RedisSettings, commandMs: number, metrics: StoreMetrics, log: Log): Promise<RedisStore> {
    const store = new RedisStore(settings, commandMs, metrics, log);
    await store.redis.attempted;
    return store;
  }

  private constructor(settings: RedisSettings, commandMs: number, metrics: StoreMetrics, log: Log) {
    this.writes = new WriteHealth(log);
    this.prefix = settings.prefix;
    this.location = locationOf(settings);
    this.connect = (log, main) => new RedisConnection(createClient(settings, commandMs, main), commandMs, metrics, log);
    this.redis = this.connect(log);
    for (const [name, lua] of Object.entries(SCRIPTS)) this.redis.client.defineCommand(name, { lua });
  }

  get problem(): StoreProblem | undefined {
    const { outage } = this.redis;
    return outage ? { full: false, reason: outage.message } : this.writes.problem;
  }

  get reachable(): boolean {
    return !this.redis.outage && !this.writes.problem;
  }

  async get(key: string): Promise<string | undefined> {
    return (await this.redis.run('get', (client) => client.get(this.prefix + key))) ?? undefined;
  }

  async put(key: string, value: string, ttlMs?: number): Promise<void> {
    await this.write('set', key, (client) => client.call('set', this.prefix + key, value, ...setOptions(ttlMs)));
  }

  async delete(key: string): Promise<void> {
    await this.write('del', key, (client) => client.del(this.prefix + key));
  }

  async take(key: string): Promise<string | undefined> {
    // GETDEL came with Redis 6.2, and some hosted services run 6.0.
    const take = (client: RedisClient) =>
      client.getdel(this.prefix + key).catch((error: Error) => {
        if (!/unknown command/i.test(error.message)) throw error;
        return client.take(1, this.prefix + key);
      });
    return (await this.write('getdel', key, take)) ?? undefined;
  }

  async swap(key: string, expected: string | undefined, next: string | undefined, ttlMs?: Lifetime): Promise<boolean> {
    const args = [this.prefix + key, optional(expected), optional(next), ...setOptions(ttlMs)];
    return (await this.write('swap', key, (client) => client.swap(1, ...args))) === 1;
  }

  async *keys(prefix: string): AsyncIterable<string> {
    const pattern = `${(this.prefix + prefix).replace(/[\\*?[\]]/g, '\\$&')}*`;
    // SCAN may return a key twice.
    const seen = new Set<string>();
    for (const node of await this.primaries()) {
      let cursor = '0';
      do {
        const page = await this.redis.run('scan', () => node.scan(cursor, 'MATCH', pattern, 'COUNT', 1000));
        cursor = page[0];
        for (const key of page[1]) if (seen.size < seen.add(key).size) yield key.slice(this.prefix.length);
      } while (cursor !== '0');
    }
  }

  async fields(key: string): Promise<Map<string, string>> {
    return new Map(Object.entries(await this.redis.run('hgetall', (client) => client.hgetall(this.prefix + key))));
  }

  async putFields(key: string, fields: Record<string, string | undefined>, ttlMs?: number): Promise<void> {
    const pairs = Object.entries(fields).flatMap(([field, value]) => [field, optional(value)]);
    const args = [this.prefix + key, ttlMs === undefined ? '' : wholeMs(ttlMs), ...pairs];
    await this.write('putFields', key, (client) => client.putFields(1, args));
  }

  async swapField(swap: FieldSwap, stamp: { key: string; field: string; value: string }): Promise<boolean> {
    const keys = [this.prefix + swap.key, this.prefix + stamp.key];
    const args = [swap.field, optional(swap.expected), optional(swap.next), stamp.field, stamp.value];
    return (await this.write('swapField', swap.key, (client) => client.swapField(2, ...keys, ...args))) === 1;
  }

  async reserve(reservation: Reservation): Promise<Settlement> {
    const keys = reservation.claims.map(({ key }) => this.prefix + key);
    const args = [...keys, JSON.stringify(reservation)];
    const [refusals, grants] = await this.write('reserve', QUOTA_PREFIX, (client) => client.reserve(keys.length, args));
    return { refusals, grants: grants.map(([id, extra, left, ttlMs]) => ({ id, extra, left, ttlMs })) };
  }

  async publish(channel: string, message: Buffer): Promise<boolean> {
    // An answer to this message may come on a channel that was only just asked for.
    await this.subscriber?.confirmed;
    const receivers = await this.redis.run('publish', (client) => client.publish(this.channel(channel), message));
    // A node of a cluster counts only its own subscribers.
    return receivers > 0 || this.redis.client.isCluster;
  }

  subscribe(channel: string, listener: (message: Buffer) => void): () => Promise<void> {
    this.subscriber ??= new Subscriber(this.connect(undefined, this.redis.client));
    return this.subscriber.add(this.channel(channel), listener);
  }

  async describe(): Promise<{ summary: string; warnings: string[] }> {
    // A cluster that was given as one URL refuses some of these, and the error names the remedy.
    await Promise.all(Array.from({ length: SLOT_SAMPLES }, (_, index) => this.get(`${WRITE_CHECK}:${index}`)));
    const nodes = await this.primaries();
    const infos = await Promise.all(nodes.map((node) => this.redis.run('info', () => node.info()))).catch(() => []);
    const { product, warnings } = assessHealth(infos);
    if (infos.length === 0) warnings.push('Redis refused INFO, so its eviction and persistence were not checked.');
    return { summary: `${product} at ${this.location}`, warnings };
  }

  async close(): Promise<void> {
    this.writes.close();
    this.subscriber?.close();
    this.redis.close();
  }

  private write<R>(command: string, key: string, send: (client: RedisClient) => Promise<R>): Promise<R> {
    return this.redis.run(command, send).catch((fault: Fault) => {
      const cause = fault.cause as Error;
      if (!WRITE_REFUSED.test(cause.message)) throw fault;
      // The tag sends the probe to the node of a cluster that refused.
      const tag = /\{([^}]+)\}/.exec(key)?.[1] ?? this.prefix + key;
      throw this.writes.refused(cause, () => this.put(`${WRITE_CHECK}:{${tag}}`, '', 1));
    });
  }

  private channel(name: string): string {
    return `${this.prefix}#${name}`;
  }

  private async primaries(): Promise<Redis[]> {
    const { client } = this.redis;
    // A cluster that is unavailable lists no nodes, which must not read as no keys.
    await this.redis.run('ping', () => client.ping());
    return client instanceof Cluster ? client.nodes('master') : [client];
  }
}

function setOptions(ttlMs: Lifetime | undefined): Array<string | number> {
  if (ttlMs === undefined) return [];
  return ttlMs === 'keep' ? ['KEEPTTL'] : ['PX', wholeMs(ttlMs)];
}

/** Redis refuses fractions, and lifetimes that are already over. */
function wholeMs(ttlMs: number): number {
  return Math.max(1, Math.ceil(ttlMs));
}
