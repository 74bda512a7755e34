import { buildConnector, Client, Dispatcher } from 'undici';

/** What a server is assumed to allow until one of its connections has been seen idle for longer. */
const ASSUMED_IDLE_MS = 200;
/** A connection takes no new request after this long, so that its name is resolved again. */
const MAX_AGE_MS = 10_000;

interface Connection {
  readonly client: Client;
  readonly openedAt: number;
  idleSince: number;
  isIdle: boolean;
}

/**
 * The HTTP/1.1 connections to one origin.
 *
 * A request that crosses the server's closing of an idle connection fails, and nothing shows whether it ran, so it
 * cannot be sent again. Many servers close early and announce no timeout. This pool therefore watches how long idle
 * connections stay open, and reuses one only within half of that time.
 */
export class ConnectionPool extends Dispatcher {
  private readonly options: Client.Options;
  private readonly clients = new Set<Client>();
  /** Longest idle first. Those that are too old to reuse stay, to show when the server closes them. */
  private readonly idle: Connection[] = [];
  private idleLifetimeMs = ASSUMED_IDLE_MS;
  private ended = false;

  constructor(
    private readonly origin: string,
    { connect, ...options }: Client.Options,
  ) {
    super();
    // One connector, so that connections share its cache of TLS sessions.
    const connector = typeof connect === 'function' ? connect : buildConnector(connect as buildConnector.BuildOptions);
    this.options = { ...options, connect: connector, keepAliveTimeout: MAX_AGE_MS, keepAliveMaxTimeout: MAX_AGE_MS };
  }

  override dispatch(options: Dispatcher.DispatchOptions, handler: Dispatcher.DispatchHandler): boolean {
    const connection = this.takeIdle() ?? this.open();
    const isFree = connection.client.dispatch(options, handler);
    if (isFree) this.release(connection);
    return true;
  }

  override close(): Promise<void> {
    return this.destroy();
  }

  override async destroy(): Promise<void> {
    this.ended = true;
    for (const connection of this.idle.splice(0)) connection.isIdle = false;
    await Promise.all([...this.clients].map((client) => client.destroy()));
  }

  private takeIdle(): Connection | undefined {
    const { idle } = this;
    const now = performance.now();
    this.idleLifetimeMs = Math.max(this.idleLifetimeMs, now - (idle[0]?.idleSince ?? now));
    while (now - (idle.at(-1)?.idleSince ?? -Infinity) < this.idleLifetimeMs / 2) {
      const connection = idle.pop() as Connection;
      connection.isIdle = false;
      if (now - connection.openedAt < MAX_AGE_MS) return connection;
      this.discard(connection);
    }
    return undefined;
  }

  private open(): Connection {
    const client = new Client(this.origin, this.options);
    const now = performance.now();
    const connection = { client, openedAt: now, idleSince: now, isIdle: false };
    this.clients.add(client);
    client
      .on('drain', () => this.release(connection))
      .on('connectionError', () => this.discard(connection))
      .on('disconnect', (_origin, _targets, error) => this.disconnected(connection, error));
    // A destroyed client fails the request in undici's own way.
    if (this.ended) client.destroy();
    return connection;
  }

  /** A client may report twice that it is free. Listed twice, it would queue one request behind another's stream. */
  private release(connection: Connection): void {
    const { client, isIdle } = connection;
    if (isIdle || client.closed || client.destroyed || client.stats.size > 0) return;
    connection.isIdle = true;
    connection.idleSince = performance.now();
    this.idle.push(connection);
  }

  private disconnected(connection: Connection, { code }: { code: string }): void {
    const idleMs = performance.now() - connection.idleSince;
    const wasIdle = connection.isIdle;
    const byServer = code === 'UND_ERR_SOCKET' || code === 'ECONNRESET' || code === 'EPIPE';
    if (byServer) this.idleLifetimeMs = wasIdle ? idleMs : Math.min(this.idleLifetimeMs, idleMs);
    else if (wasIdle) this.idleLifetimeMs = Math.max(this.idleLifetimeMs, idleMs);
    this.discard(connection);
  }

  /** A request that the client has not written yet still goes out, on a new socket. */
  private discard(connection: Connection): void {
    const { client } = connection;
    if (connection.isIdle) this.idle.splice(this.idle.indexOf(connection), 1);
    connection.isIdle = false;
    if (!client.closed && !client.destroyed) client.close(() => this.clients.delete(client));
  }
}
