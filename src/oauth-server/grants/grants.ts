import { createHmac, timingSafeEqual } from 'node:crypto';
import type { TokenHolder } from '../../auth/revocations/revocation.ts';
import type { RevocationList } from '../../auth/revocations/revocation-list.ts';
import type { AuthConfig } from '../../config/schema/auth.ts';
import { callerKey } from '../../protocol/call.ts';
import { randomId } from '../../state/keys.ts';
import type { State } from '../../state/state.ts';
import type { Events } from '../events.ts';
import type { Identity } from '../login/identity.ts';
import { type Consent, type Grant, grantRecord } from './grant-record.ts';

const PREFIX = 'grant:';
const REFRESH_TOKEN = /^([\w-]{22})~(0|[1-9]\d{0,8})~[\w-]{43}$/;
const UNREDEEMED_MS = 5 * 60_000;
const MAX_PER_PERSON = 100;
const MAX_IN_GRACE = 16;

export class Grants {
  constructor(
    private readonly state: State,
    private readonly lifetimes: AuthConfig['lifetimes'],
    private readonly revocations: RevocationList,
    private readonly events: Events,
  ) {}

  /** Creating the same `id` again changes nothing, so a form that is sent twice makes one grant. */
  async create(consent: Consent, id = randomId()): Promise<{ id: string; isNew: boolean }> {
    const expiresAt = Date.now() + this.lifetimes.grant;
    const grant = { ...consent, id, secret: randomId(), expiresAt, generation: 0, spentAt: [] };
    const isNew = await this.state.vault.swap(PREFIX + id, undefined, JSON.stringify(grant), UNREDEEMED_MS);
    if (isNew) {
      await this.makeRoom(grant);
      this.events.record('grant.created', holderOf(grant), { ...describe(grant), scopes: grant.scopes });
    }
    return { id, isNew };
  }

  find(id: string): Promise<Grant | undefined> {
    return this.state.vault.read(PREFIX + id, grantRecord);
  }

  /** The grant that once issued this refresh token, and the token's number. */
  async findByToken(token: string): Promise<{ grant: Grant; generation: number } | undefined> {
    const [, id, number] = REFRESH_TOKEN.exec(token) ?? [];
    const grant = id === undefined ? undefined : await this.find(id);
    const generation = Number(number);
    if (!grant || !timingSafeEqual(Buffer.from(token), Buffer.from(refreshToken(grant, generation)))) return undefined;
    return { grant, generation };
  }

  /** Whether a generation is the current one, or a refresh token that was spent within the grace period. */
  accepts(grant: Grant, generation: number): boolean {
    if (generation === grant.generation) return true;
    const spentAt = grant.spentAt[grant.generation - 1 - generation];
    return generation > 0 && spentAt !== undefined && Date.now() - spentAt <= this.lifetimes.refreshGrace;
  }

  /**
   * Spends a generation, records the person and the client's name as they are now, and returns the updated grant. `undefined` when the grant
   * no longer accepts that generation.
   */
  async spend(
    id: string,
    generation: number,
    latest: Pick<Consent, 'person' | 'clientName'>,
  ): Promise<Grant | undefined> {
    const { vault } = this.state;
    const text = await vault.get(PREFIX + id);
    const grant = text === undefined ? undefined : grantRecord.parse(JSON.parse(text));
    if (!grant || !this.accepts(grant, generation)) return undefined;
    if (generation < grant.generation) return grant;
    const spentAt = [Date.now(), ...grant.spentAt].slice(0, MAX_IN_GRACE);
    const next = { ...grant, ...latest, generation: generation + 1, spentAt };
    const ttlMs = Math.max(1, grant.expiresAt - Date.now());
    return (await vault.swap(PREFIX + id, text, JSON.stringify(next), ttlMs))
      ? next
      : this.spend(id, generation, latest);
  }

  /** Deletes a grant, and revokes the access tokens that it issued. */
  async end(grant: Grant, reason: string): Promise<void> {
    const expiresAt = new Date(Date.now() + this.lifetimes.accessToken + UNREDEEMED_MS).toISOString();
    await this.revocations.add({ tokenId: grant.id, expiresAt });
    await this.delete(grant, reason);
  }

  /** A person's grants, newest first. */
  async of(person: Pick<Identity, 'issuer' | 'subject'>): Promise<Grant[]> {
    const ids = (await this.state.store.fields(indexOf(person))).keys();
    const grants = await Promise.all(Array.from(ids, (id) => this.find(id)));
    return grants.filter((grant) => grant !== undefined).sort((a, b) => b.expiresAt - a.expiresAt);
  }

  async deleteWhere(matches: (holder: TokenHolder) => boolean, reason: string): Promise<void> {
    for await (const key of this.state.vault.keys(PREFIX)) {
      const grant = await this.find(key.slice(PREFIX.length));
      if (grant && matches(holderOf(grant))) await this.delete(grant, reason);
    }
  }

  private async delete(grant: Grant, reason: string): Promise<void> {
    await this.state.vault.delete(PREFIX + grant.id);
    await this.state.store.putFields(indexOf(grant.person), { [grant.id]: undefined }, this.lifetimes.grant);
    this.events.record('grant.ended', holderOf(grant), { ...describe(grant), reason });
  }

  /** Keeps a person's newest grants. */
  private async makeRoom(grant: Grant): Promise<void> {
    const { store } = this.state;
    const newestFirst = [...(await store.fields(indexOf(grant.person)))].sort(([, a], [, b]) => Number(b) - Number(a));
    const changes: Record<string, string | undefined> = { [grant.id]: String(grant.expiresAt) };
    for (const [id] of newestFirst.slice(MAX_PER_PERSON - 1)) {
      const oldest = await this.find(id);
      if (oldest) await this.delete(oldest, `The person has ${MAX_PER_PERSON} newer grants.`);
      changes[id] = undefined;
    }
    await store.putFields(indexOf(grant.person), changes, this.lifetimes.grant);
  }
}

export function refreshToken({ id, secret }: Grant, generation: number): string {
  return `${id}~${generation}~${createHmac('sha256', secret).update(String(generation)).digest('base64url')}`;
}

export function holderOf({ person, client, id }: Grant): TokenHolder {
  return { ...person, client, claims: { ...person.claims, sid: id } };
}

function indexOf({ issuer, subject }: Pick<Identity, 'issuer' | 'subject'>): string {
  return `grants-of:${callerKey(issuer, subject)}`;
}

function describe({ id, resource }: Grant) {
  return { grant: id, resource };
}
