import type { Variables } from '../../config/schema/condition.ts';
import type { Json } from '../../json/json.ts';
import type { Target } from '../../protocol/call.ts';
import { actionOf, type Candidate, decides, narrow, type Rule, refusingRule } from './candidates.ts';
import { ArgumentReader } from './variables.ts';

export interface RuleVerdict {
  /** The candidates that applied, in order. */
  readonly candidates: readonly Candidate[];
  /** Absent when the call is denied. */
  readonly allowedBy: Rule | undefined;
  readonly confirm: Rule | undefined;
}

/** What the rules say of one caller and one target, with only the arguments left to check. */
export class Plan {
  readonly candidates: readonly Candidate[];
  /** Present when no arguments could get the call allowed. */
  readonly hiddenBy: string | undefined;
  private readonly fixed: RuleVerdict | undefined;
  private madeReader: ArgumentReader | undefined;

  constructor(
    candidates: readonly Candidate[],
    private readonly known: Variables,
    readonly target: Target,
  ) {
    this.candidates = narrow(candidates, known, target);
    this.hiddenBy = refusingRule(this.candidates);
    this.fixed = this.candidates.every((candidate) => candidate.holds) ? verdictOf(this.candidates) : undefined;
  }

  /** The rules that wait for the arguments. */
  get open(): Rule[] {
    return this.candidates.flatMap(({ rule, holds }) => (holds ? [] : rule));
  }

  get reader(): ArgumentReader {
    this.madeReader ??= new ArgumentReader(this.open.flatMap(({ when }) => when ?? []));
    return this.madeReader;
  }

  evaluate(args: Json | undefined): RuleVerdict {
    if (this.fixed) return this.fixed;
    // Spelled out, since a spread costs as much as evaluating a condition.
    const { claims, client, server, method, name, annotations } = this.known;
    const known = { claims, client, server, method, name, annotations, args: this.reader.read(args) };
    const applied: Candidate[] = [];
    for (const { rule, holds = rule.when?.evaluate(known) } of this.candidates) {
      if (holds === false) continue;
      const candidate = { rule, holds };
      applied.push(candidate);
      if (decides(candidate)) break;
    }
    return verdictOf(applied);
  }
}

function verdictOf(candidates: readonly Candidate[]): RuleVerdict {
  const first = (action: Rule['action']) => candidates.find((candidate) => actionOf(candidate) === action)?.rule;
  return { candidates, allowedBy: first('allow'), confirm: first('confirm') };
}
