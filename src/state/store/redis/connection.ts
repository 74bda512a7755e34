import type { RedisOptions } from 'ioredis';
import { unavailable } from '../../../protocol/errors.ts';
import type { Log } from '../../../telemetry/log.ts';
import { StateError } from '../../state-dir.ts';
import type { StoreMetrics } from '../metrics.ts';
import type { RedisClient } from './client.ts';

const PROBE_MS = 250;
/** Replies with which Redis refuses every command. */
const NOT_SERVING = /^(LOADING|BUSY|MASTERDOWN|NOAUTH) /;

/** Gives every command a deadline. Once Redis has missed one, commands fail at once until it answers again. */
export class RedisConnection {
  /** Resolves when the first attempt to connect has ended, either way. */
  readonly attempted: Promise<unknown>;
  /** Why Redis is unavailable. */
  outage: Error | undefined = new Error('Redis has not answered yet.');
  private announced = false;
  private probe: NodeJS.Timeout | undefined;
  private closed = false;

  constructor(
    readonly client: RedisClient,
    private readonly commandMs: number,
    private readonly metrics: StoreMetrics,
    private readonly log: Log | undefined,
  ) {
    client.on('ready', () => this.recover());
    client.on('error', (error: Error & { lastNodeError?: Error }) => this.fail(error.lastNodeError ?? error));
    client.on('close', () => this.fail(this.outage ?? new Error('Redis closed the connection.')));
    this.attempted = withDeadline(client.connect(), 3 * commandMs).then(
      () => this.recover(),
      () => {},
    );
  }

  async run<R>(command: string, send: (client: RedisClient) => Promise<R>): Promise<R> {
    try {
      if (this.outage) throw this.outage;
      return await this.send(command, send);
    } catch (cause) {
      this.metrics.errors.inc();
      const { message } = cause as Error;
      if (!this.outage && (cause instanceof Overdue || NOT_SERVING.test(message))) this.fail(cause as Error);
      throw unavailable("The gateway's store is not answering. Try again shortly.", cause);
    }
  }

  close(): void {
    this.closed = true;
    this.outage = new Error('The store is closed.');
    clearTimeout(this.probe);
    this.client.disconnect();
  }

  private async send<R>(command: string, send: (client: RedisClient) => Promise<R>): Promise<R> {
    this.metrics.commands.inc({ command });
    const done = this.metrics.duration.startTimer();
    try {
      return await withDeadline(send(this.client), this.commandMs);
    } catch (error) {
      if (!this.client.isCluster && /\bMOVED \d/.test((error as Error).message)) throw this.clusterError();
      // ioredis attaches the command's arguments, passwords among them, and errors are logged.
      throw withoutArguments(error as Error);
    } finally {
      done();
    }
  }

  private clusterError(): StateError {
    const { host, port } = this.client.options as RedisOptions;
    return new StateError(
      `The Redis at ${host}:${port} is a cluster. In the place of its URL, write redis: { cluster: ["${host}:${port}"] }, with "password" and "tls" if it needs them.`,
    );
  }

  private fail(error: Error): void {
    if (this.closed) return;
    if (!this.outage) {
      this.log?.warn({ reason: error.message }, 'Redis is unavailable. What needs it gets 503 until it is back.');
      this.announced = true;
    }
    this.outage = withoutArguments(error);
    this.probe ??= setTimeout(async () => {
      if (this.client.status === 'ready')
        await this.send('ping', (client) => client.ping()).then(
          () => this.recover(),
          (refusal: Error) => (this.outage &&= refusal),
        );
      this.probe = undefined;
      if (this.outage) this.fail(this.outage);
    }, PROBE_MS).unref();
  }

  private recover(): void {
    if (this.closed) return;
    if (this.announced) this.log?.info('Redis is back.');
    this.announced = false;
    this.outage = undefined;
  }
}

class Overdue extends Error {}

function withoutArguments(error: Error): Error {
  return 'command' in error ? new Error(error.message) : error;
}

/** Timers run before sockets are read, so after a stall of our own the reply gets one more turn to arrive. */
function withDeadline<R>(reply: Promise<R>, ms: number): Promise<R> {
  return new Promise((resolve, reject) => {
    const overdue = () => reject(new Overdue(`Redis did not answer within ${ms} ms.`));
    const timer = setTimeout(() => setImmediate(overdue), ms);
    reply.then(resolve, reject).finally(() => clearTimeout(timer));
  });
}
