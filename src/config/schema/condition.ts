import { createRequire } from 'node:module';
import type * as Cel from '@bufbuild/cel';
import type * as Extensions from '@bufbuild/cel/ext';

const VARIABLES = ['claims', 'client', 'server', 'method', 'name', 'annotations', 'args', 'marks'] as const;
const TYPE_NAMES = ['int', 'uint', 'double', 'bool', 'string', 'bytes', 'list', 'map', 'null_type', 'type'];

export type Variable = (typeof VARIABLES)[number];
export type Value = Cel.CelInput;
export type Variables = Partial<Record<Variable, Value>>;

type Expr = NonNullable<ReturnType<typeof Cel.parse>['expr']>;

let loaded: ReturnType<typeof load> | undefined;

/** A CEL expression, compiled: a rule's `when`, or a fixed argument's `from`. */
export class Condition {
  readonly variables = new Set<Variable>();
  /** The members of `args` that it reads. Absent when it may read any. */
  arguments: Set<string> | undefined = new Set();
  /** Its field names and strings: all the keys that it can look for. */
  readonly words = new Set<string>();
  // Private, so that a reload finds two conditions equal when their text is.
  readonly #evaluate: (known: Variables, complete: boolean) => Cel.CelResult;

  /** Throws an error that says what is wrong with the text. */
  constructor(readonly text: string) {
    loaded ??= load();
    const { cel, env, unknown } = loaded;
    const parsed = cel.parse(text);
    this.#read(parsed.expr, TYPE_NAMES, env);
    const program = cel.plan(env, parsed);
    this.#evaluate = (known, complete) => program(complete ? known : { ...unknown, ...known });
  }

  /**
   * `undefined` when the answer depends on a variable that is not known yet. Those are bound to errors, which CEL's
   * `&&` and `||` absorb exactly when the other side decides.
   */
  evaluate(known: Variables): boolean | undefined | Error {
    let complete = true;
    for (const variable of this.variables) complete &&= known[variable] !== undefined;
    const result = this.#evaluate(known, complete);
    if (typeof result === 'boolean') return result;
    if (!complete) return undefined;
    return result instanceof Error ? result : new Error('the result is not true or false');
  }

  /** The result as `toBytes` writes it. Throws if there is none, or JSON cannot hold it. */
  valueFor(known: Variables): unknown {
    return plainValue(this.#evaluate(known, true));
  }

  toJSON(): string {
    return this.text;
  }

  /** Notes what the expression reads, and refuses names that it could never resolve. */
  #read(expr: Expr | undefined, locals: readonly string[], env: Cel.CelEnv): void {
    const node = expr?.exprKind;
    const [owner, key] = accessOf(expr);
    const word = key ?? stringOf(expr);
    if (word !== undefined) this.words.add(word);
    if (key !== undefined && nameOf(owner) === 'args' && !locals.includes('args')) {
      this.variables.add('args');
      this.arguments?.add(key);
      return;
    }
    const name = nameOf(expr);
    if (name !== undefined && !locals.includes(name)) {
      const variable = VARIABLES.find((each) => each === name);
      if (!variable) throw new Error(`"${name}" is not one of ${VARIABLES.join(', ')}`);
      if (variable === 'args') this.arguments = undefined;
      this.variables.add(variable);
    }
    const called = node?.case === 'callExpr' ? node.value.function : '';
    if (/^[a-z]/i.test(called) && !env.funcs.find(called)) throw new Error(`there is no function "${called}"`);
    if (node?.case === 'comprehensionExpr') {
      this.#read(node.value.loopStep, [...locals, node.value.iterVar, node.value.accuVar], env);
    }
    for (const operand of operandsOf(expr)) this.#read(operand, locals, env);
  }
}

function plainValue(value: Cel.CelResult): unknown {
  const { cel } = loaded as ReturnType<typeof load>;
  if (value instanceof Error) throw value;
  if (typeof value === 'bigint') return Buffer.from(String(value));
  if (value === null || typeof value !== 'object') return value;
  if (cel.isCelList(value)) return Array.from(value, plainValue);
  if (cel.isCelMap(value)) return Object.fromEntries(Array.from(value, ([key, member]) => [key, plainValue(member)]));
  throw new Error('the result is not a JSON value');
}

function operandsOf(expr: Expr | undefined): (Expr | undefined)[] {
  const node = expr?.exprKind;
  switch (node?.case) {
    case 'selectExpr':
      return [node.value.operand];
    case 'callExpr':
      return [node.value.target, ...node.value.args];
    case 'listExpr':
      return node.value.elements;
    case 'structExpr':
      return node.value.entries.flatMap(({ keyKind, value }) => [
        keyKind.case === 'mapKey' ? keyKind.value : undefined,
        value,
      ]);
    case 'comprehensionExpr':
      return [node.value.iterRange];
    default:
      return [];
  }
}

/** The two parts of `owner.key` or `owner['key']`. */
function accessOf(expr: Expr | undefined): [owner?: Expr, key?: string] {
  const node = expr?.exprKind;
  if (node?.case === 'selectExpr') return [node.value.operand, node.value.field];
  if (node?.case !== 'callExpr' || node.value.function !== '_[_]') return [];
  return [node.value.args[0], stringOf(node.value.args[1])];
}

function nameOf(expr: Expr | undefined): string | undefined {
  return expr?.exprKind.case === 'identExpr' ? expr.exprKind.value.name : undefined;
}

function stringOf(expr: Expr | undefined): string | undefined {
  const constant = expr?.exprKind.case === 'constExpr' ? expr.exprKind.value.constantKind : undefined;
  return constant?.case === 'stringValue' ? constant.value : undefined;
}

/** The library is heavy and a config is read synchronously, so it is required when the first condition is met. */
function load() {
  const require = createRequire(import.meta.url);
  const cel: typeof Cel = require('@bufbuild/cel');
  const { strings }: typeof Extensions = require('@bufbuild/cel/ext');
  const notKnown = cel.celError('not known yet') as unknown as Value;
  const unknown = Object.fromEntries(VARIABLES.map((name) => [name, notKnown]));
  return { cel, unknown, env: cel.celEnv({ funcs: [...strings, ...strictEquality(cel)] }) };
}

/** In plain CEL `"5" == 5` is false, while many servers read the one as the other. Here it is an error. */
function strictEquality({ celEnv, celFunc, celType, listType, CelScalar: { BOOL, DYN } }: typeof Cel): Cel.CelFunc[] {
  const standard = celEnv().funcs.find('_==_');
  const kindOf = (value: Cel.CelValue) => celType(value).name.replace(/^(u?int|double)$/, 'number');
  const differ = (a: Cel.CelValue, b: Cel.CelValue) => a !== null && b !== null && kindOf(a) !== kindOf(b);
  const same = (a: Cel.CelValue, b: Cel.CelValue) => standard?.call(0, undefined, [a, b]) === true;
  const equals = (a: Cel.CelValue, b: Cel.CelValue) => {
    if (typeof a === typeof b && typeof a !== 'object') return a === b;
    if (differ(a, b)) throw new Error(`a ${kindOf(a)} is compared with a ${kindOf(b)}`);
    return same(a, b);
  };
  const isIn = (value: Cel.CelValue, list: Cel.CelList) => {
    const items = [...list];
    return items.some((item) => same(value, item)) || items.some((item) => equals(value, item));
  };
  return [
    celFunc('_==_', [DYN, DYN], BOOL, equals),
    celFunc('_!=_', [DYN, DYN], BOOL, (a, b) => !equals(a, b)),
    celFunc('@in', [DYN, listType(DYN)], BOOL, isIn),
  ];
}
