import type { Variables } from '../../config/schema/condition.ts';
import type { Json } from '../../json/json.ts';
import type { Target } from '../../protocol/call.ts';
import { actionOf, barrierOf, decides, narrow, type Rule, type Step } from './steps.ts';
import { ArgumentReader } from './variables.ts';

export interface RuleVerdict {
  /** The steps that applied, in order. */
  readonly steps: readonly Step[];
  /** Absent when the call is denied. */
  readonly allowedBy: Rule | undefined;
  readonly confirm: Rule | undefined;
}

/** What the rules say of one caller and one target, with only the arguments left to judge. */
export class Plan {
  readonly steps: readonly Step[];
  /** Present when no arguments could get the call allowed. */
  readonly hiddenBy: string | undefined;
  private readonly fixed: RuleVerdict | undefined;
  private madeReader: ArgumentReader | undefined;

  constructor(
    steps: readonly Step[],
    private readonly known: Variables,
    readonly target: Target,
  ) {
    this.steps = narrow(steps, known, target);
    this.hiddenBy = barrierOf(this.steps);
    this.fixed = this.steps.every((step) => step.holds) ? verdictOf(this.steps) : undefined;
  }

  /** The rules that wait for the arguments. */
  get open(): Rule[] {
    return this.steps.flatMap(({ rule, holds }) => (holds ? [] : rule));
  }

  get reader(): ArgumentReader {
    this.madeReader ??= new ArgumentReader(this.open.flatMap(({ when }) => when ?? []));
    return this.madeReader;
  }

  judge(args: Json | undefined): RuleVerdict {
    if (this.fixed) return this.fixed;
    // Spelled out, since a spread costs as much as evaluating a condition.
    const { claims, client, server, method, name, annotations } = this.known;
    const known = { claims, client, server, method, name, annotations, args: this.reader.read(args) };
    const applied: Step[] = [];
    for (const { rule, holds = rule.when?.evaluate(known) } of this.steps) {
      if (holds === false) continue;
      const step = { rule, holds };
      applied.push(step);
      if (decides(step)) break;
    }
    return verdictOf(applied);
  }
}

function verdictOf(steps: readonly Step[]): RuleVerdict {
  const first = (action: Rule['action']) => steps.find((step) => actionOf(step) === action)?.rule;
  return { steps, allowedBy: first('allow'), confirm: first('confirm') };
}
