const MAX_CAUSE_DEPTH = 4;
const MAX_ERRORS = 4;
const MAX_TEXT_LENGTH = 2000;

const SECRETS: readonly [RegExp, string][] = [
  [/\b(Bearer|Basic) [\w.~+/=-]{12,}/gi, '$1 [hidden]'],
  [/\beyJ[\w-]+\.[\w.-]+/g, '[hidden]'],
  [/(:\/\/)[^\s/]*@/g, '$1[hidden]@'],
  [/(:\/\/[^\s?]*\?)[^\s"')]+/g, '$1[hidden]'],
];

export interface ErrorSummary {
  type?: string;
  message: string;
  code?: string | number;
  stack?: string;
  cause?: ErrorSummary;
  errors?: ErrorSummary[];
}

/**
 * What the log shows of an error. Libraries attach requests, replies, claims and Redis commands to their errors, so
 * only known fields are copied.
 */
export function summarise(error: unknown, depth = 0): ErrorSummary {
  if (typeof error !== 'object' || error === null) return { message: hideSecrets(String(error)) };
  const { message, code, stack, cause, errors } = error as Record<string, unknown>;
  const summary: ErrorSummary = {
    type: error.constructor?.name,
    message: typeof message === 'string' ? hideSecrets(message) : '',
  };
  // An error with a code is an expected one, so its stack is left out.
  if (typeof code === 'string' || typeof code === 'number') summary.code = code;
  else if (typeof stack === 'string' && depth === 0) summary.stack = hideSecrets(stack);
  if (depth >= MAX_CAUSE_DEPTH) return summary;
  if (cause instanceof Error || typeof cause === 'string') summary.cause = summarise(cause, depth + 1);
  if (error instanceof AggregateError && Array.isArray(errors))
    summary.errors = errors.slice(0, MAX_ERRORS).map((inner) => summarise(inner, depth + 1));
  return summary;
}

/** An error and its causes, on one line for a person. */
export function reasonOf(error: unknown): string {
  const words = ({ message, cause, errors = [] }: ErrorSummary): string[] => [
    message,
    ...(cause ? [cause] : errors).flatMap(words),
  ];
  return words(summarise(error)).filter(Boolean).join(': ');
}

/** Hides tokens, and the passwords and queries of URLs. */
export function hideSecrets(text: string): string {
  return SECRETS.reduce((rest, [secret, hidden]) => rest.replace(secret, hidden), text.slice(0, MAX_TEXT_LENGTH));
}
