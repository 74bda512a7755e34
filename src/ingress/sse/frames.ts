import type { IncomingHttpHeaders } from 'node:http';

/** What the replica that holds a stream needs to know of a POST that another received. */
export interface PostHead {
  readonly requestId: string;
  readonly address: string;
  readonly headers: IncomingHttpHeaders;
}

export function writePost(head: PostHead, body: Buffer): Buffer {
  return Buffer.concat([Buffer.from(`${JSON.stringify(head)}\n`), body]);
}

export function readPost(frame: Buffer): [PostHead, Buffer] {
  const end = frame.indexOf('\n');
  return [JSON.parse(frame.toString('utf8', 0, end)), frame.subarray(end + 1)];
}
