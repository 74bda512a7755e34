import { z } from 'zod';
import { auth } from './auth.ts';
import { bounds } from './bounds.ts';
import { events } from './events.ts';
import { history, resolveHistory } from './history.ts';
import { limits } from './limits.ts';
import { checkApprovers, policy } from './policy.ts';
import { search } from './search.ts';
import { group, server } from './servers.ts';
import { who } from './sign-in.ts';
import { state } from './state.ts';
import { filePath, httpUrl } from './units.ts';

const port = z.int().min(0).max(65535);

const origin = z
  .string()
  .regex(/^(\*|[a-z][a-z\d+.-]*:\/\/[^\s/?#@*]+\/?)$/i, {
    error: 'must be "*" or an origin with no path, such as https://app.example.com',
    abort: true,
  })
  .refine((text) => text === '*' || URL.canParse(text), { error: 'is not a valid URL' })
  // Browsers send it in lower case, with no slash and no default port.
  .transform((text) => (/^https?:/i.test(text) ? new URL(text).origin : text.replace(/\/$/, '')));

const listen = z.strictObject({
  host: z.string().default('127.0.0.1').describe('The address to listen on.'),
  port: port.default(8080).describe('The public port.'),
  tls: z
    .strictObject({
      cert: filePath.describe('A PEM file with the certificate chain.'),
      key: filePath.describe('A PEM file with its key.'),
    })
    .optional()
    .describe('Serves HTTPS.'),
  trustProxy: z
    .union([z.boolean(), z.string(), z.array(z.string())])
    .default(false)
    .describe('The proxies whose `X-Forwarded-For` is believed: addresses or CIDR ranges, or `true` for any.'),
});

const admin = z.strictObject({
  host: z.string().default('127.0.0.1').describe('The address to listen on.'),
  port: port.default(9090).describe('The port of probes, metrics, the API and the console.'),
  token: z.string().min(1).optional().describe('The bearer token of `/api`.'),
  access: z
    .strictObject({
      admins: who.optional().describe('Who may do everything.'),
      auditors: who.optional().describe('Who may read everything, and change nothing.'),
    })
    .optional()
    .describe('Serves the console and its API on the public port too, behind sign-in.'),
});

const log = z.strictObject({
  level: z.enum(['debug', 'info', 'warn', 'error']).default('info').describe('Audit records are written at any level.'),
  arguments: z.boolean().default(false).describe("Adds each call's arguments to its audit record."),
  errors: z.boolean().default(false).describe("Adds a server's own error text to the audit record."),
});

export const configSchema = z
  .strictObject({
    publicUrl: httpUrl.optional().describe('Where hosts reach the gateway. Default: `http://localhost:<port>`.'),
    listen: listen.prefault({}).describe('The public listener.'),
    admin: admin.prefault({}).describe('The admin listener.'),
    ...state,
    history,
    allowedOrigins: z.array(origin).default([]).describe('Origins of web pages that may call the gateway, or `*`.'),
    auth: auth.prefault({}).describe('Who may sign in. Absent: built-in sign-in with one-time codes.'),
    mcpServers: z.record(z.string(), server).describe('The servers, by name.'),
    groups: z.record(z.string(), group).default({}).describe('Merged endpoints over chosen servers and tools.'),
    events: events.prefault({}).describe('The Events extension.'),
    search: search.prefault({}).describe('How groups with `search: true` rank tools.'),
    ...policy,
    limits,
    log: log.prefault({}).describe('The log on stdout.'),
    bounds: bounds.prefault({}).describe('Sizes, deadlines and caps.'),
  })
  .transform((config, context) => {
    checkApprovers(config, context);
    const local = `${config.listen.tls ? 'https' : 'http'}://localhost:${config.listen.port}`;
    return {
      ...config,
      history: resolveHistory(config, context),
      publicUrl: (config.publicUrl ?? local).replace(/\/+$/, ''),
    };
  });

/** A checked config. Servers and groups are keyed by slug, and file paths are absolute. */
export type Config = z.output<typeof configSchema>;
