import type { Server } from 'node:http';
import { Server as TcpServer } from 'node:net';
import { setImmediate as nextTurn, setTimeout as sleep } from 'node:timers/promises';
import type { Config } from '../../config/schema/config.ts';
import type { Ingress } from '../ingress.ts';

/** Closing an idle connection loses a request that is on its way, so it waits until none has come for this long. */
const QUIET_MS = 250;
/** How long the last responses, including those for pages and tokens, get to reach their hosts. */
const FINAL_FLUSH_MS = 1000;
/** Node's default backlog. */
const MAX_WAITING_CONNECTIONS = 511;

/**
 * Stops taking calls, lets those in flight finish, and at the deadline answers what is left. `serversIdle` hands over
 * what other replicas use here, and resolves when no call is parked or runs for one of them.
 */
export async function drain(
  { bounds, redis }: Config,
  { listener, inFlight }: Ingress,
  serversIdle: () => Promise<void>,
): Promise<void> {
  const closing = new ClosingListener(listener.server);
  inFlight.disableKeepAlive();
  if (bounds.drainDelay) await sleep(bounds.drainDelay);

  const finish = async () => {
    // With no other replica to take them, the answers that calls wait for can only come through this listener.
    if (!redis) await Promise.all([inFlight.answered(), serversIdle()]);
    await closing.stopListening();
    // A stream that ends leaves its connection open, and its host may use it again.
    for (let busy = true; busy; busy ||= inFlight.busy) {
      busy = inFlight.busy;
      await Promise.all([inFlight.drain(), closing.closeIdle().then(serversIdle)]);
    }
  };
  await Promise.race([finish(), sleep(bounds.drain, undefined, { ref: false })]);

  await closing.stopListening();
  inFlight.abandon();
  await closing.closeAll();
  await inFlight.drain();
}

/** Shuts a listener down without losing a request. From its creation, each connection closes after its response. */
class ClosingListener {
  private requests = 0;
  private readonly closed: Promise<unknown>;

  constructor(private readonly server: Server) {
    this.closed = new Promise((resolve) => server.once('close', resolve));
    server.prependListener('request', (_request, response) => {
      this.requests++;
      response.shouldKeepAlive = false;
    });
  }

  /** The system resets the connections that wait to be accepted, and Node accepts one in each turn of the loop. */
  async stopListening(): Promise<void> {
    let accepted = 0;
    this.server.on('connection', () => accepted++);
    await nextTurn();
    for (let before = -1; accepted > before && accepted < MAX_WAITING_CONNECTIONS; await nextTurn()) before = accepted;
    // An HTTP server's own `close` would cut the idle connections too.
    if (this.server.listening) TcpServer.prototype.close.call(this.server);
  }

  async closeIdle(): Promise<void> {
    for (let before = -1; this.requests > before; await this.closedOrAfter(QUIET_MS)) before = this.requests;
    this.server.closeIdleConnections();
  }

  async closeAll(): Promise<void> {
    await this.closedOrAfter(FINAL_FLUSH_MS);
    this.server.closeAllConnections();
  }

  /** Timers run before sockets are read, so one more turn lets in what has already arrived. */
  private async closedOrAfter(ms: number): Promise<void> {
    await Promise.race([this.closed, sleep(ms)]);
    await nextTurn();
  }
}
