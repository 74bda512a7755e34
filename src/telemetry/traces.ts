import {
  defaultTextMapGetter,
  defaultTextMapSetter,
  ROOT_CONTEXT,
  type Span,
  SpanKind,
  SpanStatusCode,
  type Tracer,
  trace,
} from '@opentelemetry/api';
import { setGlobalErrorHandler, W3CTraceContextPropagator } from '@opentelemetry/core';
import { defaultResource, detectResources, envDetector, resourceFromAttributes } from '@opentelemetry/resources';
import { BasicTracerProvider, BatchSpanProcessor, type SpanExporter } from '@opentelemetry/sdk-trace-base';
import type { Call, CallRecord } from '../protocol/call.ts';
import type { Message } from '../protocol/message.ts';
import { GATEWAY_INFO } from '../protocol/versions.ts';
import { attributesOf, type Ending, knownMethod, listedName } from './conventions.ts';
import type { Log } from './log.ts';

const MAX_ATTRIBUTE_LENGTH = 512;
const SHUTDOWN_MS = 2000;

const propagator = new W3CTraceContextPropagator();

/** Spans under OpenTelemetry's MCP conventions: one for a host's request, and a child for each request to a server. */
export class Traces {
  private readonly provider: BasicTracerProvider;
  private readonly tracer: Tracer;
  private readonly spans = new WeakMap<CallRecord, Span>();

  constructor(
    exporter: SpanExporter,
    private readonly log: Log,
  ) {
    setGlobalErrorHandler((err) => this.lost(err));
    const { name, version } = GATEWAY_INFO;
    const resource = defaultResource()
      .merge(resourceFromAttributes({ 'service.name': name, 'service.version': version }))
      .merge(detectResources({ detectors: [envDetector] }));
    this.provider = new BasicTracerProvider({ resource, spanProcessors: [new BatchSpanProcessor(exporter)] });
    this.tracer = this.provider.getTracer(name, version);
  }

  /** The context in `_meta` is the parent. The HTTP request's is linked then, and is the parent otherwise. */
  callStarted(record: CallRecord, request: Message, headers: NodeJS.Dict<string | string[]>): void {
    const { meta } = request;
    const ofMessage = extract({
      traceparent: meta?.get('traceparent')?.string,
      tracestate: meta?.get('tracestate')?.string,
    });
    const ofTransport = extract(headers);
    const parent = ofMessage ?? ofTransport;
    const options = {
      kind: SpanKind.SERVER,
      startTime: record.startedAt,
      links: ofMessage && ofTransport ? [{ context: ofTransport }] : [],
      attributes: {
        ...attributesOfRequest(request),
        'client.address': record.address,
        'network.transport': 'tcp',
        'network.protocol.name': 'http',
        'portico.request.id': record.requestId,
      },
    };
    const context = parent ? trace.setSpanContext(ROOT_CONTEXT, parent) : ROOT_CONTEXT;
    this.spans.set(record, this.tracer.startSpan(knownMethod(request.method), options, context));
  }

  /** Returns the trace's id. */
  callEnded(record: CallRecord): string | undefined {
    const span = this.spans.get(record);
    if (span === undefined) return undefined;
    span.setAttributes({
      'mcp.protocol.version': clip(record.version),
      'http.response.status_code': record.status,
      'portico.server': record.server,
    });
    end(span, record.method ?? '', record, record);
    return span.spanContext().traceId;
  }

  /** Gives the call to send, which names its span as the parent. The gateway's own background calls are not traced. */
  serverCall(server: string, call: Call): { call: Call; end(ending: Ending): void } | undefined {
    const { request, record } = call;
    const parent = this.spans.get(record);
    if (parent === undefined) return undefined;
    const options = {
      kind: SpanKind.CLIENT,
      attributes: { ...attributesOfRequest(request), 'portico.server': server },
    };
    const span = this.tracer.startSpan(knownMethod(request.method), options, trace.setSpan(ROOT_CONTEXT, parent));

    const carrier: Record<string, string> = {};
    propagator.inject(trace.setSpan(ROOT_CONTEXT, span), carrier, defaultTextMapSetter);
    const traced = request.edit((splice) => {
      if (carrier.tracestate === undefined) splice.remove(request.meta, 'tracestate');
      splice.merge(request.json, ['params', '_meta'], carrier);
    });
    return { call: { ...call, request: traced }, end: (ending) => end(span, request.method, record, ending) };
  }

  /** Sends the spans that wait. A collector that is down does not hold up the exit. */
  close(): Promise<unknown> {
    const deadline = new Promise((resolve) => setTimeout(resolve, SHUTDOWN_MS).unref());
    return Promise.race([this.provider.shutdown().catch((err) => this.lost(err)), deadline]);
  }

  private lost(err: unknown): void {
    this.log.warn({ err }, 'Spans could not be exported.');
  }
}

function extract(carrier: object) {
  return trace.getSpanContext(propagator.extract(ROOT_CONTEXT, carrier, defaultTextMapGetter));
}

function attributesOfRequest({ id, method, params }: Message) {
  return {
    'jsonrpc.request.id': clip(id?.string ?? id?.text),
    'mcp.resource.uri': method.startsWith('resources/') ? clip(params?.get('uri')?.string) : undefined,
  };
}

/** Backends make series of span names, so those hold only known words. Attributes hold what was sent. */
function end(span: Span, method: string, record: CallRecord, ending: Ending): void {
  const target = listedName(record, method);
  if (target !== undefined) span.updateName(`${method} ${target}`);
  const name = method === record.method ? clip(record.name) : undefined;
  const attributes = attributesOf(method.slice(0, MAX_ATTRIBUTE_LENGTH), name, ending);
  span.setAttributes({ ...attributes, 'portico.outcome': ending.outcome });
  if (attributes['error.type'] !== undefined) span.setStatus({ code: SpanStatusCode.ERROR });
  span.end();
}

function clip(text: string | undefined): string | undefined {
  return text?.slice(0, MAX_ATTRIBUTE_LENGTH);
}
