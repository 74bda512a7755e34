import { Fault } from '../../protocol/errors.ts';
import type { Keys } from '../../state/keys.ts';
import type { Table } from '../../state/tables/table.ts';
import type { Audit } from '../../telemetry/audit.ts';
import { covers, nameOf, namesOf, type Revocation, type RevocationRequest, type TokenHolder } from './revocation.ts';

/** Who is shut out. Every replica holds the whole list, so no call waits for the store. */
export class RevocationList {
  private byName: Map<string, Revocation[]> | undefined;
  /** Holders that nothing matched, since the list last changed. */
  private cleared = new WeakSet<TokenHolder>();
  private readonly cleanups: ((revocation: Revocation) => unknown)[] = [];

  constructor(
    private readonly table: Table<Revocation>,
    private readonly keys: Pick<Keys, 'digest'>,
    private readonly audit: Pick<Audit, 'event'>,
    /** Every issuer whose callers the gateway accepts. */
    private readonly issuers: readonly string[],
  ) {
    table.onChange(() => {
      this.byName = undefined;
      this.cleared = new WeakSet();
    });
  }

  /**
   * Resolves with its id. The same request gets the same id, so one that failed half-way can be sent again. A further
   * reason is added to the earlier ones.
   */
  async add(request: RevocationRequest, by: object = {}): Promise<string> {
    const { issuer, expiresAt, tokenId } = request;
    const until = expiresAt === undefined ? undefined : Date.parse(expiresAt);
    if (until !== undefined && until <= Date.now())
      throw new Fault('invalid_request', '"expiresAt" has already passed.');
    if (issuer !== undefined && !this.issuers.includes(issuer)) {
      const known = [...new Set(this.issuers)].join(', ');
      throw new Fault('invalid_request', `No caller has that "issuer". Leave it out, or use one of these: ${known}`);
    }
    const id = this.keys.digest('revocation', JSON.stringify([nameOf(request), issuer, expiresAt])).slice(0, 22);
    const earlier = this.table.get(id);
    const reasons = new Set([earlier?.reason, request.reason].flatMap((text) => text?.split('\n') ?? []));
    const reason = [...reasons].join('\n') || undefined;
    const revocation = { id, ...request, reason, createdAt: earlier?.createdAt ?? new Date().toISOString() };
    await this.table.put(id, revocation, { expiresAt: until });
    this.audit.event('revocation.added', { ...by, revocation });
    // The authorization server ends single grants with these, and has then cleaned up by itself.
    if (tokenId !== undefined && until !== undefined) return id;
    await Promise.all(this.cleanups.map((cleanup) => cleanup(revocation)));
    return id;
  }

  /** `false` when there is no such revocation. */
  async lift(id: string, by: object = {}): Promise<boolean> {
    await this.table.refresh();
    const revocation = this.table.get(id);
    if (!revocation) return false;
    await this.table.delete(id);
    this.audit.event('revocation.lifted', { ...by, revocation });
    return true;
  }

  /** Oldest first. */
  list(): Revocation[] {
    const all = Array.from(this.table.entries(), ([, revocation]) => revocation);
    return all.sort((a, b) => Date.parse(a.createdAt) - Date.parse(b.createdAt));
  }

  matches(holder: TokenHolder): boolean {
    this.byName ??= this.index();
    const { byName } = this;
    if (byName.size === 0 || this.cleared.has(holder)) return false;
    const candidates = namesOf(holder).flatMap((name) => byName.get(name) ?? []);
    if (candidates.some((revocation) => this.table.get(revocation.id) && covers(revocation, holder))) return true;
    this.cleared.add(holder);
    return false;
  }

  /** Runs on every replica, once `matches` knows of it. Returns a function that stops it. */
  onRevoked(listener: (revocation: Revocation) => void): () => void {
    return this.table.onChange((id) => {
      const revocation = this.table.get(id);
      if (revocation) listener(revocation);
    });
  }

  /** For deleting stored things: it runs on the one replica that took the request, which waits for it. */
  onAdded(cleanup: (revocation: Revocation) => unknown): void {
    this.cleanups.push(cleanup);
  }

  private index(): Map<string, Revocation[]> {
    const byName = new Map<string, Revocation[]>();
    for (const [, revocation] of this.table.entries()) {
      const name = nameOf(revocation);
      byName.set(name, [...(byName.get(name) ?? []), revocation]);
    }
    return byName;
  }
}
