import { metadataUrl, pathOf } from '../../auth/resources.ts';
import type { Caller } from '../../protocol/call.ts';
import { Fault, tooManyStreams } from '../../protocol/errors.ts';
import { checkId, checkShape, readHostMessage } from '../../protocol/host-message.ts';
import { SSE_TYPE } from '../../protocol/http/headers.ts';
import { KeyedCounter } from '../../runtime/keyed-counter.ts';
import type { Exchange } from '../http/exchange.ts';
import { writePost } from './frames.ts';
import { SseConnection, type SseParts } from './sse-connection.ts';

const PURPOSE = 'host-sse-stream';
const SESSION_PARAM = 'sessionId';
/** An `EventSource` keeps trying while the gateway is down, and its host can make no call until it is back. */
const RETRY_MS = 1000;

/**
 * Serves hosts that speak only HTTP+SSE (2024-11-05). A GET opens the stream, whose first event says where to POST.
 * That URL seals the stream's address, so any replica can take a POST and relay it to the one that holds the stream.
 */
export class SseHosts {
  private readonly perCaller = new KeyedCounter();

  constructor(
    private readonly parts: SseParts,
    private readonly publicUrl: string,
  ) {}

  /** `body` is present for a POST. Rejects with what the request is to be refused for. */
  serve(exchange: Exchange, caller: Caller, body: Buffer | undefined): Promise<void> {
    const { method, url = '' } = exchange.request;
    if (method === 'GET') return this.open(exchange, caller);
    const id = new URL(url, this.publicUrl).searchParams.get(SESSION_PARAM);
    if (body && id !== null) return this.relay(exchange, caller, id, body);
    const streamable = this.publicUrl + pathOf(exchange.record.endpoint);
    const message = `This URL is for HTTP+SSE: open its stream with GET. Streamable HTTP is at ${streamable}.`;
    // Streamable HTTP, "Backwards Compatibility": this status makes a host that knows both transports try the older.
    if (body) throw new Fault('not_found', message);
    throw new Fault('method_not_allowed', message, { headers: { allow: 'GET, POST, OPTIONS' } });
  }

  /** A host checks that the metadata names the URL that it connected to, so a challenge must point to that metadata. */
  withOwnMetadata(fault: Fault, endpoint: string): Fault {
    const { headers } = fault.details;
    const challenge = headers?.['www-authenticate']?.replace(
      metadataUrl(this.publicUrl, endpoint),
      metadataUrl(this.publicUrl, endpoint, 'sse'),
    );
    if (!challenge) return fault;
    return new Fault(fault.kind, fault.message, {
      ...fault.details,
      headers: { ...headers, 'www-authenticate': challenge },
    });
  }

  private async open(stream: Exchange, { key }: Caller): Promise<void> {
    const { bounds, state } = this.parts;
    const { endpoint } = stream.record;
    if (!stream.takesStreams)
      throw new Fault('not_acceptable', `GET opens a stream, so Accept must allow ${SSE_TYPE}.`);
    if (this.perCaller.of(key) >= bounds.streamsPerCaller) throw tooManyStreams(bounds.streamsPerCaller);

    const connection = new SseConnection(this.parts, stream);
    const id = state.keys.seal(PURPOSE, bindingOf(key, endpoint), connection.address);
    // A path and no origin, since hosts refuse an origin other than the one that they connected to.
    const { pathname } = new URL(this.publicUrl + pathOf(endpoint, 'sse'));
    stream.writeFields(`event: endpoint\nretry: ${RETRY_MS}\ndata: ${pathname}?${SESSION_PARAM}=${id}\n`);
    stream.keepAlive();
    this.perCaller.add(key, 1);
    await connection.run();
    this.perCaller.add(key, -1);
  }

  private async relay(exchange: Exchange, { key }: Caller, id: string, body: Buffer): Promise<void> {
    const { bounds, state } = this.parts;
    const { requestId, address, endpoint } = exchange.record;
    const stream = state.keys.open(PURPOSE, bindingOf(key, endpoint), id)?.toString();
    if (stream === undefined) throw noStream();
    const message = readHostMessage(body, bounds.nesting);
    checkShape(message);
    checkId(message);

    const frame = writePost({ requestId, address, headers: exchange.request.headers }, body);
    await state.mailbox.send(stream, frame).catch((error: unknown) => {
      if (Fault.from(error).details.unsent) throw state.store.reachable ? noStream() : error;
      const reason =
        'The replica that holds your stream did not confirm the message. Check its effect before repeating it.';
      throw new Fault('outcome_unknown', reason, { cause: error });
    });
    exchange.relayed = true;
    exchange.finish(202);
  }
}

function bindingOf(callerKey: string, endpoint: string): string {
  return JSON.stringify([callerKey, endpoint]);
}

/** Forged, foreign and closed streams all get the same answer. */
function noStream(): Fault {
  return new Fault('not_found', 'The stream is unknown or has closed. Open another with GET.');
}
