// Runs in a thread of its own, since a server's schema and a caller's arguments can take any time together.
import { createContext, Script } from 'node:vm';
import { parentPort } from 'node:worker_threads';
import { Ajv, type ErrorObject, type Options, type ValidateFunction } from 'ajv';
import { Ajv2019 } from 'ajv/dist/2019.js';
import { Ajv2020 } from 'ajv/dist/2020.js';
import { LRUCache } from 'lru-cache';

export interface Job {
  readonly schema: string;
  readonly args: string;
}

/** With neither field, the arguments are valid. */
export interface ValidationResult {
  readonly invalid?: string;
  /** Why they could not be checked. */
  readonly unchecked?: string;
}

const DEADLINE_MS = 1000;
const MAX_FINDING_LENGTH = 1000;

/** Patterns from other languages often have escapes, such as `\_`, that only the older syntax takes. */
const regExp = (pattern: string) =>
  new RegExp(pattern, /\\[pP]\{|\\u\{|[\u{10000}-\u{10ffff}]/u.test(pattern) ? 'u' : '');

/** There is no `loadSchema`, so a `$ref` to another document is an error and is never fetched. */
const OPTIONS: Options = {
  strict: false,
  meta: false,
  validateSchema: false,
  validateFormats: false,
  ownProperties: true,
  logger: false,
  code: { regExp: Object.assign(regExp, { code: 'regExp' }) },
};

const compiled = new LRUCache<string, ValidateFunction>({
  max: 1000,
  maxSize: 4 * 1024 * 1024,
  sizeCalculation: (_, schema) => schema.length,
});
/** Only `vm` can interrupt a regular expression. It is no sandbox here. */
const context = createContext({});
const runJob = new Script('job()');

/** Each schema gets its own instance, so that one server's `$id` cannot stand in for another's. */
function compile(text: string): ValidateFunction {
  const schema = { ...JSON.parse(text), $async: false };
  const dialect = String(schema.$schema);
  const Dialect = /draft-0\d/.test(dialect) ? Ajv : dialect.includes('2019-09') ? Ajv2019 : Ajv2020;
  return new Dialect(OPTIONS).removeKeyword('id').compile(schema);
}

function describe({ instancePath, message, params }: ErrorObject): string {
  const detail = params.additionalProperty ?? params.unevaluatedProperty ?? params.allowedValues;
  return `arguments${instancePath} ${message}${detail === undefined ? '' : ` (${JSON.stringify(detail)})`}`;
}

function check({ schema, args }: Job): ValidationResult {
  const inTime = <T>(job: () => T): T => runJob.runInContext(Object.assign(context, { job }), { timeout: DEADLINE_MS });
  try {
    const validate = compiled.get(schema) ?? inTime(() => compile(schema));
    compiled.set(schema, validate);
    if (inTime(() => validate(JSON.parse(args)))) return {};
    return { invalid: (validate.errors ?? []).map(describe).join('; ').slice(0, MAX_FINDING_LENGTH) };
  } catch (error) {
    const { code, message } = error as NodeJS.ErrnoException;
    const late = code === 'ERR_SCRIPT_EXECUTION_TIMEOUT';
    return { unchecked: late ? `it took over ${DEADLINE_MS / 1000} s` : message.slice(0, MAX_FINDING_LENGTH) };
  }
}

parentPort?.on('message', (job: Job) => parentPort?.postMessage(check(job)));
