import type { Config } from '../config/schema/config.ts';
import type { Caller, CallRecord } from '../protocol/call.ts';
import type { LineWriter } from './line-writer.ts';
import { timestamps } from './log.ts';

export const AUDIT_KIND = { type: 'audit', schema: 1 };
/** Names come from callers, who must not be able to make a line of any length. */
const MAX_NAME_LENGTH = 512;
const MAX_ERROR_LENGTH = 2000;
const MAX_ARGUMENTS_LENGTH = 64 * 1024;

/** Gets a copy of each record, as two JSON objects: who it is about, with their `key`, and its other fields. */
export interface AuditSink {
  add(time: number, caller: string, fields: string): void;
}

/** A caller as JSON: the members that start a line on stdout, and the object for the sink. */
interface CallerJson {
  members: string;
  object: string;
}

const NO_CALLER: CallerJson = { members: members(AUDIT_KIND), object: '{}' };

/** The records that a SIEM collects: one for each request, and one for each change that someone makes. */
export class Audit {
  private readonly time = timestamps();
  /** A caller's fields do not change, so they are serialised once. */
  private readonly byCaller = new WeakMap<Caller, CallerJson>();
  private sink: AuditSink | undefined;

  constructor(
    private readonly output: Pick<LineWriter, 'write'>,
    private readonly settings: Partial<Config['log']>,
  ) {}

  copyTo(sink: AuditSink): void {
    this.sink = sink;
  }

  /** The same line as pino would write. Its fields are known, so one native call serialises them. */
  call(record: CallRecord, durationMs: number, traceId?: string): void {
    const fields = JSON.stringify({
      event: 'call',
      requestId: record.requestId,
      traceId,
      address: record.address,
      host: record.caller?.clientName === undefined ? clip(record.host) : undefined,
      endpoint: record.endpoint === '' ? '/mcp' : `/mcp/${clip(record.endpoint)}`,
      version: clip(record.version),
      server: record.server,
      method: clip(record.method),
      name: clip(record.name),
      eventId: clip(record.eventId),
      arguments: this.settings.arguments ? clip(record.arguments?.text, MAX_ARGUMENTS_LENGTH) : undefined,
      decision: record.decision,
      rule: record.rule,
      dryRun: record.dryRun,
      masked: record.masked,
      cached: record.cached || undefined,
      outcome: record.outcome,
      status: record.status,
      errorCode: record.errorCode,
      errorKind: record.errorKind,
      cause: clip(record.cause),
      errorText: this.settings.errors ? clip(record.failure?.errorText?.string, MAX_ERROR_LENGTH) : undefined,
      durationMs: Math.round(durationMs * 100) / 100,
    });
    const now = Date.now();
    const caller = record.caller ? this.jsonOf(record.caller) : NO_CALLER;
    this.output.write(`{"level":"info"${this.time(now)},${caller.members},${fields.slice(1)}\n`);
    this.sink?.add(now, caller.object, fields);
  }

  /** Anything other than a call, named as `thing.verb`: `server.put`, `config.reloaded`. */
  event(event: string, fields: Record<string, unknown> = {}): void {
    const now = Date.now();
    this.output.write(`{"level":"info"${this.time(now)},${members({ ...AUDIT_KIND, event, ...fields })}}\n`);
    const { issuer, subject, email, client, by, ...rest } = fields;
    this.sink?.add(now, JSON.stringify({ issuer, subject, email, client, by }), JSON.stringify({ event, ...rest }));
  }

  private jsonOf(caller: Caller): CallerJson {
    let json = this.byCaller.get(caller);
    if (json === undefined) {
      const { key, issuer, subject, email, client, clientName, groups } = caller;
      const who = {
        issuer,
        subject,
        email,
        groups: groups.length > 0 ? groups : undefined,
        client,
        host: clip(clientName),
      };
      json = { members: members({ ...AUDIT_KIND, ...who }), object: JSON.stringify({ key, ...who }) };
      this.byCaller.set(caller, json);
    }
    return json;
  }
}

function members(object: object): string {
  return JSON.stringify(object).slice(1, -1);
}

function clip(text: string | undefined, longest = MAX_NAME_LENGTH): string | undefined {
  return text !== undefined && text.length > longest ? `${text.slice(0, longest)}…` : text;
}
