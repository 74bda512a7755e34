/** Text, bytes, or a stretch of a larger buffer. */
export type Part = string | Buffer | { readonly source: Buffer; readonly start: number; readonly end: number };

/** Copying less than this costs less than keeping it apart. */
const LARGE_PART = 8 * 1024;

export function sizeOf(part: Part): number {
  if (typeof part === 'string') return Buffer.byteLength(part);
  return 'source' in part ? part.end - part.start : part.length;
}

/** The parts as a few buffers: the large ones as they are, and those between them joined. */
export function toPieces(parts: readonly Part[]): Buffer[] {
  const pieces: Buffer[] = [];
  let first = 0;
  let size = 0;
  for (let i = 0; i < parts.length; i++) {
    const part = parts[i] as Part;
    const own = sizeOf(part);
    if (own < LARGE_PART || typeof part === 'string') size += own;
    else {
      if (size > 0) pieces.push(copy(parts, first, i, size));
      pieces.push('source' in part ? part.source.subarray(part.start, part.end) : part);
      [first, size] = [i + 1, 0];
    }
  }
  if (size > 0) pieces.push(copy(parts, first, parts.length, size));
  return pieces;
}

/** One piece is not copied. */
export function join(pieces: readonly Buffer[]): Buffer {
  return pieces.length === 1 ? (pieces[0] as Buffer) : Buffer.concat(pieces);
}

/** A copy for keeping. A small buffer is a slice of a pool of 8 KiB, all of which would stay with it. */
export function unpooled(bytes: Buffer): Buffer {
  return Buffer.from(Uint8Array.from(bytes).buffer);
}

function copy(parts: readonly Part[], first: number, end: number, size: number): Buffer {
  const bytes = Buffer.allocUnsafe(size);
  for (let i = first, at = 0; i < end; i++) {
    const part = parts[i] as Part;
    if (typeof part === 'string') at += bytes.write(part, at);
    else at += 'source' in part ? part.source.copy(bytes, at, part.start, part.end) : part.copy(bytes, at);
  }
  return bytes;
}
