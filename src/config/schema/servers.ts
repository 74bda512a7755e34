import { z } from 'zod';
import { credentials } from './credentials.ts';
import { who } from './sign-in.ts';
import { toolOverrides } from './tools.ts';
import { count, duration, filePath, httpUrl, oneOrMore } from './units.ts';

const tls = z.strictObject({
  ca: filePath.optional().describe('A PEM file of authorities to trust for this server.'),
  cert: filePath.optional().describe('A PEM file with the client certificate.'),
  key: filePath.optional().describe("A PEM file with the client certificate's key."),
});

const personalValue = z.strictObject({
  label: z.string().min(1).optional().describe("The field's label. Default: the value's name."),
  help: z.string().min(1).optional().describe('Where to get the value: a URL or a sentence.'),
  secret: z.boolean().optional().describe('With `false`, the value is visible while it is typed.'),
});

const documentFile = filePath.regex(/^(?![a-z]+:\/\/)/i).meta({ filePath: true });

export const server = z
  .strictObject({
    title: z.string().min(1).max(200).optional().describe('The name that pages show. Default: its name as written.'),
    url: oneOrMore(httpUrl)
      .optional()
      .describe(
        "The server's MCP endpoint, or several addresses of one server. With `openapi`, the service's base URL.",
      ),
    openapi: z
      .union([httpUrl, documentFile], { error: 'must be an http:// or https:// URL, or a file' })
      .optional()
      .describe("The URL or file of a REST service's OpenAPI document. Each operation becomes a tool."),
    headers: z.record(z.string(), z.string()).default({}).describe('Headers to send with every request.'),
    tls: tls.optional().describe('A private authority or a client certificate.'),
    auth: credentials.optional().describe('How the gateway authenticates to the server.'),
    command: z.string().min(1).optional().describe('The program of a stdio server.'),
    args: z.array(z.string()).default([]).describe("The program's arguments."),
    env: z.record(z.string(), z.string()).default({}).describe("The program's environment, beyond a minimal base."),
    envFile: filePath.optional().describe('A dotenv file with more of its environment. `env` wins.'),
    cwd: filePath.optional().describe("The program's working folder. Default: the config file's."),
    shared: z
      .boolean()
      .default(false)
      .describe('Lets all callers share one process of a stdio server, or one session of a legacy server.'),
    roots: z.boolean().default(false).describe("Offers a stdio server the host's roots."),
    type: z.enum(['http', 'sse', 'stdio']).optional().describe('The transport. Detected when absent.'),
    protocol: z.enum(['auto', 'modern', 'legacy']).default('auto').describe("The server's era."),
    timeout: duration.optional().describe('How long the server may stay silent on a call. Default: `bounds.silence`.'),
    maxInFlight: count.default(1024).describe('The most calls in flight to this server, per replica.'),
    disabled: z.boolean().optional().describe('Leaves the server out.'),
    owners: who
      .optional()
      .describe('With `admin.access`: who sees its health and history, and changes its credentials and overrides.'),
    include: z
      .array(z.string().min(1))
      .optional()
      .describe(
        "Serves only the tools that match a glob, in the server's own names, or `tag:NAME` with `openapi`. Default: every tool.",
      ),
    exclude: z
      .array(z.string().min(1))
      .optional()
      .describe('Hides and refuses the tools that match a glob. It wins over `include`.'),
    tools: toolOverrides.optional().describe("Changes how tools look and behave, by the server's own names."),
    personal: z
      .record(z.string(), personalValue)
      .optional()
      .describe('What the form says about each `${personal:NAME}` in `env` or `headers`.'),
    pin: z
      .boolean()
      .default(false)
      .describe('Serves only the tools, prompts and instructions that an admin has approved.'),
    validateArguments: z.boolean().default(false).describe("Checks arguments against the tool's schema first."),
  })
  .refine((entry) => ((entry.url ?? entry.openapi) === undefined) !== (entry.command === undefined), {
    error: 'needs either "url" or "command", or "openapi" for a REST service',
  });

export const group = z.strictObject({
  servers: z.array(z.string()).min(1).describe('The servers to merge.'),
  tools: z.array(z.string()).optional().describe('Globs over merged tool names. Default: every tool.'),
  search: z.boolean().default(false).describe('Exposes only tools that search the catalog and call what was found.'),
});

export type ServerEntry = z.output<typeof server>;
export type GroupEntry = z.output<typeof group>;
