import type { Caller, CallRecord } from '../protocol/call.ts';
import type { LineWriter } from './line-writer.ts';
import { type Log, openLog, timestamps } from './log.ts';

const KIND = { type: 'audit', schema: 1 };
/** Names come from callers, who must not be able to make a line of any length. */
const MAX_NAME_LENGTH = 512;
const MAX_ARGUMENTS_LENGTH = 64 * 1024;

/** The records that a SIEM collects: one for each request, and one for each change that someone makes. */
export class Audit {
  private readonly log: Log;
  private readonly time = timestamps();
  /** A caller's fields do not change, so they are serialised once. */
  private readonly byCaller = new WeakMap<Caller, string>();

  constructor(
    private readonly output: Pick<LineWriter, 'write'>,
    private readonly withArguments: boolean,
  ) {
    this.log = openLog('info', output).child(KIND);
  }

  /** The same line as pino would write. Its fields are known, so one native call serialises them. */
  call(record: CallRecord, durationMs: number, traceId?: string): void {
    const fields = JSON.stringify({
      event: 'call',
      requestId: record.requestId,
      traceId,
      address: record.address,
      endpoint: record.endpoint === '' ? '/mcp' : `/mcp/${clip(record.endpoint)}`,
      version: clip(record.version),
      server: record.server,
      method: clip(record.method),
      name: clip(record.name),
      arguments: this.withArguments ? clip(record.arguments?.text, MAX_ARGUMENTS_LENGTH) : undefined,
      decision: record.decision,
      rule: record.rule,
      dryRun: record.dryRun,
      masked: record.masked,
      cached: record.cached || undefined,
      outcome: record.outcome,
      status: record.status,
      errorCode: record.errorCode,
      errorKind: record.errorKind,
      durationMs: Math.round(durationMs * 100) / 100,
    });
    this.output.write(`{"level":"info"${this.time()},${this.fieldsOf(record.caller)},${fields.slice(1)}\n`);
  }

  /** Anything other than a call, named as `thing.verb`: `server.put`, `config.reloaded`. */
  event(event: string, fields: Record<string, unknown> = {}): void {
    this.log.info({ event, ...fields });
  }

  private fieldsOf(caller: Caller | undefined): string {
    if (caller === undefined) return members(KIND);
    let text = this.byCaller.get(caller);
    if (text === undefined) {
      const { issuer, subject, email, client } = caller;
      text = members({ ...KIND, issuer, subject, email, client });
      this.byCaller.set(caller, text);
    }
    return text;
  }
}

function members(object: object): string {
  return JSON.stringify(object).slice(1, -1);
}

function clip(text: string | undefined, longest = MAX_NAME_LENGTH): string | undefined {
  return text !== undefined && text.length > longest ? `${text.slice(0, longest)}…` : text;
}
