import {
  EXTRA_DIVISOR,
  type QuotaClaim,
  type Reservation,
  type Settlement,
  type SlotsClaim,
  type WindowClaim,
} from '../quota.ts';
import type { Records } from './records.ts';

interface Tally {
  readonly claim: QuotaClaim;
  used: number;
  save(used: number): { id: number; ttlMs: number };
}

/** `Store.reserve`, inside a transaction. Redis runs the same steps as a script. */
export function reserve(records: Records, { claims, calls }: Reservation): Settlement {
  const now = Date.now();
  const tallies = claims.map((claim) =>
    claim.kind === 'window' ? windowTally(records, claim, now) : slotsTally(records, claim, now),
  );
  const at = (position: number) => tallies[position] as Tally;

  const refusals = calls.map((positions) => {
    const refusal = positions.find((position) => at(position).used >= at(position).claim.max);
    if (refusal === undefined) for (const position of positions) at(position).used++;
    return refusal ?? -1;
  });
  const grants = tallies.map(({ claim, used, save }) => {
    const left = Math.max(0, claim.max - used);
    const extra = Math.min(claim.extra, Math.floor(left / EXTRA_DIVISOR));
    return { extra, left: left - extra, ...save(used + extra) };
  });
  return { grants, refusals };
}

function windowTally(records: Records, claim: WindowClaim, now: number): Tally {
  const { key, resume } = claim;
  const record = records.get(key);
  const stored: { id: number; used: number } | undefined = record && JSON.parse(record.value as string);
  const { id, used } = stored ?? (resume ? { id: claim.id, used: resume.used } : { id: now, used: 0 });
  const expiresAt = record?.expiresAt ?? now + (resume ?? claim).ttlMs;
  return {
    claim,
    used: id === claim.id ? Math.max(0, used - claim.returned) : used,
    save(used) {
      if (!record && used === 0) return { id: 0, ttlMs: 0 };
      records.set({ key, value: JSON.stringify({ id, used }), expiresAt });
      return { id, ttlMs: expiresAt - now };
    },
  };
}

function slotsTally(records: Records, claim: SlotsClaim, now: number): Tally {
  const { key, ttlMs } = claim;
  const stored: Array<{ holder: string; held: number; until: number }> = JSON.parse(
    (records.get(key)?.value as string | undefined) ?? '[]',
  );
  const others = stored.filter(({ holder, until }) => holder !== claim.holder && until > now);
  const theirs = others.reduce((sum, { held }) => sum + held, 0);
  return {
    claim,
    used: theirs + claim.held,
    save(used) {
      const holders = [...others, { holder: claim.holder, held: used - theirs, until: now + ttlMs }];
      const expiresAt = Math.max(...holders.map(({ until }) => until));
      if (used === 0) records.remove(key);
      else records.set({ key, value: JSON.stringify(holders), expiresAt });
      return { id: 0, ttlMs };
    },
  };
}
