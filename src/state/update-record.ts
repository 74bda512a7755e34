import { unavailable } from '../protocol/errors.ts';
import type { Store } from './store/store.ts';

const MAX_ATTEMPTS = 64;

/**
 * Changes a JSON record, in the store or the vault, that other replicas may be changing too. `change` may run more
 * than once, and edits the value in place. What its last run returned is the result.
 */
export async function updateRecord<T, R>(
  records: Pick<Store, 'get' | 'swap'>,
  { key, empty, ttlMs }: { key: string; empty: T; ttlMs?: number },
  change: (value: T) => R,
): Promise<R> {
  for (let attempt = 0; attempt < MAX_ATTEMPTS; attempt++) {
    const stored = await records.get(key);
    const before = stored ?? JSON.stringify(empty);
    const value: T = JSON.parse(before);
    const result = change(value);
    const after = JSON.stringify(value);
    if (after === before || (await records.swap(key, stored, after, ttlMs))) return result;
  }
  throw unavailable('Too many changes are being made at once. Try again shortly.');
}
