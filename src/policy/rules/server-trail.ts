import type { Caller } from '../../protocol/call.ts';
import { type Candidate, decides, type Rule } from './candidates.ts';
import type { Explanation } from './explanation.ts';
import type { Rules } from './rules.ts';

/** What each rule that names a server makes of a caller, before any call. It shows why a whole server is hidden. */
export function trailOnServer(rules: Rules, caller: Caller, server: string): Explanation['trail'] {
  const { candidates } = rules.forCaller(caller, server);
  const last = candidates.at(-1);
  const isDecided = last?.rule.selector.blanket && decides(last);
  return rules.candidates
    .filter(({ rule }) => rule.selector.server(server) && !(isDecided && rule.position > last.rule.position))
    .map(({ rule }) => {
      const candidate = candidates.find((each) => each.rule === rule);
      const { label, action, dryRun } = rule;
      const applies = candidate?.holds === true && rule.selector.blanket;
      return { rule: label, action, applies, ...(dryRun && { dryRun }), why: why(rule, candidate) };
    });
}

function why({ when, selector }: Rule, candidate: Candidate | undefined): string {
  if (!candidate) return `does not match, since this is false: ${when?.text}`;
  if (candidate.holds instanceof Error) return `cannot be evaluated (${candidate.holds.message}): ${when?.text}`;
  if (!candidate.holds || !selector.blanket) return 'depends on the call';
  return when ? `matches, since ${when.text}` : 'matches';
}
