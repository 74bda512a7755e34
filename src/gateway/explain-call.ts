import type { Json } from '../json/json.ts';
import type { Policy } from '../policy/policy.ts';
import { type Explanation, explain, WITHOUT_RULES } from '../policy/rules/explanation.ts';
import type { Call, Target } from '../protocol/call.ts';
import { Fault } from '../protocol/errors.ts';
import type { Item } from '../protocol/item.ts';
import { Message } from '../protocol/message.ts';
import type { Server } from '../upstream/server.ts';
import { needsDefinition } from './pipeline/steps/require-listed.ts';
import type { View } from './routing/view.ts';
import { argumentChanges, withChanges } from './shaping/arguments.ts';

/** What one step of the pipeline would do with a call. */
export interface StepOutcome {
  readonly step: 'revocations' | 'endpoint' | 'definition' | 'rules' | 'arguments' | 'guards' | 'server';
  readonly outcome: 'passes' | 'waits' | 'unknown' | 'stops';
  readonly why: string;
  /** What the audit record would name, if this step refuses the call. */
  readonly rule?: string | undefined;
}

/** A call that is never made, with what is known of its server. */
export interface ImaginedCall {
  readonly call: Call;
  readonly view: View;
  readonly server: Server;
  readonly subject: Pick<Item, 'kind' | 'name'>;
  readonly target: Target;
  readonly item: Item | undefined;
  /** Why the server's list is not known, if it is not. */
  readonly unlistable: string | undefined;
  readonly marks: readonly string[];
}

const EMPTY_RESULT = Message.of({ jsonrpc: '2.0', id: 1, result: { content: [] } });

/** Takes a call through the pipeline's checks, in its order, up to the first that stops it. Limits are not counted. */
export async function explainCall(policy: Policy, imagined: ImaginedCall) {
  const { server, target, item, marks } = imagined;
  const { caller } = imagined.call;
  const definition = target.kind === 'tool' ? item?.definition : undefined;
  let { call } = imagined;
  const argumentsOf = (): Json | undefined => call.request.params?.get('arguments');
  const shaping = await attempt('arguments', call, () => {
    const changes = argumentChanges(server.entry, target, caller, argumentsOf(), definition);
    if (changes) call = withChanges(call, changes);
  });
  const rules = policy.rulesWithDryRuns ?? policy.rules;
  const byRules = rules ? explain(rules, caller, target, definition, argumentsOf(), marks) : WITHOUT_RULES;

  const checks = [
    () => ofEndpoint(imagined),
    () => ofDefinition(policy, imagined),
    () => shaping && { ...shaping, rule: 'tools' },
    () => ofRules(byRules, policy.rules !== undefined),
    () => item && server.entry.validateArguments && ofArguments(policy, call, item),
    () => ofGuards(policy, call, target, definition),
  ];
  const steps: StepOutcome[] = [];
  for (const check of checks) {
    const outcome = await check();
    if (outcome) steps.push(outcome);
    if (outcome && outcome.outcome === 'stops') break;
  }
  return { byRules, steps };
}

function ofEndpoint({ view, server, subject, item }: ImaginedCall): StepOutcome {
  const step = 'endpoint';
  const rule = view.endpoint.servers.has(server.name) ? view.hides(server, item ?? subject)?.rule : 'group';
  if (rule === 'group') return { step, outcome: 'stops', rule, why: 'The endpoint does not include it.' };
  if (rule === 'excluded')
    return { step, outcome: 'stops', rule, why: 'The server\'s "include" or "exclude" leaves it out.' };
  return { step, outcome: 'passes', why: 'The endpoint includes it.' };
}

function ofDefinition(policy: Policy, imagined: ImaginedCall): StepOutcome | undefined {
  const { view, server, subject, item, unlistable } = imagined;
  const step = 'definition';
  if (subject.kind === 'resource' || (subject.kind === 'skill' && !item)) return undefined;
  if (item) {
    if (!server.entry.pin) return { step, outcome: 'passes', why: 'The server lists it.' };
    if (policy.pins.approves(server.name, item)) return { step, outcome: 'passes', why: 'It is approved.' };
    return { step, outcome: 'stops', rule: 'pin', why: 'The server is pinned, and this definition is not approved.' };
  }
  if (unlistable) return { step, outcome: 'unknown', why: unlistable };
  const why = `The server lists no ${subject.kind} of this name`;
  if (needsDefinition(policy, view, server)) return { step, outcome: 'stops', rule: 'unlisted', why: `${why}.` };
  return { step, outcome: 'unknown', why: `${why}, and would be left to refuse it.` };
}

function ofRules(explanation: Omit<Explanation, 'rule'> & { rule?: string }, hasRules: boolean): StepOutcome {
  const { decision, rule, approvers, missingScopes } = explanation;
  const step = 'rules';
  switch (decision) {
    case 'allow':
      return { step, outcome: 'passes', why: hasRules ? `Allowed by ${rule}.` : 'No rule stands in its way.' };
    case 'confirm': {
      const who = approvers ? 'a second person approves' : 'the person confirms';
      return { step, outcome: 'waits', why: `Allowed once ${who}, as ${rule} asks.` };
    }
    case 'insufficient_scope':
      return { step, outcome: 'stops', rule, why: `Refused until the token has ${missingScopes.join(', ')}.` };
    case 'deny':
      return { step, outcome: 'stops', rule, why: rule === 'default' ? 'No rule allows it.' : `Denied by ${rule}.` };
  }
}

async function ofArguments(policy: Policy, call: Call, item: Item): Promise<StepOutcome> {
  const refusal = await attempt('arguments', call, () => policy.validator.check(call, item));
  return refusal ?? { step: 'arguments', outcome: 'passes', why: "They fit the tool's schema." };
}

/** Guards are really asked, since nothing else shows that one is dead. Those of results are shown an empty one. */
async function ofGuards(policy: Policy, call: Call, target: Target, definition: Json | undefined) {
  const guards = policy.guards.forCall(call, target, async () => definition);
  if (!guards) return undefined;
  const refusal = await attempt('guards', call, () => guards.request().then(() => guards.response(EMPTY_RESULT)));
  return refusal ?? ({ step: 'guards', outcome: 'passes', why: 'They answer, and let it through.' } as const);
}

/** Resolves with the outcome of a check that refuses the call, and with nothing if it passes. */
async function attempt(step: StepOutcome['step'], call: Call, check: () => unknown): Promise<StepOutcome | undefined> {
  try {
    await check();
    return undefined;
  } catch (error) {
    if (!(error instanceof Fault)) throw error;
    return { step, outcome: 'stops', rule: call.record.rule, why: error.message };
  }
}
