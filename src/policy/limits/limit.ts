import type { LimitEntry } from '../../config/schema/limits.ts';
import type { Caller, Target } from '../../protocol/call.ts';
import { isStream } from '../../protocol/methods.ts';
import { type Keys, randomId } from '../../state/keys.ts';
import { QUOTA_PREFIX } from '../../state/store/quota.ts';
import { glob, type Matcher } from '../glob.ts';
import { ConcurrencyQuota } from './concurrency-quota.ts';
import { policyField } from './headers.ts';
import type { LocalQuota, Meter } from './local-quota.ts';
import { WindowQuota } from './window-quota.ts';

/** One count of a configured limit: the calls that it covers, and this replica's quota for each caller or client that it counts. */
export class Limit {
  readonly quotas = new Map<string, LocalQuota>();
  private readonly server: Matcher | undefined;
  private readonly tool: Matcher | undefined;
  private readonly holder = randomId();

  constructor(
    private readonly entry: LimitEntry,
    readonly meter: Meter,
    private readonly keyOf: (who: string) => string,
  ) {
    this.server = entry.server === undefined ? undefined : glob(entry.server);
    this.tool = entry.tool === undefined ? undefined : glob(entry.tool);
  }

  covers(target: Target): boolean {
    if (this.server && !this.server(target.server)) return false;
    if (this.tool) return target.method === 'tools/call' && target.kind === 'tool' && this.tool(target.name);
    // A subscription would hold its slot for hours, and streams have a bound of their own.
    return this.meter.windowMs !== undefined || !isStream(target.method);
  }

  quotaOf(caller: Caller): LocalQuota {
    const who = whoOf(this.entry.per, caller);
    let quota = this.quotas.get(who);
    if (!quota) {
      const { meter } = this;
      const key = this.keyOf(who);
      quota = meter.windowMs
        ? new WindowQuota(meter, key, meter.windowMs)
        : new ConcurrencyQuota(meter, key, this.holder);
      this.quotas.set(who, quota);
    }
    return quota;
  }
}

/** A count's key depends on what it counts, so that reordering limits or changing a `max` resets nothing. */
export function compileLimits(entries: readonly LimitEntry[], keys: Keys): Limit[] {
  const identities: string[] = [];
  return entries.flatMap((entry, position) => {
    const name = entry.name ?? `limits[${position}]`;
    const counts = [
      { name, max: entry.max, windowMs: entry.window },
      { name, max: entry.concurrent, windowMs: undefined },
    ];
    return counts.flatMap(({ max, ...count }) => {
      if (max === undefined) return [];
      const identity = JSON.stringify([entry.per, entry.server, entry.tool, count.windowMs]);
      const twins = identities.filter((other) => other === identity).length;
      identities.push(identity);
      const keyOf = (who: string) => QUOTA_PREFIX + keys.digest(identity + twins, who).slice(0, 22);
      return new Limit(entry, { ...count, max, policy: policyField({ ...count, max }) }, keyOf);
    });
  });
}

/** Client ids are unique only within an issuer. A token that names no client counts by itself. */
function whoOf(per: LimitEntry['per'], caller: Caller): string {
  if (per === 'global') return '';
  return per === 'user' || caller.client === undefined ? caller.key : `${caller.issuer} client ${caller.client}`;
}
