import type { Variables } from '../../config/schema/condition.ts';
import type { Json } from '../../json/json.ts';
import type { Target } from '../../protocol/call.ts';
import type { Mark } from '../marks.ts';
import { defaultsOf, withDefaults } from '../schemas/defaults.ts';
import { actionOf, type Candidate, decides, narrow, type Rule, refusingRule } from './candidates.ts';
import { ArgumentReader } from './variables.ts';

/** Stands for a condition whose answer depends on a tool's definition or on marks, when those could not be had. */
export const NOT_KNOWN = new Error("it needs the tool's definition or the caller's marks, which are not available");

/** What the rules attach to a call that they allow. */
export interface Requirements {
  readonly confirm: readonly Rule[];
  readonly marks: readonly Mark[];
}

export const NO_REQUIREMENTS: Requirements = { confirm: [], marks: [] };

export interface RuleVerdict extends Requirements {
  /** The rules that applied, in order. */
  readonly candidates: readonly Candidate[];
  /** Empty when the call is denied. There are several when the schema's defaults can be read in several ways. */
  readonly allowedBy: readonly Rule[];
}

/** What the rules say of one caller and one target, with only the arguments and the marks left to check. */
export class Plan {
  readonly candidates: readonly Candidate[];
  /** Present when no arguments could get the call allowed. */
  readonly hiddenBy: string | undefined;
  readonly readsArguments: boolean;
  readonly readsMarks: boolean;
  private readonly fixed: RuleVerdict | undefined;
  private madeReader: ArgumentReader | undefined;

  constructor(
    candidates: readonly Candidate[],
    private readonly known: Variables,
    readonly target: Target,
  ) {
    this.candidates = narrow(candidates, known, target);
    this.hiddenBy = refusingRule(this.candidates);
    const { open } = this;
    this.readsArguments = open.some(({ when }) => when?.variables.has('args'));
    this.readsMarks = open.some(({ when }) => when?.variables.has('marks'));
    this.fixed = open.length === 0 ? verdictOf(this.candidates) : undefined;
  }

  /** The rules that wait for the call itself. */
  get open(): Rule[] {
    return this.candidates.flatMap(({ rule, holds }) => (holds ? [] : rule));
  }

  get reader(): ArgumentReader {
    this.madeReader ??= new ArgumentReader(this.open.flatMap(({ when }) => when ?? []));
    return this.madeReader;
  }

  /** Conditions see the defaults of the tool's schema. A call has to pass under every reading of them. */
  evaluate(args: Json | undefined, definition: Json | undefined, marks: readonly string[] | undefined): RuleVerdict {
    if (this.fixed) return this.fixed;
    const readings = definition && this.readsArguments ? defaultsOf(args, definition, this.reader) : undefined;
    if (!readings || readings.length === 1) return this.evaluateOn(withDefaults(args, readings?.[0] ?? []), marks);
    const verdicts = readings.map((defaults) => this.evaluateOn(withDefaults(args, defaults), marks));
    const applied = new Map(verdicts.flatMap(({ candidates }) => candidates).map((each) => [each.rule, each]));
    const inOrder = [...applied.values()].sort((a, b) => a.rule.position - b.rule.position);
    return verdicts.find(({ allowedBy }) => allowedBy.length === 0) ?? verdictOf(inOrder);
  }

  private evaluateOn(args: Json | undefined, marks: readonly string[] | undefined): RuleVerdict {
    // Spelled out, since a spread costs as much as evaluating a condition.
    const { claims, client, server, method, name, annotations } = this.known;
    const known = { claims, client, server, method, name, annotations, args: this.reader.read(args), marks };
    const applied: Candidate[] = [];
    for (const { rule, holds = rule.when?.evaluate(known) ?? NOT_KNOWN } of this.candidates) {
      if (holds === false) continue;
      const candidate = { rule, holds };
      applied.push(candidate);
      if (decides(candidate)) break;
    }
    return verdictOf(applied);
  }
}

function verdictOf(candidates: readonly Candidate[]): RuleVerdict {
  const verdict = { candidates, allowedBy: [] as Rule[], confirm: [] as Rule[], marks: [] as Mark[] };
  for (const candidate of candidates) {
    const { rule } = candidate;
    const action = actionOf(candidate);
    if (action === 'allow') verdict.allowedBy.push(rule);
    else if (action === 'confirm') verdict.confirm.push(rule);
    else if (action === 'mark') verdict.marks.push(rule.mark as Mark);
  }
  return verdict;
}
