import { LRUCache } from 'lru-cache';
import { type Call, type Caller, capabilitiesOf, isFromLegacyHost } from '../protocol/call.ts';
import type { Message } from '../protocol/message.ts';
import { META } from '../protocol/methods.ts';
import { digest } from '../runtime/digest.ts';
import type { Server } from '../upstream/server.ts';

/** `_meta` that does not bear on the result. Any other key might, and might even tell the server who is asking. */
const INCIDENTAL = new Set<string>([...Object.values(META), 'progressToken', 'traceparent', 'tracestate']);
const ENTRY_OVERHEAD = 1024;
const MAX_KEY_LENGTH = 1024;

/** What sets a request apart from a bare one of the same method, capabilities aside. */
export function variantOf({ params, meta }: Message): string {
  let variant = '';
  for (const { key, text } of params?.members.filter((member) => member !== meta) ?? []) {
    variant += `${JSON.stringify(key)}:${text},`;
  }
  for (const member of meta?.members ?? []) {
    if (!INCIDENTAL.has(member.key)) variant += `_${JSON.stringify(member.key)}:${member.text},`;
  }
  return variant;
}

/** A server of both eras may offer a legacy host something else. */
export function declaredBy(call: Call): string {
  return `${isFromLegacyHost(call) ? 'legacy' : 'modern'} ${capabilitiesOf(call).text}`;
}

/** Snapshots and reads, as servers gave them, bounded in bytes. The least recently used go first, fresh or not. */
export class Cache {
  private readonly entries: LRUCache<string, { size: number }>;
  private readonly tokens = new WeakMap<Caller, string>();

  constructor(maxSize: number) {
    this.entries = new LRUCache({ maxSize, sizeCalculation: (value, key) => value.size + key.length + ENTRY_OVERHEAD });
  }

  /** The key for everyone who would send the server the same request as `call` does for `method`. */
  sharedKey(server: Server, call: Call, method: string): string {
    const capabilities = server.upstream.commonSession?.(call)?.key ?? declaredBy(call);
    const asked = call.request.method === method ? capabilities + variantOf(call.request) : capabilities;
    return `${server.id} ${method} ${asked.length > MAX_KEY_LENGTH ? digest(asked) : asked}`;
  }

  /** Caching, "Cache Scope Field": what is private is kept apart for each access token, and for each person who has none. */
  privateKey(sharedKey: string, { caller, session }: Call): string {
    const token = this.tokens.get(caller) ?? digest(`${caller.key} ${caller.token}`);
    this.tokens.set(caller, token);
    return `${token} ${session} ${sharedKey}`;
  }

  /** The method in a key decides the type of its value. */
  get<Value extends { size: number }>(key: string): Value | undefined {
    return this.entries.get(key) as Value | undefined;
  }

  set(key: string, value: { size: number }): void {
    this.entries.set(key, value);
  }
}
