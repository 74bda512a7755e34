import type { Json } from '../../json/json.ts';
import type { Caller, Target } from '../../protocol/call.ts';
import { isListMethod, LISTEN } from '../../protocol/methods.ts';
import { actionOf, type Candidate, decides, mayAllow, NO_MATCH, type Rule, refusingRule } from './candidates.ts';
import type { Rules } from './rules.ts';

export interface Explanation {
  readonly decision: 'allow' | 'confirm' | 'insufficient_scope' | 'deny';
  /** The rule that decided, or `default` when none matched. */
  readonly rule: string;
  /** Whether the caller is shown the tool, prompt or resource. */
  readonly listed: boolean;
  readonly missingScopes: readonly string[];
  /** Each rule that was tried, in order. */
  readonly trail: readonly { rule: string; action: Rule['action']; applies: boolean; why: string }[];
}

export const WITHOUT_RULES = { decision: 'allow', listed: true, missingScopes: [], trail: [] } as const;

/** Evaluates a call as the gateway does, and says why. Arguments that cannot be read throw their fault. */
export function explain(rules: Rules, caller: Caller, target: Target, definition?: Json, args?: Json): Explanation {
  const { kind, method } = target;
  if (kind === 'method' && (isListMethod(method) || method === LISTEN)) return explainList(rules, caller, target);
  const plan = rules.plan(caller, target, definition);
  const { candidates, allowedBy, confirm } = plan.evaluate(args);
  const last = candidates.find(decides)?.rule;
  const tried = rules.candidates.slice(0, last && rules.candidates.findIndex(({ rule }) => rule === last) + 1);
  const trail = tried.map(({ rule }) => {
    const candidate = candidates.find((each) => each.rule === rule);
    const applies = candidate !== undefined && actionOf(candidate) !== undefined;
    return { rule: rule.label, action: rule.action, applies, why: why(rule, candidate, target) };
  });
  const missingScopes = allowedBy ? rules.missingScopes(caller, allowedBy) : [];
  const found = { listed: !plan.hiddenBy, missingScopes, trail };
  if (!allowedBy) return { decision: 'deny', rule: refusingRule(candidates) as string, ...found };
  if (missingScopes.length > 0) return { decision: 'insufficient_scope', rule: allowedBy.label, ...found };
  if (confirm) return { decision: caller.machine ? 'deny' : 'confirm', rule: confirm.label, ...found };
  return { decision: 'allow', rule: allowedBy.label, ...found };
}

/** A list or a subscription needs no rule of its own. */
function explainList(rules: Rules, caller: Caller, target: Target): Explanation {
  const { hiddenBy } = rules.forCaller(caller, target.server);
  const candidate = rules.onMethod(caller, target);
  const decision = hiddenBy || (candidate && !mayAllow(candidate)) ? 'deny' : 'allow';
  return {
    decision,
    rule: hiddenBy ?? candidate?.rule.label ?? NO_MATCH,
    listed: !hiddenBy,
    missingScopes: [],
    trail: [],
  };
}

function why({ selector, when }: Rule, candidate: Candidate | undefined, target: Target): string {
  if (candidate?.holds instanceof Error) {
    return `cannot be evaluated (${candidate.holds.message}), so it ${actionOf(candidate) ? 'denies' : 'is passed over'}`;
  }
  if (candidate) return when ? `matches, since ${when.text}` : 'matches';
  if (!selector.server(target.server)) return 'is for other servers';
  if (!selector.selects(target)) return `is for other ${selector.kind ?? 'method'}s`;
  return `does not match, since this is false: ${when?.text}`;
}
