import { Fault } from '../../protocol/errors.ts';
import type { LocalQuota, Meter } from './local-quota.ts';

// The fields are those of draft-ietf-httpapi-ratelimit-headers.

export function policyField({ name, max, windowMs }: Omit<Meter, 'policy'>): string {
  return `"${name}";q=${max};${windowMs === undefined ? 'qu="concurrent-requests"' : `w=${Math.ceil(windowMs / 1000)}`}`;
}

/** Describes the window that has least left. */
export function pushHeaders(headers: string[], quotas: readonly LocalQuota[], now: number): void {
  let tightest: LocalQuota | undefined;
  for (const quota of quotas) {
    if (quota.meter.windowMs !== undefined && (!tightest || remaining(quota) < remaining(tightest))) tightest = quota;
  }
  if (!tightest) return;
  const { name, policy } = tightest.meter;
  const field = `"${name}";r=${remaining(tightest)};t=${secondsLeft(tightest, now)}`;
  headers.push('ratelimit', field, 'ratelimit-policy', policy);
}

export function refusal(quota: LocalQuota, now: number): Fault {
  const { name, max, windowMs, policy } = quota.meter;
  const seconds = windowMs === undefined ? 1 : secondsLeft(quota, now);
  const calls = max === 1 ? '1 call' : `${max} calls`;
  const message =
    windowMs === undefined
      ? `The limit "${name}" allows ${calls} at once. Try again when one has finished.`
      : `The limit "${name}" allows ${calls} in ${windowMs / 1000} s. Try again in ${seconds} s.`;
  return new Fault('rate_limited', message, {
    data: { limit: name, retryAfterSeconds: seconds },
    headers: { 'retry-after': String(seconds), ratelimit: `"${name}";r=0;t=${seconds}`, 'ratelimit-policy': policy },
  });
}

function remaining(quota: LocalQuota): number {
  return quota.left + quota.spare;
}

function secondsLeft(quota: LocalQuota, now: number): number {
  return Math.max(1, Math.ceil((quota.endsAt - now) / 1000));
}
