import type { Json } from '../../json/json.ts';
import type { Call, Caller, Target } from '../../protocol/call.ts';
import { isUse } from '../selector.ts';
import { type Candidate, wouldDo } from './candidates.ts';
import { NOT_KNOWN } from './plan.ts';
import { argumentsOf, type Rules } from './rules.ts';

export function hasDryRuns(rules: Rules, caller: Caller, target: Target): boolean {
  const candidates = isUse(target)
    ? rules.plan(caller, target, undefined).candidates
    : rules.forCaller(caller, target.server).onMethods;
  return candidates.some(({ rule }) => rule.dryRun);
}

/** The names of the dry runs that match a call and come before the rule that decides it. */
export function dryRunsOf(
  rules: Rules,
  call: Call,
  target: Target,
  definition?: Json,
  marks?: readonly string[],
): string[] {
  if (!isUse(target)) return namesOf(rules.applyingToMethod(call.caller, target, marks));
  const plan = rules.plan(call.caller, target, definition);
  try {
    return namesOf(plan.evaluate(argumentsOf(call.request, target), definition, marks).candidates);
  } catch {
    // A rule that reads these arguments would have refused them as unreadable.
    return plan.open.flatMap(({ dryRun, when, label }) => (dryRun && when?.variables.has('args') ? label : []));
  }
}

/** The same for a list or a subscription. */
export function dryRunsOnMethod(rules: Rules, caller: Caller, target: Target): string[] {
  return namesOf(rules.applyingToMethod(caller, target, []));
}

function namesOf(candidates: readonly Candidate[]): string[] {
  return candidates.flatMap((each) =>
    each.rule.dryRun && each.holds !== NOT_KNOWN && wouldDo(each) ? each.rule.label : [],
  );
}
