import { randomInt } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { isIP } from 'node:net';
import type { ConnectionOptions } from 'node:tls';
import { Cluster, Redis, type RedisOptions } from 'ioredis';
import type { RedisSettings } from '../../../config/schema/state.ts';
import { bareHost } from '../../../net/addresses.ts';
import { StateError } from '../../state-dir.ts';

export type RedisClient = Redis | Cluster;

const backOff = (attempt: number) => Math.min(attempt * 50, 500);

/**
 * A client that is not yet connected. It never queues a command while offline, and never sends one twice.
 * One that subscribes is given the `main` client.
 */
export function createClient(settings: RedisSettings, commandMs: number, main?: RedisClient): RedisClient {
  const { url, sentinel, cluster, username, password, db } = settings;
  const tls = tlsOptions(settings);
  const node = {
    username,
    password,
    db,
    tls,
    connectionName: 'portico',
    // Everything that calls itself Redis speaks version 2.
    protocol: 2,
    autoResendUnfulfilledCommands: false,
    maxRetriesPerRequest: 0,
    connectTimeout: 3 * commandMs,
    // Replaces a connection whose other end vanished without closing it.
    socketTimeout: 3 * commandMs,
    disconnectTimeout: 100,
  } satisfies RedisOptions;
  const offline = { lazyConnect: true, enableOfflineQueue: false };

  if (cluster && !main) {
    return new Cluster(cluster, {
      ...offline,
      redisOptions: node,
      clusterRetryStrategy: backOff,
      // Any other value resends the commands that were in flight to a node that failed.
      retryDelayOnFailover: 0,
      retryDelayOnClusterDown: 0,
      slotsRefreshInterval: 2000,
      // Certificates name hosts, so names must not be replaced by their addresses.
      dnsLookup: (host, done) => done(null, host),
    });
  }
  const single = {
    ...node,
    ...offline,
    retryStrategy: backOff,
    // The subscriber does this itself, so that it knows when it is done.
    autoResubscribe: false,
    // A primary that was demoted keeps its connections open.
    reconnectOnError: (error) => error.message.startsWith('READONLY'),
  } satisfies RedisOptions;
  if (cluster && main instanceof Cluster) return onAnyNode(main, cluster, single);
  if (!sentinel) return new Redis(url as string, single);
  return new Redis({
    ...single,
    name: sentinel.name,
    sentinels: sentinel.nodes.map((address) => ({ ...address })),
    sentinelUsername: sentinel.username,
    sentinelPassword: sentinel.password,
    sentinelCommandTimeout: commandMs,
    sentinelRetryStrategy: backOff,
    failoverDetector: true,
    enableTLSForSentinelMode: tls !== undefined,
    sentinelTLS: tls,
  });
}

/**
 * Every node of a cluster receives every message, so a subscriber needs only one. ioredis's own cluster subscriber
 * reconnects with no pause and no event, and adds a listener to its dead socket each time.
 */
function onAnyNode(main: Cluster, seeds: NonNullable<RedisSettings['cluster']>, options: RedisOptions): Redis {
  const anyNode = () => {
    const known = main.nodes().map(({ options: { host, port } }) => ({ host, port }));
    const nodes = known.length > 0 ? known : seeds;
    return nodes[randomInt(nodes.length)];
  };
  const client = new Redis({ ...options, ...anyNode(), replyMapping: 'legacy' });
  return client.on('reconnecting', () => Object.assign(client.options, anyNode()));
}

/** Where Redis is, without its password. */
export function locationOf({ url, sentinel, cluster }: RedisSettings): string {
  if (url) return new URL(url).host;
  const nodes = (sentinel?.nodes ?? cluster ?? []).map(({ host, port }) => `${host}:${port}`).join(', ');
  return sentinel ? `${nodes} (Sentinel, "${sentinel.name}")` : `${nodes} (Cluster)`;
}

function tlsOptions({ tls, url }: RedisSettings): ConnectionOptions | undefined {
  if (!tls && !url?.startsWith('rediss:')) return undefined;
  const pem = (name: 'ca' | 'cert' | 'key') => {
    try {
      return tls?.[name] === undefined ? undefined : readFileSync(tls[name]);
    } catch (cause) {
      throw new StateError(`Cannot read redis.tls.${name}: ${(cause as Error).message}`);
    }
  };
  // Neither ioredis nor Node sends the name unasked, and hosted services route by it. RFC 6066 §3 excludes addresses.
  const host = url && bareHost(new URL(url).hostname);
  const servername = tls?.servername ?? (host && !isIP(host) ? host : undefined);
  return { ca: pem('ca'), cert: pem('cert'), key: pem('key'), servername };
}
