import type { Variables } from '../../config/schema/condition.ts';
import type { Json } from '../../json/json.ts';
import type { Caller, Target } from '../../protocol/call.ts';
import { Plan } from './plan.ts';
import { barrierOf, decides, mayAllow, narrow, type Step } from './steps.ts';
import { annotationsOf, callerVariables, targetVariables } from './variables.ts';

/** Past this many remembered steps, all are forgotten. Callers choose the names, and so how many plans there are. */
const MAX_REMEMBERED = 200_000;
/** What a plan or a standing weighs besides its steps, in steps. */
const OVERHEAD = 10;
const MAX_REMEMBERED_LENGTH = 1024;
const CALLER_VARIABLES = ['claims', 'client'] as const;

/** What the rules say on one server, of one caller or of all whom they do not tell apart. */
export interface CallerRules {
  readonly steps: readonly Step[];
  readonly known: Variables;
  /** Present when nothing on the server could be allowed. */
  readonly hiddenBy: string | undefined;
  /** Everything on the server is allowed, whatever it is called. */
  readonly unrestricted: boolean;
  readonly readsAnnotations: boolean;
  /** The steps that speak of methods. Only these can refuse a list, a completion or a task's request. */
  readonly onMethods: readonly Step[];
  readonly plans: Map<string, { readonly plan: Plan; readonly annotations: string }>;
}

/** Remembers all that does not depend on a call's arguments, so that the number of rules does not show in its cost. */
export class CallerRulesCache {
  private byCaller = new WeakMap<Caller, Map<string, CallerRules>>();
  /** By server and steps: the standings in which nothing is left to ask about the caller. */
  private readonly common = new Map<string, CallerRules>();
  /** A caller's servers are most often assessed one after another. */
  private latest: { caller: Caller; known: Variables } | undefined;
  private remembered = 0;
  private readonly texts = new WeakMap<Json, string>();

  constructor(
    private readonly steps: readonly Step[],
    private readonly report: (steps: readonly Step[], server: string) => void,
  ) {}

  of(caller: Caller, server: string): CallerRules {
    let byServer = this.byCaller.get(caller);
    if (!byServer) {
      byServer = new Map();
      this.byCaller.set(caller, byServer);
    }
    let standing = byServer.get(server);
    if (!standing) {
      standing = this.assess(caller, server);
      byServer.set(server, standing);
      this.weigh(1);
    }
    return standing;
  }

  /** Without a tool's `definition`, conditions on its annotations stay open. */
  plan(caller: Caller, target: Target, definition: Json | undefined): Plan {
    const { steps, known, plans, readsAnnotations } = this.of(caller, target.server);
    const isTool = target.kind === 'tool';
    const annotations = readsAnnotations && isTool && definition ? this.annotationsText(definition) : '';
    const kept = plans.get(target.name);
    if (kept?.annotations === annotations && kept.plan.target.method === target.method) return kept.plan;

    const variables = { ...known, ...targetVariables(target) };
    if (readsAnnotations && (definition || !isTool)) {
      variables.annotations = annotationsOf(isTool ? definition : undefined);
    }
    const plan = new Plan(steps, variables, target);
    this.report(plan.steps, target.server);
    if (target.name.length + annotations.length <= MAX_REMEMBERED_LENGTH) {
      plans.set(target.name, { plan, annotations });
      this.weigh(plan.steps.length + OVERHEAD);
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
    const steps = narrow(
      this.steps.filter(({ rule }) => rule.selector.server(server)),
      known,
    );
    this.report(steps, server);
    if (steps.some(isPersonal)) return this.standingOf(steps, known);
    const key = JSON.stringify([server, steps.map(({ rule, holds }) => [rule.position, holds])]);
    const standing = this.common.get(key) ?? this.standingOf(steps, { server });
    this.common.set(key, standing);
    return standing;
  }

  private standingOf(steps: readonly Step[], known: Variables): CallerRules {
    this.weigh(steps.length + OVERHEAD);
    const [first] = steps;
    return {
      steps,
      known,
      hiddenBy: barrierOf(steps.filter((step) => step.rule.selector.blanket || mayAllow(step))),
      unrestricted: first?.rule.selector.blanket === true && decides(first) && mayAllow(first),
      readsAnnotations: steps.some(({ rule, holds }) => !holds && rule.when?.variables.has('annotations')),
      onMethods: steps.filter(({ rule }) => rule.selector.method || rule.when?.variables.has('method')),
      plans: new Map(),
    };
  }

  private weigh(steps: number): void {
    this.remembered += steps;
    if (this.remembered <= MAX_REMEMBERED) return;
    this.byCaller = new WeakMap();
    this.common.clear();
    this.remembered = 0;
  }
}

/** Whether the step has yet to read the caller, or holds an error that may tell of them. */
function isPersonal({ rule: { when }, holds }: Step): boolean {
  return holds !== true && (holds instanceof Error || CALLER_VARIABLES.some((name) => when?.variables.has(name)));
}
