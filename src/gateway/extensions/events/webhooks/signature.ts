import { createHmac, timingSafeEqual } from 'node:crypto';

const PREFIX = 'whsec_';
const MAX_SKEW_SECONDS = 300;

/** A webhook request, as Standard Webhooks signs it. */
export interface Signed {
  readonly id: string;
  /** In seconds since the epoch, as the header spells it. */
  readonly timestamp: string;
  readonly body: Buffer;
}

export function isSecret(text: string): boolean {
  const key = keyOf(text);
  return secretOf(key) === text && key.length >= 24 && key.length <= 64;
}

export function secretOf(key: Buffer): string {
  return PREFIX + key.toString('base64');
}

/** One entry of the `webhook-signature` header. */
export function sign({ id, timestamp, body }: Signed, secret: string): string {
  return `v1,${createHmac('sha256', keyOf(secret)).update(`${id}.${timestamp}.`).update(body).digest('base64')}`;
}

/** Whether the request is recent, and `header` has its signature by one of the secrets. */
export function verify(request: Signed, header: string, secrets: readonly string[]): boolean {
  if (!(Math.abs(Date.now() / 1000 - Number(request.timestamp)) <= MAX_SKEW_SECONDS)) return false;
  const given = header.split(' ').map((signature) => Buffer.from(signature));
  return secrets
    .map((secret) => Buffer.from(sign(request, secret)))
    .some((expected) => given.some((each) => each.length === expected.length && timingSafeEqual(each, expected)));
}

function keyOf(secret: string): Buffer {
  return Buffer.from(secret.slice(PREFIX.length), 'base64');
}
