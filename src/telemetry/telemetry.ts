import type { Writable } from 'node:stream';
import { Counter, collectDefaultMetrics, Gauge } from 'prom-client';
import type { Config } from '../config/schema/config.ts';
import type { Call, CallRecord } from '../protocol/call.ts';
import type { Fault } from '../protocol/errors.ts';
import type { Message } from '../protocol/message.ts';
import { GATEWAY_INFO } from '../protocol/versions.ts';
import { Audit } from './audit.ts';
import type { Ending } from './conventions.ts';
import { reasonOf } from './error-summary.ts';
import { LineWriter } from './line-writer.ts';
import { type Log, openLog } from './log.ts';
import { CallMetrics } from './metrics/call-metrics.ts';
import { MetricsRegistry } from './metrics/durations.ts';
import { startTraces } from './trace-export.ts';
import type { Traces } from './traces.ts';

const MAX_FAULTS_A_SECOND = 20;
/** The faults whose message is recorded as their cause. That of others can quote the call's arguments. */
const SELF_EXPLAINING = /^(unauthenticated|unavailable|outcome_unknown|server_\w+)$/;

export class Telemetry {
  /** Each part registers its own metrics here. */
  readonly registry = new MetricsRegistry();
  readonly log: Log;
  readonly audit: Audit;
  private readonly output: LineWriter;
  private readonly metrics = new CallMetrics(this.registry);
  private traces: Traces | undefined;
  /** The faults of this second, by kind and server, so that a burst of one kind does not keep others out of the log. */
  private readonly faults = new Map<string, number>();
  private faultsSince = 0;

  /** Commands that keep stdout for their result log `to` descriptor 2, or to a stream of their own. */
  constructor(config: Pick<Config, 'log'>, to: 1 | 2 | Writable = 1) {
    const dropped = new Counter({
      name: 'portico_log_lines_dropped_total',
      help: 'Log and audit lines dropped because stdout was closed, or not read fast enough.',
      registers: [this.registry],
    });
    const stream = to === 1 ? process.stdout : to === 2 ? process.stderr : to;
    this.output = new LineWriter(stream, (lines) => dropped.inc(lines));
    this.log = openLog(config.log.level, this.output);
    this.audit = new Audit(this.output, config.log);
  }

  /** Turns on what only a running gateway needs: process metrics, and traces if the environment asks for them. */
  async start(): Promise<void> {
    const { registry } = this;
    collectDefaultMetrics({ register: registry });
    // These gauges are named like counters, which Prometheus' linter refuses. Each also exists without the suffix.
    for (const kind of ['handles', 'requests', 'resources']) registry.removeSingleMetric(`nodejs_active_${kind}_total`);
    const build = { name: 'portico_build_info', help: 'The version that runs.', labelNames: ['version'] };
    new Gauge({ ...build, registers: [registry] }).set({ version: GATEWAY_INFO.version }, 1);
    this.traces = await startTraces(process.env, this.log);
  }

  /** A host's request has been read. `traceparent` and `tracestate` may be in its `_meta` or in `headers`. */
  callStarted(record: CallRecord, request: Message, headers: NodeJS.Dict<string | string[]>): void {
    this.traces?.callStarted(record, request, headers);
  }

  /** Called once for every request: feeds the metrics, ends the span and writes the audit record. */
  callEnded(record: CallRecord): void {
    const ms = performance.now() - record.startedAt;
    this.metrics.hostCall(record, ms);
    this.audit.call(record, ms, this.traces?.callEnded(record));
  }

  /** Starts to observe one request to a server. Send the `call` that comes back, and `end` it once. */
  serverCall(server: string, call: Call): { call: Call; end(ending: Ending): void } {
    const span = this.traces?.serverCall(server, call);
    const startedAt = performance.now();
    const end = (ending: Ending) => {
      const ms = performance.now() - startedAt;
      call.record.upstreamMs += ms;
      this.metrics.serverCall(server, call.request.method, call.record, ending, ms);
      span?.end(ending);
    };
    return { call: span?.call ?? call, end };
  }

  /** Logs the part of a fault that the caller is not shown. Past a rate, only the audit records have it. */
  fault(fault: Fault, record: CallRecord): void {
    if (fault.cause !== undefined) record.cause = reasonOf(fault.cause);
    else if (SELF_EXPLAINING.test(fault.kind)) record.cause = fault.message;
    if (fault.cause === undefined || this.countFault(`${fault.kind} ${record.server}`) > MAX_FAULTS_A_SECOND) return;
    const fields = { err: fault.cause, requestId: record.requestId, server: record.server };
    this.log[fault.kind === 'internal' ? 'error' : 'warn'](fields, fault.message);
  }

  async close(): Promise<void> {
    await this.traces?.close();
    const lost = await this.output.flush();
    if (lost > 0) console.error(`${lost} log lines were lost, because nothing read them from stdout.`);
  }

  private countFault(key: string): number {
    const now = performance.now();
    if (now - this.faultsSince > 1000) {
      this.faults.clear();
      this.faultsSince = now;
    }
    const count = (this.faults.get(key) ?? 0) + 1;
    this.faults.set(key, count);
    return count;
  }
}
