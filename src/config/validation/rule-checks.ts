import type { Config } from '../schema/config.ts';
import type { RuleEntry } from '../schema/policy.ts';
import type { Problem } from '../tree.ts';
import { suggest } from './spelling.ts';

const READS_LABEL = /["']([\w.-]+)["']\s+in\s+marks\b/g;

/** Rules that cannot take effect where they stand. They are notes, since a rule is often set aside for a while. */
export function* idleRules({ rules }: Pick<Config, 'rules'>): Generator<Problem> {
  const labels = rules.flatMap(({ label }) => label ?? []);
  const last = rules.findIndex(decidesEverything);
  for (const [index, { when }] of rules.entries()) {
    if (last >= 0 && index > last) {
      yield {
        path: ['rules', index],
        message: `is never reached, since rules[${last}] decides every call. Move it up.`,
      };
    }
    for (const [, label = ''] of when?.text.matchAll(READS_LABEL) ?? []) {
      if (labels.includes(label)) continue;
      yield {
        path: ['rules', index, 'when'],
        message: `reads the mark "${label}", which no rule sets. ${suggest(label, labels)}`,
      };
    }
  }
}

function decidesEverything({
  action,
  dryRun,
  when,
  server = ['*'],
  tool,
  prompt,
  resource,
  method,
}: RuleEntry): boolean {
  const isNarrowed = when || tool || prompt || resource || method || !server.includes('*');
  return (action === 'allow' || action === 'deny') && !dryRun && !isNarrowed;
}
