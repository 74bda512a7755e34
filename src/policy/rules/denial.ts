import type { Call } from '../../protocol/call.ts';
import type { Fault } from '../../protocol/errors.ts';
import { refuse } from '../refusal.ts';
import { refusingRule } from './candidates.ts';
import type { Plan, RuleVerdict } from './plan.ts';

/** What a caller is told when the rules refuse a call. */
export function denial({ record }: Call, plan: Plan, { candidates }: RuleVerdict): Fault {
  const rule = refusingRule(candidates);
  const decisive = candidates.find((candidate) => candidate.rule.label === rule);
  // With no deny to speak for it, a refusal is best explained by the allow that the arguments missed.
  const missed = plan.open.find(({ action, message }) => action === 'allow' && message);
  const message = decisive?.rule.message ?? missed?.message;
  const names = [...(plan.reader.names ?? [])].map((name) => `"${name}"`).join(', ');
  const unchecked = `The gateway could not check the call against its rules.${names && ` Check the presence and type of ${names}.`}`;
  const refused = `The gateway's rules do not allow this call${plan.hiddenBy ? '' : ' with these arguments'}.`;
  const text = decisive?.holds instanceof Error ? `${unchecked} ${message ?? ''}`.trim() : (message ?? refused);
  return refuse(record, { decision: 'deny', rule }, text);
}
