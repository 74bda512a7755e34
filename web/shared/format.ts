/** Stands for a value that there is not. */
export const NONE = '–';

const short = new Intl.NumberFormat('en', {
  maximumSignificantDigits: 3,
  maximumFractionDigits: 2,
  roundingPriority: 'lessPrecision',
});

export const number = (value: number) => (value > 0 && value < 0.01 ? '<0.01' : short.format(value));

export const whole = (value: number) => value.toLocaleString('en');

export const count = (amount: number, noun: string) => `${whole(amount)} ${noun}${amount === 1 ? '' : 's'}`;

export const percent = (share = Number.NaN) => (Number.isFinite(share) ? `${number(100 * share)}%` : NONE);

export function duration(ms?: number): string {
  if (ms === undefined) return NONE;
  return ms < 1000 ? `${number(ms)} ms` : `${number(ms / 1000)} s`;
}

export const time = (at: string | number, timeStyle: 'short' | 'medium' = 'medium') =>
  new Date(at).toLocaleTimeString(undefined, { timeStyle });

export const date = (at: string | number, timeStyle: 'short' | 'medium' = 'short') =>
  new Date(at).toLocaleString(undefined, { dateStyle: 'medium', timeStyle });

export const json = (value: unknown) => JSON.stringify(value, null, 2);

/** Whether every word of a search is in one of the texts, whatever the case. */
export function matches(search: string, ...texts: (string | undefined)[]): boolean {
  const all = texts.join(' ').toLowerCase();
  return search
    .toLowerCase()
    .split(/\s+/)
    .every((word) => all.includes(word));
}
