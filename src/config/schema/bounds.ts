import { z } from 'zod';
import { MAX_DEPTH } from '../../json/scanner.ts';
import { count, duration, size } from './units.ts';

export const bounds = z.strictObject({
  requestBody: size.prefault('16MiB').describe('The largest request body.'),
  requestHeaders: size.prefault('32KiB').describe('The most that the headers of a request may take.'),
  serverMessage: size.prefault('64MiB').describe('The largest message from a server, after decompression.'),
  nesting: count
    .max(MAX_DEPTH / 2)
    .default(256)
    .describe('How deep JSON may nest.'),
  bufferedBytes: size.prefault('512MiB').describe('The bytes that a replica holds for calls in flight.'),
  callerShare: z
    .number()
    .positive()
    .max(1)
    .default(0.25)
    .describe('The part of `bufferedBytes` and of `processes` open to one caller.'),
  cacheBytes: size.prefault('64MiB').describe('The size of the cache of lists and reads.'),
  connect: duration.prefault('5s').describe('How long connecting to a server may take.'),
  silence: duration.prefault('10m').describe('How long a server may stay silent on a call.'),
  callDuration: duration.prefault('2h').describe('How long a call may last, however much progress it reports.'),
  mergedList: duration.prefault('5s').describe("How long one server's part of a merged list may take."),
  heartbeat: duration.prefault('15s').describe('The time between heartbeats on a quiet call or stream.'),
  slowSender: duration.prefault('60s').describe('How long a host may take to send a request.'),
  slowReader: duration.prefault('60s').describe('How long a host may leave a response unread.'),
  eventLoopDelay: duration.prefault('250ms').describe('The event-loop delay past which a replica sheds new calls.'),
  storeCommand: duration.prefault('1s').describe('How long a Redis command may take.'),
  drain: duration.prefault('25s').describe('How long calls in flight get to finish after SIGTERM.'),
  drainDelay: duration.optional().describe('How long a draining replica still takes calls, while balancers notice.'),
  parkedCall: duration.prefault('10m').describe('How long a call waits for the answer to a mid-call request.'),
  hostSession: duration.prefault('30d').describe("How long a legacy host's session lasts."),
  idleSession: duration.prefault('30m').describe('How long an unused session or process of a server is kept.'),
  processes: count.default(32).describe('Processes of one stdio server, per replica.'),
  streams: count.optional().describe("All hosts' open streams, per replica. Default: as many as fit in half the heap."),
  streamsPerCaller: count.default(256).describe("One caller's open streams, per replica."),
  parkedPerCaller: count.default(32).describe("One caller's parked calls, per server and replica."),
  sessionsPerCaller: count.default(32).describe("One caller's sessions with one server. The longest idle is closed."),
});

export type Bounds = z.output<typeof bounds>;
