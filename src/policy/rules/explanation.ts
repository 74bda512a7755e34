import type { Json } from '../../json/json.ts';
import type { Caller, Target } from '../../protocol/call.ts';
import { isListMethod, LISTEN } from '../../protocol/methods.ts';
import { type Candidate, decides, mayAllow, NO_MATCH, type Rule, refusingRule, wouldDo } from './candidates.ts';
import { dryRunsOnMethod } from './dry-runs.ts';
import type { Rules } from './rules.ts';

export interface Explanation {
  readonly decision: 'allow' | 'confirm' | 'insufficient_scope' | 'deny';
  /** The rule that decided, or `default` when none matched. */
  readonly rule: string;
  /** Whether the caller is shown the tool, prompt or resource. */
  readonly listed: boolean;
  readonly missingScopes: readonly string[];
  /** The labels that the call would put on the caller. */
  readonly marks?: readonly string[];
  /** The dry runs that its audit record would name. */
  readonly dryRun?: readonly string[];
  /** The rules whose approvers have to agree. */
  readonly approvers?: readonly string[];
  /** Each rule that was tried, in order. */
  readonly trail: readonly { rule: string; action: Rule['action']; applies: boolean; dryRun?: true; why: string }[];
}

export const WITHOUT_RULES = { decision: 'allow', listed: true, missingScopes: [], trail: [] } as const;

/** Evaluates a call as the gateway does, and says why. Arguments that cannot be read throw their fault. */
export function explain(
  rules: Rules,
  caller: Caller,
  target: Target,
  definition?: Json,
  args?: Json,
  marks: readonly string[] = [],
): Explanation {
  const { kind, method } = target;
  const isList = kind === 'method' && (isListMethod(method) || method === LISTEN);
  const explanation = isList
    ? explainList(rules, caller, target)
    : explainCall(rules, caller, target, definition, args, marks);
  // Dry runs alone decide nothing, so everything is still allowed.
  if (!rules.candidates.every(({ rule }) => rule.dryRun)) return explanation;
  return { ...explanation, decision: 'allow', rule: NO_MATCH, listed: true };
}

function explainCall(
  rules: Rules,
  caller: Caller,
  target: Target,
  definition: Json | undefined,
  args: Json | undefined,
  held: readonly string[],
): Explanation {
  const plan = rules.plan(caller, target, definition);
  const { candidates, allowedBy, confirm, marks } = plan.evaluate(args, definition, held);
  const last = candidates.findLast(decides)?.rule;
  const tried = rules.candidates.slice(0, last && rules.candidates.findIndex(({ rule }) => rule === last) + 1);
  const trail = tried.map(({ rule }) => {
    const candidate = candidates.find((each) => each.rule === rule);
    const applies = candidate !== undefined && wouldDo(candidate) !== undefined;
    const { label, action, dryRun } = rule;
    return { rule: label, action, applies, ...(dryRun && { dryRun }), why: why(rule, candidate, target) };
  });
  const lacking = allowedBy.find((rule) => rules.missingScopes(caller, rule).length > 0);
  const dryRun = trail.flatMap((each) => (each.dryRun && each.applies ? each.rule : []));
  const missingScopes = lacking ? rules.missingScopes(caller, lacking) : [];
  const found = { listed: !plan.hiddenBy, missingScopes, ...nonEmpty({ dryRun }), trail };
  if (!allowedBy[0]) return { decision: 'deny', rule: refusingRule(candidates) as string, ...found };
  if (lacking) return { decision: 'insufficient_scope', rule: lacking.label, ...found };
  const approvers = confirm.flatMap((rule) => (rule.approvers ? rule.label : []));
  const asking = approvers[0] ?? confirm[0]?.label;
  if (asking && caller.machine && approvers.length === 0) return { decision: 'deny', rule: asking, ...found };
  const attached = nonEmpty({ approvers, marks: marks.map(({ label }) => label) });
  return { decision: asking ? 'confirm' : 'allow', rule: asking ?? allowedBy[0].label, ...found, ...attached };
}

function nonEmpty(lists: Record<string, readonly string[]>): Record<string, readonly string[]> {
  return Object.fromEntries(Object.entries(lists).filter(([, list]) => list.length > 0));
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
    ...nonEmpty({ dryRun: dryRunsOnMethod(rules, caller, target) }),
    trail: [],
  };
}

function why({ selector, when }: Rule, candidate: Candidate | undefined, target: Target): string {
  if (candidate?.holds instanceof Error) {
    return `cannot be evaluated (${candidate.holds.message}), so it ${wouldDo(candidate) ? 'denies' : 'is passed over'}`;
  }
  if (candidate) return when ? `matches, since ${when.text}` : 'matches';
  if (!selector.server(target.server)) return 'is for other servers';
  if (!selector.selects(target)) return `is for other ${selector.kind ?? 'method'}s`;
  return `does not match, since this is false: ${when?.text}`;
}
