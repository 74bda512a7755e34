import { finished } from 'node:stream/promises';
import { toPieces } from '../../../json/pieces.ts';
import { Fault } from '../../../protocol/errors.ts';
import { oneLine } from '../../../protocol/http/sse.ts';
import type { Message } from '../../../protocol/message.ts';
import type { ByteReservation } from '../../../runtime/byte-budget.ts';
import { Cancellation } from '../../../runtime/cancellation.ts';
import { waitAtMost } from '../../../runtime/timeout.ts';
import type { Link, Receiver, Slow } from '../../connection/link.ts';
import { badReply, closedHere, MAY_HAVE_RUN, Mismatch, noRoom, oversized } from '../../faults.ts';
import { readServerMessage } from '../../server-message.ts';
import type { UpstreamContext } from '../../upstream.ts';
import { prepareLaunch } from './launch.ts';
import { endsOf, Lines } from './lines.ts';
import { MAX_LINE_LENGTH, OutputLog } from './output-log.ts';
import { ProcessGroup } from './process-group.ts';
import { SecretMask } from './secret-mask.ts';

const NEWLINE = Buffer.from('\n');
const BYTE_ORDER_MARK = Buffer.from('\uFEFF');
/** A program's last output may still be in the pipe when it exits. */
const LAST_OUTPUT_MS = 250;

/** One process of a stdio server: a message a line, each way. */
export class StdioLink implements Link {
  readonly ended = new Cancellation();
  private readonly group: ProcessGroup;
  private readonly reservation: ByteReservation;
  private readonly output: OutputLog;
  private readonly outbox: Buffer[] = [];
  private slow: Slow;
  private spoke = false;

  constructor(
    private readonly receiver: Receiver,
    owner: string,
    private readonly context: UpstreamContext,
    servesAll: boolean,
  ) {
    const { name, entry, bounds, budget, telemetry } = context;
    this.group = start(context, owner, servesAll);
    this.reservation = budget.reservation(owner);
    const { stdin, stdout, stderr, pid } = this.group.leader;
    this.output = new OutputLog(
      telemetry.log,
      { server: name, childPid: pid },
      new SecretMask(entry, context.personalValues),
    );
    const messages = new Lines(bounds.serverMessage, this.reservation, { line: this.read, dropped: this.drop });
    const errors = new Lines(MAX_LINE_LENGTH, this.reservation, {
      line: (line) => this.output.print('stderr', line),
      dropped: (ends) => this.output.print('stderr', Buffer.from(ends.slice(0, ends.indexOf('…')), 'latin1'), true),
    });

    // A broken pipe is followed by the exit, which says more.
    stdin.on('error', () => {});
    stderr.on('data', (chunk) => errors.read(chunk)).on('end', () => errors.end());
    stdout.on('end', () => this.group.stop());
    stdout.once(
      'data',
      (chunk: Buffer) => isUtf16(chunk) && this.end(badReply(name, 'writes UTF-16, and stdio needs UTF-8')),
    );
    stdout.on('data', (chunk) => {
      messages.read(chunk);
      if (this.slow) stdout.pause();
      this.slow?.then(() => stdout.resume());
      this.slow = undefined;
    });
    this.group.exited.then(async ({ how, cause }) => {
      await waitAtMost(Promise.all([finished(stdout), finished(stderr)]), LAST_OUTPUT_MS);
      if (!this.ended.reason) this.crashed(how, cause);
    });
  }

  /** Calls that were read together go out in one write, before the gateway turns to anything else. */
  send(message: Message): Promise<never> | undefined {
    const { name, bounds } = this.context;
    if (this.ended.reason) return Promise.reject(this.ended.reason);
    if (this.group.leader.stdin.writableLength > bounds.requestBody) {
      const problem = `The server "${name}" is not reading what it is sent. Try again shortly.`;
      return Promise.reject(new Fault('server_busy', problem, { unsent: true }));
    }
    if (this.outbox.length === 0) process.nextTick(this.flush);
    this.outbox.push(...message.pieces.map(oneLine), NEWLINE);
    return undefined;
  }

  async close(): Promise<void> {
    this.end(closedHere(this.context.name));
    this.flush();
    await this.group.stop();
    const { stdin, stdout, stderr } = this.group.leader;
    for (const pipe of [stdin, stdout, stderr]) pipe.destroy();
    this.reservation.close();
  }

  private readonly flush = (): void => {
    for (const piece of toPieces(this.outbox.splice(0))) {
      this.reservation.hold(piece.length);
      this.group.leader.stdin.write(piece, () => this.reservation.refund(piece.length));
    }
  };

  private readonly read = (raw: Buffer): void => {
    // .NET and PowerShell begin their output with one, and some programs every line.
    const line = raw[0] === BYTE_ORDER_MARK[0] && raw.subarray(0, 3).equals(BYTE_ORDER_MARK) ? raw.subarray(3) : raw;
    try {
      const message = readServerMessage(line, this.context);
      this.spoke = true;
      this.slow = this.receiver.receive(message) ?? this.slow;
    } catch (error) {
      if (!this.receiver.discard(endsOf(line), Fault.from(error))) this.output.print('stdout', line);
    }
  };

  private readonly drop = (ends: string, overBudget: boolean): void => {
    const { name, bounds } = this.context;
    const fault = overBudget ? noRoom(name) : oversized(name, bounds.serverMessage);
    // Otherwise the call that it answered would wait for ever.
    if (!this.receiver.discard(ends, fault)) this.receiver.failAll(fault);
  };

  private crashed(how: string, cause: Error | undefined): void {
    const { name, telemetry } = this.context;
    const advice = this.spoke
      ? MAY_HAVE_RUN
      : "Ask the gateway's operator to check its command, and what it printed in the log.";
    const fault = new Fault('server_unreachable', `The server "${name}" ${how}. ${advice}`, { cause });
    telemetry.log.warn({ server: name, childPid: this.group.leader.pid, err: cause }, `A server ${how}.`);
    this.end(this.spoke ? fault : new Mismatch(fault));
  }

  private end(reason: Fault): void {
    this.ended.cancel(reason);
    this.receiver.failAll(reason);
  }
}

function start(context: UpstreamContext, owner: string, servesAll: boolean): ProcessGroup {
  try {
    return new ProcessGroup(prepareLaunch(context, owner, servesAll));
  } catch (cause) {
    context.telemetry.log.error({ server: context.name, err: cause }, 'A server could not be started.');
    const message = `The server "${context.name}" could not be started. The gateway's log tells its operator why.`;
    throw new Fault('server_unreachable', message, { cause, unsent: true });
  }
}

/** Whether output begins with UTF-16's byte-order mark, or with a brace in UTF-16. */
function isUtf16(start: Buffer): boolean {
  return ['fffe', 'feff', '7b00', '007b'].includes(start.toString('hex', 0, 2));
}
