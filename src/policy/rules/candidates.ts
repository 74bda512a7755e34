import type { Variables } from '../../config/schema/condition.ts';
import type { RuleEntry } from '../../config/schema/policy.ts';
import type { Target } from '../../protocol/call.ts';
import type { Mark } from '../marks.ts';
import { Selector } from '../selector.ts';
import { climbs } from '../uri.ts';

export const NO_MATCH = 'default';

const AMBIGUOUS = new Error('the URI can be read in several ways');

export interface Rule extends Pick<RuleEntry, 'when' | 'action' | 'scopes' | 'message' | 'approvers' | 'dryRun'> {
  readonly position: number;
  readonly label: string;
  readonly selector: Selector;
  /** Present with `action: mark`. */
  readonly mark: Mark | undefined;
}

/** A rule that may still apply. `holds` is `undefined` while that depends on what is not known yet. */
export interface Candidate {
  readonly rule: Rule;
  readonly holds: true | undefined | Error;
}

export function candidateOf(entry: RuleEntry, position: number): Candidate {
  const mark = entry.label && entry.for ? { label: entry.label, for: entry.for } : undefined;
  const rule = { ...entry, mark, position, label: entry.name ?? `rules[${position}]`, selector: new Selector(entry) };
  return { rule, holds: entry.when ? undefined : true };
}

/**
 * The candidates that may still apply, given more knowledge, up to the first that is sure to decide. Rules are narrowed
 * three times: for a caller on a server, then for a target, then for the arguments. Only the last is done per call.
 */
export function narrow(candidates: readonly Candidate[], known: Variables, target?: Target): Candidate[] {
  const climbing = target?.kind === 'resource' && climbs(target.name);
  const left: Candidate[] = [];
  for (const candidate of candidates) {
    const { rule } = candidate;
    const selected = target ? rule.selector.selects(target) : true;
    const misreads = climbing && !candidate.holds && rule.when?.variables.has('name');
    const holds = selected && (misreads || (candidate.holds ?? rule.when?.evaluate(known)));
    if (holds === false) continue;
    const next = { rule, holds: selected === 'partly' || misreads ? AMBIGUOUS : holds };
    left.push(next);
    if (decides(next) && (target || rule.selector.blanket)) break;
  }
  return left;
}

/**
 * What a candidate does if it applies. One that cannot be evaluated takes the stricter way: a plain `allow` is passed over,
 * and any other denies, since passing over it would spare the call a denial, a confirmation, a mark or scopes.
 */
export function wouldDo({ rule, holds }: Candidate): Rule['action'] | undefined {
  if (!(holds instanceof Error)) return rule.action;
  return rule.action === 'allow' && !rule.scopes ? undefined : 'deny';
}

/** As `wouldDo`, except that a dry run does nothing. */
export function actionOf(candidate: Candidate): Rule['action'] | undefined {
  return candidate.rule.dryRun ? undefined : wouldDo(candidate);
}

export function decides(candidate: Candidate): boolean {
  return candidate.holds !== undefined && (actionOf(candidate) === 'allow' || actionOf(candidate) === 'deny');
}

export function mayAllow(candidate: Candidate): boolean {
  return actionOf(candidate) === 'allow';
}

/** The rule by which narrowed candidates refuse whatever the rest turns out to be, if they do. */
export function refusingRule(candidates: readonly Candidate[]): string | undefined {
  if (candidates.some(mayAllow)) return undefined;
  const last = candidates.at(-1);
  return (
    (last && decides(last) ? last : candidates.find(({ rule, holds }) => holds instanceof Error && !rule.dryRun))?.rule
      .label ?? NO_MATCH
  );
}
