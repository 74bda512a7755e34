import { setTimeout as sleep } from 'node:timers/promises';
import type { JSONWebKeySet, JWTVerifyGetKey } from 'jose';
import { JWKSNoMatchingKey } from 'jose/errors';
import { createLocalJWKSet } from 'jose/jwks/local';
import type { Outbound } from '../../net/outbound.ts';
import { unavailable } from '../../protocol/errors.ts';
import type { State } from '../../state/state.ts';
import type { Log } from '../../telemetry/log.ts';
import { fetchKeys, type KeySource } from './issuer-endpoints.ts';

export interface KeySetParts {
  outbound: Outbound;
  state: Pick<State, 'store' | 'keys'>;
  log: Log;
  /** Runs when the issuer has withdrawn a key, so that what it signed can be forgotten. */
  onWithdrawn?: () => void;
}

const REFRESH_MS = 5 * 60_000;
/** However many unknown keys are presented, the issuer is asked no more often than this. */
const SPACING_MS = 1000;
const MAX_WAITING = 1024;
const SAVED_FOR_MS = 30 * 86_400_000;
const PURPOSE = 'issuer-keys';

/**
 * An issuer's signing keys. jose's remote set drops them when they grow old; this one keeps them for as long as the
 * issuer is down, and saves them for replicas that start meanwhile.
 */
export class KeySet {
  /** Whether the last attempt to fetch the keys succeeded. */
  reachable = true;
  private known: JSONWebKeySet = { keys: [] };
  private select = createLocalJWKSet(this.known);
  private fetching: Promise<void> | undefined;
  private queued: Promise<void> | undefined;
  private waiting = 0;
  private askedAt = Number.NEGATIVE_INFINITY;
  private readonly restored: Promise<void>;
  private readonly timer = setInterval(() => this.refresh(), REFRESH_MS).unref();

  constructor(
    private readonly source: KeySource,
    private readonly parts: KeySetParts,
  ) {
    this.restored = this.restore();
    this.fetching = this.fetch();
  }

  /** Throws `unavailable` when it cannot tell whether the issuer has the key. */
  readonly getKey: JWTVerifyGetKey = async (header, token) => {
    const find = () =>
      this.select(header, token).catch((error) => {
        if (error instanceof JWKSNoMatchingKey) return undefined;
        throw error;
      });
    await this.restored;
    const key = (await find()) ?? (await this.refetchAndFind(find));
    if (key) return key;
    if (this.reachable) throw new JWKSNoMatchingKey();
    throw unavailable("The keys of this token's issuer cannot be fetched just now. Try again shortly.", undefined, 5);
  };

  close(): void {
    clearInterval(this.timer);
  }

  /** Refetches the keys for an unknown one, since a fetch that began earlier may predate it. It fails fast in an outage. */
  private async refetchAndFind<K>(find: () => Promise<K | undefined>): Promise<K | undefined> {
    if (this.waiting >= MAX_WAITING) throw unavailable("Too many tokens await their issuer's keys. Try again shortly.");
    this.waiting++;
    try {
      const key = await this.fetching?.then(find);
      const justFailed = !this.reachable && performance.now() - this.askedAt < SPACING_MS;
      return key || justFailed ? key : await this.refresh().then(find);
    } finally {
      this.waiting--;
    }
  }

  /** Resolves when a fetch that has not begun yet is over. All who ask meanwhile share it. */
  private refresh(): Promise<void> {
    this.queued ??= (async () => {
      await this.fetching;
      await sleep(Math.max(0, this.askedAt + SPACING_MS - performance.now()));
      this.queued = undefined;
      this.fetching = this.fetch();
      await this.fetching;
    })();
    return this.queued;
  }

  private async fetch(): Promise<void> {
    const { outbound, log } = this.parts;
    try {
      const [keys] = await Promise.all([fetchKeys(this.source, outbound), this.restored]);
      this.adopt(keys);
      this.reachable = true;
      void this.save();
    } catch (err) {
      if (this.reachable) log.warn({ err, issuer: this.source.issuer }, "An issuer's keys cannot be fetched.");
      this.reachable = false;
    }
    this.askedAt = performance.now();
    this.fetching = undefined;
  }

  private adopt(next: JSONWebKeySet): void {
    const kept = new Set(next.keys.map((key) => JSON.stringify(key)));
    const withdrawn = this.known.keys.some((key) => !kept.has(JSON.stringify(key)));
    this.select = createLocalJWKSet(next);
    this.known = next;
    if (withdrawn) this.parts.onWithdrawn?.();
  }

  /** The saved copy is sealed, so that writing to the store cannot plant a key. If the store is unavailable, it is skipped. */
  private async restore(): Promise<void> {
    const { store, keys } = this.parts.state;
    const sealed = await store.get(this.savedAs).catch(() => undefined);
    const saved = sealed && keys.open(PURPOSE, this.savedAs, sealed);
    if (saved) this.adopt(JSON.parse(saved.toString()));
  }

  private async save(): Promise<void> {
    const { store, keys } = this.parts.state;
    const sealed = keys.seal(PURPOSE, this.savedAs, JSON.stringify(this.known), SAVED_FOR_MS);
    await store.put(this.savedAs, sealed, SAVED_FOR_MS).catch(() => undefined);
  }

  private get savedAs(): string {
    const { issuer, jwksUri = '' } = this.source;
    return `${PURPOSE}:${this.parts.state.keys.digest(PURPOSE, `${issuer} ${jwksUri}`)}`;
  }
}
