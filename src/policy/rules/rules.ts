import { LRUCache } from 'lru-cache';
import type { Config } from '../../config/schema/config.ts';
import type { Json } from '../../json/json.ts';
import type { Call, Caller, Target } from '../../protocol/call.ts';
import { Fault } from '../../protocol/errors.ts';
import type { Item } from '../../protocol/item.ts';
import type { Message } from '../../protocol/message.ts';
import type { Log } from '../../telemetry/log.ts';
import type { Mark } from '../marks.ts';
import { note, Refusal, refuse } from '../refusal.ts';
import { isUse, useOf } from '../selector.ts';
import { type CallerRules, CallerRulesCache } from './caller-rules-cache.ts';
import { type Candidate, candidateOf, decides, mayAllow, type Rule } from './candidates.ts';
import { denial } from './denial.ts';
import { NO_REQUIREMENTS, Plan, type Requirements } from './plan.ts';
import { annotationsOf, targetVariables } from './variables.ts';

const REPORT_AGAIN_MS = 10_000;
const MAX_REASON_LENGTH = 300;

/** What a condition reads as `args`, and a person approves. */
export function argumentsOf({ params }: Message, { kind }: Target): Json | undefined {
  return kind === 'method' ? params : params?.get('arguments');
}

/** The config's rules, compiled. A reload makes new ones. */
export class Rules {
  readonly candidates: readonly Candidate[];
  private readonly readsMarks: boolean;
  private readonly cache: CallerRulesCache;
  private readonly implied: ReadonlyMap<string, readonly string[]>;
  private readonly scopesHeld = new WeakMap<Caller, ReadonlySet<string>>();
  private readonly reported = new LRUCache<string, true>({ max: 1000, ttl: REPORT_AGAIN_MS });

  constructor(
    config: Pick<Config, 'rules' | 'impliedScopes'>,
    private readonly log?: Log,
    { withDryRuns = true } = {},
  ) {
    this.candidates = config.rules.map(candidateOf).filter(({ rule }) => withDryRuns || !rule.dryRun);
    this.readsMarks = this.candidates.some(({ rule }) => rule.when?.variables.has('marks'));
    this.cache = new CallerRulesCache(this.candidates, (candidates, server) => this.report(candidates, server));
    this.implied = new Map(Object.entries(config.impliedScopes));
  }

  forCaller(caller: Caller, server: string): CallerRules {
    return this.cache.of(caller, server);
  }

  plan(caller: Caller, target: Target, definition: Json | undefined): Plan {
    return this.cache.plan(caller, target, definition);
  }

  /** Whether a rule that may apply to the call reads the caller's marks. */
  needsMarks(caller: Caller, target: Target, definition: Json | undefined): boolean {
    if (!this.readsMarks) return false;
    if (isUse(target)) return this.plan(caller, target, definition).readsMarks;
    return this.forCaller(caller, target.server).onMethods.some(({ rule }) => rule.when?.variables.has('marks'));
  }

  /** Throws unless the call is allowed. Without `marks`, a condition that depends on them cannot be evaluated. */
  enforce(call: Call, target: Target, definition: Json | undefined, marks?: readonly string[]): Requirements {
    if (!isUse(target)) return this.enforceFollowUp(call, target, definition, marks);
    const plan = this.plan(call.caller, target, definition);
    // Arguments that cannot be read throw, and the audit line must say so too.
    call.record.decision = 'deny';
    call.record.rule = plan.candidates[0]?.rule.label;
    if (plan.readsArguments && target.kind === 'tool' && !definition) {
      throw new Refusal("The gateway could not check the call against its rules, since it lacks the tool's schema.");
    }
    const verdict = plan.evaluate(argumentsOf(call.request, target), definition, marks);
    this.report(verdict.candidates, target.server);
    if (verdict.allowedBy.length === 0) throw denial(call, plan, verdict);
    for (const rule of verdict.allowedBy) this.admit(call, rule);
    return verdict;
  }

  /** The rule that decides about a list or a subscription, to which no arguments or marks apply. Most often none does. */
  onMethod(caller: Caller, target: Target): Candidate | undefined {
    return this.applyingToMethod(caller, target, []).find(decides);
  }

  /** The rules that apply to a method which uses no item itself. */
  applyingToMethod(caller: Caller, target: Target, marks: readonly string[] | undefined): readonly Candidate[] {
    const { onMethods, known } = this.forCaller(caller, target.server);
    if (onMethods.length === 0) return onMethods;
    const variables = { ...known, ...targetVariables(target), annotations: annotationsOf(undefined), args: new Map() };
    return new Plan(onMethods, variables, target).evaluate(undefined, undefined, marks).candidates;
  }

  /** A rule that could allow the item's use: one whose scopes the caller has, where there is a choice. */
  grantOf(caller: Caller, server: string, item: Pick<Item, 'kind' | 'name'>, definition?: Json): Rule | undefined {
    const grants = this.plan(caller, useOf(server, item), definition).candidates.filter(mayAllow);
    return (grants.find(({ rule }) => this.missingScopes(caller, rule).length === 0) ?? grants[0])?.rule;
  }

  missingScopes(caller: Caller, { scopes }: Rule): readonly string[] {
    if (!scopes) return [];
    let held = this.scopesHeld.get(caller);
    if (!held) {
      const closure = new Set(caller.scopes);
      for (const scope of closure) for (const narrower of this.implied.get(scope) ?? []) closure.add(narrower);
      held = closure;
      this.scopesHeld.set(caller, held);
    }
    return scopes.filter((scope) => !held.has(scope));
  }

  /** The marks that a use of the item could bring. They also follow what it sends later, such as a task's result. */
  marksOf(caller: Caller, server: string, item: Pick<Item, 'kind' | 'name'>, definition?: Json): Mark[] {
    return this.plan(caller, useOf(server, item), definition).candidates.flatMap(({ rule }) => rule.mark ?? []);
  }

  /** A completion or a task's request is open to whoever could use its item. */
  private enforceFollowUp(call: Call, target: Target, definition?: Json, marks?: readonly string[]): Requirements {
    const { caller, record } = call;
    const own = this.applyingToMethod(caller, target, marks).find(decides);
    const item = target as Target & Pick<Item, 'kind'>;
    const grant = this.grantOf(caller, target.server, item, definition);
    const denied = own && !mayAllow(own) ? own.rule : undefined;
    if (!grant || denied) {
      const rule = denied?.label ?? this.plan(caller, useOf(target.server, item), definition).hiddenBy;
      const message = denied?.message ?? `The gateway's rules do not allow ${target.method} here.`;
      throw refuse(record, { decision: 'deny', rule }, message);
    }
    if (own) this.admit(call, own.rule);
    this.admit(call, grant);
    return { ...NO_REQUIREMENTS, marks: this.marksOf(caller, target.server, item, definition) };
  }

  /** The challenge names every scope of the rule, since some hosts ask for just what it names. */
  private admit({ caller, record }: Call, rule: Rule): void {
    record.decision = 'allow';
    record.rule = rule.label;
    const missing = rule.scopes && this.missingScopes(caller, rule);
    if (!missing?.length) return;
    note(record, { decision: 'insufficient_scope', rule: rule.label });
    const message = `This call needs more scopes: ${missing.join(', ')}. Sign in again to grant them.`;
    throw new Fault('forbidden', message, { scopes: rule.scopes });
  }

  private report(candidates: readonly Candidate[], server: string): void {
    for (const { rule, holds } of candidates) {
      if (!(holds instanceof Error)) continue;
      const reason = holds.message.slice(0, MAX_REASON_LENGTH);
      const key = `${rule.label} ${reason}`;
      if (this.reported.has(key)) continue;
      this.reported.set(key, true);
      this.log?.warn({ rule: rule.label, when: rule.when?.text, server, reason }, 'A rule could not be evaluated.');
    }
  }
}
