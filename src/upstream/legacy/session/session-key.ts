import { LRUCache } from 'lru-cache';
import { type Call, capabilitiesOf, NOBODY } from '../../../protocol/call.ts';
import type { PoolKey } from '../../connection/pool.ts';
import type { UpstreamContext } from '../../upstream.ts';
import { clientCapabilitiesOf } from '../client-capabilities.ts';

const COMMON_IDLE_MS = 30_000;

export interface SessionKey extends PoolKey {
  /** The capabilities that the session declares, as JSON. */
  readonly clientCapabilities: string;
  /** More than one caller uses it, so a message that names no call is passed to no one. */
  readonly shared: boolean;
  /** The host's session that it belongs to, if it belongs to one. */
  readonly hostSession?: string | undefined;
}

export function commonKeyOf(clientCapabilities: string): string {
  return `common ${clientCapabilities}`;
}

/** Decides which session a call belongs in. */
export class SessionKeys {
  /** The server cannot tell callers apart by their credential. */
  readonly anonymous: boolean;
  /** The one session of an entry with `shared: true`. */
  readonly forAll: SessionKey | undefined;
  private readonly idleMs: number;
  private readonly roots: boolean;
  private readonly capabilityCache = new LRUCache<string, string>({
    maxSize: 65_536,
    sizeCalculation: (_, key) => key.length,
  });

  constructor(
    { entry, bounds, identifiesCallers }: UpstreamContext,
    private readonly isStdio: boolean,
  ) {
    this.idleMs = bounds.idleSession;
    this.roots = !isStdio || entry.roots;
    this.anonymous = !identifiesCallers;
    const forAll = { key: 'all', owner: NOBODY.key, idleMs: this.idleMs, clientCapabilities: '{}', shared: true };
    this.forAll = entry.shared && this.anonymous ? forAll : undefined;
  }

  /** A process costs too much to start for each session of a host, unless it is given that host's roots. */
  own(call: Call): SessionKey {
    if (this.forAll) return this.forAll;
    const clientCapabilities = this.capabilitiesFor(call);
    const bySession =
      call.session !== undefined && (!this.isStdio || (this.roots && clientCapabilities.includes('"roots"')));
    return this.keyFor(call, clientCapabilities, bySession ? call.session : undefined);
  }

  ofHostSession(call: Call): SessionKey {
    return this.keyFor(call, this.capabilitiesFor(call), call.session);
  }

  /** A session that belongs to no one. Each replica has its own. */
  common(call: Call): SessionKey {
    const clientCapabilities = this.capabilitiesFor(call, false);
    const idleMs = Math.min(COMMON_IDLE_MS, this.idleMs);
    return { key: commonKeyOf(clientCapabilities), owner: NOBODY.key, idleMs, clientCapabilities, shared: true };
  }

  /** The key includes the connected account, so that a caller's next account gets a new session. */
  private keyFor(
    { caller, connection = '' }: Call,
    clientCapabilities: string,
    hostSession: string | undefined,
  ): SessionKey {
    const key = `${hostSession === undefined ? clientCapabilities : `session ${hostSession}`} ${caller.key} ${connection}`;
    return { key, owner: caller.key, idleMs: this.idleMs, clientCapabilities, shared: false, hostSession, connection };
  }

  /** Only a host with a session can say that its roots changed. */
  private capabilitiesFor(call: Call, rootChanges = call.session !== undefined): string {
    const declared = capabilitiesOf(call);
    if (declared.members.length === 0) return '{}';
    const key = `${rootChanges} ${declared.text}`;
    const known = this.capabilityCache.get(key);
    if (known) return known;
    const clientCapabilities = clientCapabilitiesOf(declared, { roots: this.roots, rootChanges });
    this.capabilityCache.set(key, clientCapabilities);
    return clientCapabilities;
  }
}
