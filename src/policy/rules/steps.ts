import type { Variables } from '../../config/schema/condition.ts';
import type { RuleEntry } from '../../config/schema/policy.ts';
import type { Target } from '../../protocol/call.ts';
import { Selector } from '../selector.ts';
import { climbs } from '../uri.ts';

export const NO_MATCH = 'default';

const AMBIGUOUS = new Error('the URI can be read in several ways');

export interface Rule extends Pick<RuleEntry, 'when' | 'action' | 'scopes' | 'message'> {
  readonly position: number;
  readonly label: string;
  readonly selector: Selector;
}

/** A rule that may still apply. `holds` is `undefined` while that depends on what is not known yet. */
export interface Step {
  readonly rule: Rule;
  readonly holds: true | undefined | Error;
}

export function stepOf(entry: RuleEntry, position: number): Step {
  const rule = { ...entry, position, label: entry.name ?? `rules[${position}]`, selector: new Selector(entry) };
  return { rule, holds: entry.when ? undefined : true };
}

/**
 * The steps that may still apply, given more knowledge, up to the first that is sure to decide. Rules are narrowed
 * three times: for a caller on a server, then for a target, then for the arguments. Only the last is done per call.
 */
export function narrow(steps: readonly Step[], known: Variables, target?: Target): Step[] {
  const climbing = target?.kind === 'resource' && climbs(target.name);
  const left: Step[] = [];
  for (const step of steps) {
    const { rule } = step;
    const selected = target ? rule.selector.selects(target) : true;
    const misreads = climbing && !step.holds && rule.when?.variables.has('name');
    const holds = selected && (misreads || (step.holds ?? rule.when?.evaluate(known)));
    if (holds === false) continue;
    const next = { rule, holds: selected === 'partly' || misreads ? AMBIGUOUS : holds };
    left.push(next);
    if (decides(next) && (target || rule.selector.blanket)) break;
  }
  return left;
}

/**
 * What a step does if it applies. One that cannot be evaluated takes the stricter way: a plain `allow` is passed over,
 * and any other denies, since passing over it would spare the call a denial, a confirmation or scopes.
 */
export function actionOf({ rule, holds }: Step): Rule['action'] | undefined {
  if (!(holds instanceof Error)) return rule.action;
  return rule.action === 'allow' && !rule.scopes ? undefined : 'deny';
}

export function decides(step: Step): boolean {
  return step.holds !== undefined && (actionOf(step) === 'allow' || actionOf(step) === 'deny');
}

export function mayAllow(step: Step): boolean {
  return actionOf(step) === 'allow';
}

/** The rule by which narrowed steps refuse whatever the rest turns out to be, if they do. */
export function barrierOf(steps: readonly Step[]): string | undefined {
  if (steps.some(mayAllow)) return undefined;
  const last = steps.at(-1);
  return (last && decides(last) ? last : steps.find(({ holds }) => holds instanceof Error))?.rule.label ?? NO_MATCH;
}
