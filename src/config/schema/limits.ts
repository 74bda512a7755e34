import { z } from 'zod';
import { count, duration, globs, label, serverGlobs } from './units.ts';

const limit = z
  .strictObject({
    name: label
      .optional()
      .describe('Names the limit in headers, audit records and metrics. Default: `limits[<position>]`.'),
    per: z.enum(['user', 'client', 'global']).default('user').describe('Who shares the count.'),
    server: serverGlobs.optional().describe('Counts only calls to servers that match a glob.'),
    tool: globs.optional().describe("Counts only calls of tools that match a glob, in the server's own names."),
    max: count.optional().describe('The most calls in one window.'),
    window: duration
      .refine((ms) => ms >= 1000 && ms <= 86_400_000, { error: 'must be from 1s to 1d' })
      .optional()
      .describe('The length of a window, from `1s` to `1d`.'),
    concurrent: count.optional().describe('The most calls in flight at once.'),
  })
  .refine(({ max, window }) => (max === undefined) === (window === undefined), {
    error: 'needs "max" and "window" together',
  })
  .refine(({ max, window, concurrent }) => (max ?? window ?? concurrent) !== undefined, {
    error: 'needs "max" and "window", or "concurrent"',
  });

export const limits = z
  .array(limit)
  .prefault([{ per: 'user', max: 6000, window: '1m' }])
  .describe('Limits on calls, shared by all replicas. A call must pass every one that matches it.');

export type LimitEntry = z.output<typeof limit>;
