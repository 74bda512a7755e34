import { hash, timingSafeEqual } from 'node:crypto';

/** The SHA-256 of `data`, or its first `bytes`, as base64url. */
export function digest(data: string | Buffer, bytes?: number): string {
  return hash('sha256', data, 'buffer').toString('base64url', 0, bytes);
}

/** Whether `secret` has this `digest`, in a time that does not tell how close it came. */
export function hasDigest(secret: string, expected: string): boolean {
  return timingSafeEqual(Buffer.from(digest(secret)), Buffer.from(expected));
}
