import { isDeepStrictEqual } from 'node:util';
import type { Variables } from '../../config/schema/condition.ts';
import type { Json } from '../../json/json.ts';
import type { Caller, Target } from '../../protocol/call.ts';
import { type Candidate, decides, mayAllow, narrow, refusingRule } from './candidates.ts';
import { Plan } from './plan.ts';
import { annotationsOf, callerVariables, targetVariables } from './variables.ts';

/** Past this many remembered candidates, all are forgotten. Callers choose the names, and so how many plans there are. */
const MAX_REMEMBERED = 200_000;
/** What a plan or a caller's rules weighs besides its candidates, in candidates. */
const OVERHEAD = 10;
const MAX_REMEMBERED_LENGTH = 1024;
const CALLER_VARIABLES = ['claims', 'client'] as const;

/** The rules that may apply on one server, for one caller or for all the callers whom they treat alike. */
export interface CallerRules {
  readonly candidates: readonly Candidate[];
  readonly known: Variables;
  /** Present when nothing on the server could be allowed. */
  readonly hiddenBy: string | undefined;
  /** Everything on the server is allowed, whatever it is called. */
  readonly unrestricted: boolean;
  readonly readsAnnotations: boolean;
  /** The rules that name or read the method. Only these can refuse a list, a completion or a task's request. */
  readonly onMethods: readonly Candidate[];
  readonly plans: Map<string, { readonly plan: Plan; readonly annotations: string }>;
}

/** Remembers all that does not depend on a call's arguments, so that the number of rules does not show in its cost. */
export class CallerRulesCache {
  private byCaller = new WeakMap<Caller, Map<string, CallerRules>>();
  /** By server and candidates: the entries in which nothing is left to ask about the caller. */
  private readonly common = new Map<string, CallerRules>();
  /** A caller's servers are most often assessed one after another. */
  private latest: { caller: Caller; known: Variables } | undefined;
  private remembered = 0;
  private readonly texts = new WeakMap<Json, string>();

  constructor(
    private readonly candidates: readonly Candidate[],
    private readonly report: (candidates: readonly Candidate[], server: string) => void,
  ) {}

  of(caller: Caller, server: string): CallerRules {
    let byServer = this.byCaller.get(caller);
    if (!byServer) {
      byServer = new Map();
      this.byCaller.set(caller, byServer);
    }
    let rules = byServer.get(server);
    if (!rules) {
      rules = this.assess(caller, server);
      byServer.set(server, rules);
      this.weigh(1);
    }
    return rules;
  }

  /** Without a tool's `definition`, conditions on its annotations stay open. */
  plan(caller: Caller, target: Target, definition: Json | undefined): Plan {
    const { candidates, known, plans, readsAnnotations } = this.of(caller, target.server);
    const isTool = target.kind === 'tool';
    const annotations = readsAnnotations && isTool && definition ? this.annotationsText(definition) : '';
    const kept = plans.get(target.name);
    if (kept?.annotations === annotations && isSameUse(kept.plan.target, target)) return kept.plan;

    const variables = { ...known, ...targetVariables(target) };
    if (readsAnnotations && (definition || !isTool)) {
      variables.annotations = annotationsOf(isTool ? definition : undefined);
    }
    const plan = new Plan(candidates, variables, target);
    this.report(plan.candidates, target.server);
    if (target.name.length + annotations.length <= MAX_REMEMBERED_LENGTH) {
      plans.set(target.name, { plan, annotations });
      this.weigh(plan.candidates.length + OVERHEAD);
    }
    return plan;
  }

  private annotationsText(definition: Json): string {
    let text = this.texts.get(definition);
    if (text === undefined) {
      text = definition.get('annotations')?.text ?? '{}';
      this.texts.set(definition, text);
    }
    return text;
  }

  private assess(caller: Caller, server: string): CallerRules {
    if (this.latest?.caller !== caller) this.latest = { caller, known: callerVariables(caller) };
    const known = { ...this.latest.known, server };
    const candidates = narrow(
      this.candidates.filter(({ rule }) => rule.selector.server(server)),
      known,
    );
    this.report(candidates, server);
    if (candidates.some(dependsOnCaller)) return this.rulesOf(candidates, known);
    const key = JSON.stringify([server, candidates.map(({ rule, holds }) => [rule.position, holds])]);
    const rules = this.common.get(key) ?? this.rulesOf(candidates, { server });
    this.common.set(key, rules);
    return rules;
  }

  private rulesOf(candidates: readonly Candidate[], known: Variables): CallerRules {
    this.weigh(candidates.length + OVERHEAD);
    const [first] = candidates;
    return {
      candidates,
      known,
      hiddenBy: refusingRule(candidates.filter((candidate) => candidate.rule.selector.blanket || mayAllow(candidate))),
      unrestricted: first?.rule.selector.blanket === true && decides(first) && mayAllow(first),
      readsAnnotations: candidates.some(({ rule, holds }) => !holds && rule.when?.variables.has('annotations')),
      onMethods: candidates.filter(({ rule }) => rule.selector.method || rule.when?.variables.has('method')),
      plans: new Map(),
    };
  }

  private weigh(candidates: number): void {
    this.remembered += candidates;
    if (this.remembered <= MAX_REMEMBERED) return;
    this.byCaller = new WeakMap();
    this.common.clear();
    this.remembered = 0;
  }
}

function isSameUse(a: Target, b: Target): boolean {
  return a.method === b.method && (a.skills === b.skills || isDeepStrictEqual(a.skills, b.skills));
}

/** Whether the candidate has yet to read the caller, or holds an error whose text may describe them. */
function dependsOnCaller({ rule: { when }, holds }: Candidate): boolean {
  return holds !== true && (holds instanceof Error || CALLER_VARIABLES.some((name) => when?.variables.has(name)));
}
