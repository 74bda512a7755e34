import { z } from 'zod';

const text = z.string().optional();

const common = {
  type: z.literal('audit'),
  schema: z.int(),
  time: z.iso.datetime(),
  event: z.string(),
  issuer: text,
  subject: text,
  email: text,
  client: text,
  server: text,
  name: text,
  requestId: text,
  address: text,
};

const eventRecord = z.looseObject(common);

const callRecord = z.looseObject({
  ...common,
  requestId: z.string(),
  host: text.describe('The name that the host gives itself.'),
  groups: z.array(z.string()).optional(),
  traceId: text,
  endpoint: z.string(),
  version: text,
  method: text,
  arguments: text,
  decision: text,
  rule: text,
  dryRun: z.array(z.string()).optional(),
  masked: z.record(z.string(), z.int()).optional(),
  cached: z.boolean().optional(),
  outcome: z.string(),
  status: z.int(),
  errorCode: z.number().optional(),
  errorKind: text,
  cause: text.describe('Why the gateway made the error.'),
  errorText: text.describe("The server's own error text, with `log.errors`."),
  durationMs: z.number(),
});

const next = z.string().nullable().describe('The `cursor` of the next page, or null on the last.');

export const callsPage = z.object({ calls: z.array(callRecord), next });
export const eventsPage = z.object({ events: z.array(eventRecord), next });

const part = z.string().nullable().optional();

const usageRow = z.object({
  key: z.string().nullable().describe('The value of the first of `by`, or null for calls that have none.'),
  user: part,
  group: part,
  client: part,
  host: part.describe("The client's name, with `by=client`."),
  server: part,
  method: part,
  name: part,
  outcome: part,
  day: part,
  calls: z.int(),
  errors: z.int().describe('Calls that failed in any way.'),
  toolErrors: z.int().describe('Those of the errors that were a result with `isError`.'),
  meanMs: z.number().nullable().describe('The mean duration, leaving out streams of notifications.'),
});

export const usageReport = z.object({
  rows: z.array(usageRow),
  truncated: z.boolean().describe('There are more rows than `limit`.'),
});

export type AuditRecord = z.output<typeof eventRecord>;
export type CallsPage = z.output<typeof callsPage>;
export type UsageReport = z.output<typeof usageReport>;

export interface RecordsPage {
  records: AuditRecord[];
  next: string | null;
}
