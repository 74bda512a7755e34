import { CellMap } from '../../runtime/cell-map.ts';
import type { Log } from '../../telemetry/log.ts';
import { RPC_TIMEOUT_MS } from './rpc.ts';

/** How long a receipt waits for a handler: briefly for a chunk, which holds up others, and longer for a poll. */
const CHUNK_WAIT_MS = 20;
const POLL_WAIT_MS = 1000;

/** While its promise is pending, the sender's next message waits. */
export type Handler = (bytes: Buffer) => unknown;

export type RpcRequest =
  | { kind: 'chunk'; address: string; message: string; index: number; last: boolean }
  | { kind: 'poll'; address: string; message: string }
  | { kind: 'missing'; addresses: string[] };

/** `undelivered`: the handler never saw the message. `abandoned`: it did, and the box closed before it finished. */
export type Receipt = 'ok' | 'busy' | 'failed' | 'undelivered' | 'abandoned';

interface Incoming {
  readonly chunks: Buffer[];
  /** Forgets a message whose sender has gone quiet. */
  readonly expiry: NodeJS.Timeout;
  outcome?: Receipt;
  wake?: () => void;
}

/** The receiving half of the mailbox. */
export class Receiver {
  readonly handlers = new CellMap<string, Handler>();
  private readonly incoming = new CellMap<string, Incoming>();

  constructor(private readonly log: Log) {}

  handle(request: RpcRequest, bytes: Buffer): Receipt | Promise<Receipt> | string[] {
    if (request.kind === 'missing') return request.addresses.filter((address) => !this.handlers.has(address));
    const { address, message } = request;
    let incoming = this.incoming.get(message);
    incoming?.expiry.refresh();
    if (request.kind === 'poll') return incoming ? this.receipt(request, incoming, POLL_WAIT_MS) : 'abandoned';

    const handler = this.handlers.get(address);
    if (!handler || request.index !== (incoming?.chunks.length ?? 0)) return 'undelivered';
    if (!incoming) {
      incoming = { chunks: [], expiry: setTimeout(() => this.incoming.delete(message), 2 * RPC_TIMEOUT_MS).unref() };
      this.incoming.set(message, incoming);
    }
    incoming.chunks.push(bytes);
    if (!request.last) return 'ok';

    const chunks = incoming.chunks.splice(0);
    void this.deliver(handler, chunks.length === 1 ? bytes : Buffer.concat(chunks), incoming);
    return this.receipt(request, incoming, CHUNK_WAIT_MS);
  }

  private async deliver(handler: Handler, bytes: Buffer, incoming: Incoming): Promise<void> {
    try {
      await handler(bytes);
      incoming.outcome = 'ok';
    } catch (err) {
      this.log.error({ err }, 'A relayed message could not be handled.');
      incoming.outcome = 'failed';
    }
    incoming.wake?.();
  }

  private async receipt(about: { address: string; message: string }, incoming: Incoming, ms: number): Promise<Receipt> {
    if (!incoming.outcome) {
      let timer: NodeJS.Timeout | undefined;
      await new Promise<void>((resolve) => {
        incoming.wake = resolve;
        timer = setTimeout(resolve, ms);
      });
      clearTimeout(timer);
    }
    // A handler may close its own box and finish a moment later, so only a poll gives up on it.
    if (!incoming.outcome && (ms === CHUNK_WAIT_MS || this.handlers.has(about.address))) return 'busy';
    clearTimeout(incoming.expiry);
    this.incoming.delete(about.message);
    return incoming.outcome ?? 'abandoned';
  }
}
