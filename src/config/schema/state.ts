import { z } from 'zod';
import { filePath, oneOrMore } from './units.ts';

const secret = z.string().min(32, { error: 'must be 32 characters or more; `openssl rand -base64 32` makes one' });

const redisUrl = z.url({ protocol: /^rediss?$/, hostname: /./, error: 'must be a redis:// or rediss:// URL' });

const ADDRESS = /^\[?([^\s/@]+?)\]?:(\d{1,5})$/;
const address = z
  .string()
  .regex(ADDRESS, { error: 'must be a host and a port, such as redis-0:6379' })
  .transform((text) => {
    const [, host, port] = ADDRESS.exec(text) as RegExpExecArray;
    return { host: host as string, port: Number(port) };
  });

const tls = z.strictObject({
  ca: filePath.optional().describe('A PEM file of authorities to trust for Redis.'),
  cert: filePath.optional().describe('A PEM file with the client certificate.'),
  key: filePath.optional().describe("A PEM file with the client certificate's key."),
  servername: z.string().optional().describe("The name that Redis's certificate must carry. Default: the host."),
});

const sentinel = z.strictObject({
  name: z.string().describe('The name under which the sentinels know the primary.'),
  nodes: z.array(address).min(1).describe('The sentinels, as `host:port`.'),
  username: z.string().optional().describe('The ACL user at the sentinels.'),
  password: z.string().optional().describe('The password at the sentinels.'),
});

const redisSettings = z
  .strictObject({
    url: redisUrl.optional().describe('A single Redis or Valkey. `rediss://` uses TLS.'),
    sentinel: sentinel.optional().describe('Finds the primary through Sentinel.'),
    cluster: z.array(address).min(1).optional().describe('Some nodes of a Redis Cluster, as `host:port`.'),
    username: z.string().optional().describe('The ACL user.'),
    password: z.string().optional().describe("The user's password."),
    db: z.int().min(0).optional().describe('The database number. A cluster has only 0.'),
    tls: tls.optional().describe('Uses TLS. `{}` trusts the usual authorities.'),
    prefix: z
      .string()
      .regex(/^[\w.:/-]*$/, { error: 'may hold only letters, digits and _ . : / -' })
      .default('portico:')
      .describe('Starts every key and channel, so that several gateways can share one Redis.'),
  })
  .refine(({ url, sentinel, cluster }) => [url, sentinel, cluster].filter(Boolean).length === 1, {
    error: 'needs exactly one of "url", "sentinel" and "cluster"',
  });

/** The top-level keys that say where state is kept. */
export const state = {
  redis: z
    .union([redisUrl.transform((url) => redisSettings.parse({ url })), redisSettings])
    .optional()
    .describe('The Redis that replicas share, as a URL or in full. Absent: embedded state, for one process.'),
  stateDir: filePath.default('.portico').describe('The folder of embedded state.'),
  secret: oneOrMore(secret)
    .optional()
    .describe('Seals state and signs tokens. In a list the first seals and all open. Required with `redis`.'),
};

export type RedisSettings = z.output<typeof redisSettings>;
