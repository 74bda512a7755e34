import type { CallRecord } from '../../protocol/call.ts';
import { isStream } from '../../protocol/methods.ts';
import { attributesOf, type Ending, knownCode, knownMethod, knownVersion, listedName, OTHER } from '../conventions.ts';
import { Durations, type Labels, type MetricsRegistry } from './durations.ts';

/** The boundaries that OpenTelemetry's MCP conventions advise. */
const OPERATION_BUCKETS = [0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1, 2, 5, 10, 30, 60, 120, 300];
const OVERHEAD_BUCKETS = [0.0001, 0.00025, 0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 1];

/** Past the first cap new series go without a tool or prompt, and past the second without a server. */
const MAX_NAMED_SERIES = 1000;
const MAX_SERVER_SERIES = 2000;

type Key = [
  server: string | undefined,
  name: string | undefined,
  method: string,
  outcome: Ending['outcome'],
  code: number | undefined,
  version?: string | undefined,
  status?: number,
];

/** The metrics that every call feeds. */
export class CallMetrics {
  private readonly served: Durations<Key>;
  private readonly sent: Durations<Key>;
  private readonly overhead: Durations<[method: string]>;

  constructor(registry: MetricsRegistry) {
    const operation = (side: string, help: string) => {
      const name = `mcp_${side}_operation_duration_seconds`;
      return new Durations(registry, { name, help, buckets: OPERATION_BUCKETS }, labelsOf);
    };
    this.served = operation('server', "The time from a host's request to the gateway's response.");
    this.sent = operation('client', "The time from the gateway's request to a server's response.");
    this.overhead = new Durations(
      registry,
      {
        name: 'portico_overhead_seconds',
        help: 'The time of a call to one server that was not spent waiting for that server.',
        buckets: OVERHEAD_BUCKETS,
      },
      ([method]) => ({ mcp_method_name: method }),
    );
  }

  hostCall(record: CallRecord, ms: number): void {
    const { server, outcome, status } = record;
    const method = knownMethod(record.method);
    const code = knownCode(record.errorCode);
    observe(this.served, [server, listedName(record), method, outcome, code, knownVersion(record.version), status], ms);

    // The waits of a merged list overlap, and those of a stream or a cancelled call have not ended yet.
    if (server === undefined || isStream(method) || outcome === 'cancelled') return;
    this.overhead.series([method], Infinity)?.observe(Math.max(0, ms - record.upstreamMs) / 1000);
  }

  serverCall(server: string, method: string, record: CallRecord, ending: Ending, ms: number): void {
    const name = listedName(record, method);
    observe(this.sent, [server, name, knownMethod(method), ending.outcome, knownCode(ending.errorCode)], ms);
  }
}

function observe(durations: Durations<Key>, key: Key, ms: number): void {
  let series = durations.series(key, MAX_NAMED_SERIES);
  if (series === undefined) {
    const [server, name, ...rest] = key;
    series =
      durations.series([server, name && OTHER, ...rest], MAX_SERVER_SERIES) ??
      durations.series([server && OTHER, name && OTHER, ...rest], Infinity);
  }
  series?.observe(ms / 1000);
}

function labelsOf([server, name, method, outcome, errorCode, version, status]: Key): Labels {
  const attributes = {
    ...attributesOf(method, name, { outcome, errorCode }),
    'mcp.protocol.version': version,
    'http.response.status_code': status?.toString(),
    server,
    outcome,
  };
  const labels: Labels = {};
  for (const [attribute, value] of Object.entries(attributes))
    if (value) labels[attribute.replaceAll('.', '_')] = value;
  return labels;
}
