import type { Call } from '../protocol/call.ts';
import type { Message } from '../protocol/message.ts';
import type { Server } from '../upstream/server.ts';
import type { Cache } from './cache.ts';
import type { Invalidation } from './changes/invalidation.ts';
import { type Freshness, freshnessOf, isFresh } from './freshness.ts';

export interface Read {
  /** Its id may be another request's. */
  readonly response: Message;
  readonly freshness: Freshness;
  readonly askedAt: number;
  readonly size: number;
}

/** Resources that were read, kept as long and as widely as their servers say. */
export class Reads {
  constructor(
    private readonly cache: Cache,
    private readonly invalidation: Invalidation,
  ) {}

  async read(server: Server, call: Call): Promise<Read> {
    const { cache } = this;
    const { method, isRetry } = call.request;
    const sharedKey = cache.sharedKey(server, call, method);
    const privateKey = cache.privateKey(sharedKey, call);
    const kept = (key: string, caller?: string) => {
      const read = isRetry ? undefined : cache.get<Read>(key);
      const changedAt = this.invalidation.changedAt(server.name, method, caller);
      return read && isFresh(read.freshness) && read.askedAt > changedAt ? read : undefined;
    };
    const hit = kept(privateKey, call.caller.key) ?? kept(sharedKey);
    if (hit) {
      call.record.cached = true;
      return hit;
    }

    const askedAt = performance.now();
    const response = await server.send(call);
    const freshness = freshnessOf(response.outcome === 'ok' ? response.result : undefined);
    const read = { response, freshness, askedAt, size: response.bytes.length };
    // A skill's file has to match the digest in its latest manifest, and a host has no way to get past this cache.
    const isSkillFile = call.request.name?.startsWith('skill:');
    if (!isRetry && !isSkillFile && isFresh(freshness)) cache.set(freshness.isPublic ? sharedKey : privateKey, read);
    return read;
  }
}
