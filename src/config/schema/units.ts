import { z } from 'zod';
import { isLoopback } from '../../net/addresses.ts';
import { slugOf } from '../slug.ts';

const MILLISECONDS = { ms: 1, s: 1000, m: 60_000, h: 3_600_000, d: 86_400_000 };
const BYTES = { B: 1, KB: 1e3, KiB: 2 ** 10, MB: 1e6, MiB: 2 ** 20, GB: 1e9, GiB: 2 ** 30 };

function quantity(kind: string, units: Record<string, number>, example: string) {
  const pattern = new RegExp(`^(\\d+(?:\\.\\d+)?) ?(${Object.keys(units).join('|')})$`);
  const error = `must be a number and a unit (${Object.keys(units).join(', ')}), such as ${example}`;
  return z
    .string({ error })
    .regex(pattern, { error })
    .meta({ kind })
    .transform((text) => {
      const [, amount, unit] = pattern.exec(text) as RegExpExecArray;
      return Math.round(Number(amount) * (units[unit as string] as number));
    })
    .refine((amount) => amount > 0, { error: 'must be more than zero' });
}

/** Written as `30s`, read as milliseconds. */
export const duration = quantity('duration', MILLISECONDS, '30s');

/** Written as `16MiB`, read as bytes. */
export const size = quantity('size', BYTES, '16MiB');

export const count = z.int().positive();

/** Written as one value or a list, read as a list. */
export function oneOrMore<T extends z.ZodType>(item: T) {
  return z.union([item, z.array(item).min(1)]).transform((items) => [items].flat() as z.output<T>[]);
}

export const globs = oneOrMore(z.string().trim().min(1));

/** What is written for `Brave Search` must hold for the server that is served as `brave-search`. */
export const serverGlobs = globs.transform((patterns) =>
  patterns.map((glob) => (glob.includes('*') ? glob.toLowerCase().replace(/[^a-z\d*]+/g, '-') : slugOf(glob))),
);

/** The name of a rule, a guard or a limit. */
export const label = z.string().regex(/^[\w.-]{1,64}$/, { error: 'may hold up to 64 letters, digits and _ . -' });

export const httpUrl = z.url({ protocol: /^https?$/, error: 'must be an http:// or https:// URL' });

/** Whether what is sent to a URL can be read and altered on a network. */
export function travelsInClear(url: string | undefined): boolean {
  const parsed = URL.parse(url ?? '');
  return parsed?.protocol === 'http:' && !isLoopback(parsed.hostname);
}

/** RFC 6749 §3.3. */
export const scope = z.string().regex(/^[!#-[\]-~]+$/, { error: 'must be one scope, with no space, " or \\' });

/** The loader makes it absolute, starting from the config file's folder. The admin API refuses it. */
export const filePath = z.string().min(1).meta({ filePath: true });
