import type { IncomingMessage } from 'node:http';
import { Fault, formatBytes } from '../../protocol/errors.ts';
import { JSON_TYPE, mediaType } from '../../protocol/http/headers.ts';
import { BodyBuffer } from '../../runtime/body-buffer.ts';
import type { ByteReservation } from '../../runtime/byte-budget.ts';
import type { Cancellation } from '../../runtime/cancellation.ts';

const OTHER_CHARSET = /;\s*charset\s*=\s*(?!"?utf-?8"?\s*(;|$))/i;

/** Reads a JSON body, and refuses it as soon as it is known to be over the limit or the budget. */
export function readBody(
  request: IncomingMessage,
  limit: number,
  reservation: ByteReservation,
  cancellation: Cancellation,
): Buffer | Promise<Buffer> {
  const { 'content-type': type, 'content-encoding': encoding, 'content-length': length } = request.headers;
  if (type !== JSON_TYPE && (mediaType(type) !== JSON_TYPE || OTHER_CHARSET.test(type as string))) {
    throw new Fault('unsupported_media', `Content-Type must be ${JSON_TYPE}, in UTF-8.`);
  }
  if (encoding !== undefined && encoding.toLowerCase() !== 'identity') {
    throw new Fault('unsupported_media', 'Compressed requests are not accepted. Send no Content-Encoding.');
  }
  if (Number(length) > limit || request.readableLength > limit) throw tooLarge(limit);
  if (request.complete) {
    reservation.charge(request.readableLength);
    return request.read() ?? Buffer.alloc(0);
  }

  return new Promise((resolve, reject) => {
    const body = new BodyBuffer(Number(length));
    const stop = (fault: unknown) => {
      request.off('data', take).off('end', finish);
      cancellation.off(stop);
      reject(fault);
    };
    const take = (chunk: Buffer) => {
      try {
        if (body.size + chunk.length > limit) throw tooLarge(limit);
        reservation.charge(chunk.length);
        body.add(chunk);
      } catch (fault) {
        stop(fault);
      }
    };
    const finish = () => {
      cancellation.off(stop);
      resolve(body.take());
    };
    request.on('data', take).on('end', finish);
    cancellation.on(stop);
  });
}

function tooLarge(limit: number): Fault {
  return new Fault('too_large', `The request body is over the limit of ${formatBytes(limit)} (bounds.requestBody).`);
}
