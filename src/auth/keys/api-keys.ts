import { randomBytes } from 'node:crypto';
import type { Caller } from '../../protocol/call.ts';
import { digest, hasDigest } from '../../runtime/digest.ts';
import { SingleFlight } from '../../runtime/single-flight.ts';
import type { Store } from '../../state/store/store.ts';
import type { Table } from '../../state/tables/table.ts';
import type { Telemetry } from '../../telemetry/telemetry.ts';
import type { TokenAcceptance } from '../tokens/verdict.ts';
import { type ApiKey, acceptanceOf, KEY_PREFIX, type KeyRequest, type StoredKey } from './api-key.ts';

const LAST_USE = 'api-key-last-use';
/** A key's cached acceptance ends this often. Its use is recorded then, so the calls in between do no extra work. */
const RECORD_USE_MS = 60_000;

/** Bearer keys that admins issue. Every replica holds all their hashes, so no call waits for the store. */
export class ApiKeys {
  /** By id. The authenticator caches these same objects, so setting `until` ends a cached acceptance. */
  private readonly accepted = new Map<string, TokenAcceptance & { until: number }>();
  private readonly listeners: ((caller: Caller) => void)[] = [];
  private readonly refreshes = new SingleFlight<void>();

  constructor(
    private readonly table: Table<StoredKey>,
    private readonly store: Store,
    private readonly publicUrl: string,
    private readonly telemetry: Pick<Telemetry, 'log' | 'audit'>,
  ) {
    table.onChange((id) => {
      const acceptance = this.accepted.get(id);
      if (!acceptance || table.get(id)) return;
      acceptance.until = 0;
      this.accepted.delete(id);
      for (const listener of this.listeners) listener(acceptance.caller);
    });
  }

  /** The key itself is returned only here. `by` is added to the audit record. */
  async create({ ttlMs, ...request }: KeyRequest, by: object): Promise<ApiKey & { key: string }> {
    const key = KEY_PREFIX + randomBytes(32).toString('hex');
    const now = Date.now();
    const times = { createdAt: new Date(now).toISOString(), expiresAt: new Date(now + ttlMs).toISOString() };
    const created = { id: idOf(key), ...request, ...times };
    await this.table.put(created.id, { ...created, hash: digest(key) }, { expiresAt: now + ttlMs });
    this.telemetry.audit.event('key.created', { ...by, key: created });
    return { ...created, key };
  }

  /** `false` when there is no such key. */
  async revoke(id: string, by: object): Promise<boolean> {
    await this.table.refresh();
    const key = this.table.get(id);
    if (!key) return false;
    await this.table.delete(id);
    this.telemetry.audit.event('key.revoked', { ...by, key: { id, name: key.name } });
    return true;
  }

  /** The keys in force, oldest first. It also deletes the last use of those that have ended. */
  async list(): Promise<(ApiKey & { lastUsedAt: string | undefined })[]> {
    const lastUse = await this.store.fields(LAST_USE);
    await this.table.refresh();
    const ended = [...lastUse.keys()].filter((id) => !this.table.get(id));
    if (ended.length > 0) await this.store.putFields(LAST_USE, Object.fromEntries(ended.map((id) => [id, undefined])));
    return [...this.table.entries()]
      .map(([id, { hash, ...key }]) => ({ ...key, lastUsedAt: lastUse.get(id) }))
      .sort((a, b) => a.createdAt.localeCompare(b.createdAt));
  }

  /** Checks a key against this replica's copy, and records its use in the background. */
  accept(token: string): TokenAcceptance | undefined {
    const key = this.table.get(idOf(token));
    if (!key || !hasDigest(token, key.hash)) return undefined;
    const acceptance = this.accepted.get(key.id) ?? acceptanceOf(key, token, this.publicUrl);
    this.accepted.set(key.id, acceptance);
    this.store
      .putFields(LAST_USE, { [key.id]: new Date().toISOString() })
      .catch((err) => this.telemetry.log.debug({ err }, "A key's use could not be recorded."));
    return Object.assign(acceptance, { until: Math.min(acceptance.caller.expiresAt, Date.now() + RECORD_USE_MS) });
  }

  /** For a key that is not in this replica's copy: another replica may have made it a moment ago. */
  async acceptAfterRefresh(token: string): Promise<TokenAcceptance | undefined> {
    await this.refreshes.run('', () => this.table.refresh());
    return this.accept(token);
  }

  /** Whether a caller whose token is no longer at hand stood for a key that has since been revoked or has expired. */
  hasEnded({ issuer, subject, client, claims }: Caller): boolean {
    const isKey = issuer === this.publicUrl && subject === client && subject.startsWith('key:');
    return isKey && !this.table.get(String(claims.jti));
  }

  /** Runs when a key that was used on this replica is revoked or expires, with the caller that it stood for. */
  onEnded(listener: (caller: Caller) => void): void {
    this.listeners.push(listener);
  }
}

function idOf(key: string): string {
  return Buffer.from(digest(key, 8), 'base64url').toString('hex');
}
