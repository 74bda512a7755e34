import { OAuthError } from '../oauth-error.ts';

/** The parameters of a query or a form, as Fastify parsed them. An empty one counts as absent (RFC 6749 §3.1). */
export class Parameters {
  constructor(private readonly parsed: unknown) {}

  /** The distinct values of a parameter that may be repeated. */
  all(name: string): string[] {
    const given = (this.parsed as Record<string, string | string[] | undefined> | undefined)?.[name] ?? [];
    return [...new Set([given].flat())].filter((value) => value !== '');
  }

  optional(name: string): string | undefined {
    const [value, another] = this.all(name);
    if (another !== undefined) throw new OAuthError('invalid_request', `The ${name} parameter has several values.`);
    return value;
  }

  required(name: string): string {
    const value = this.optional(name);
    if (value === undefined) throw new OAuthError('invalid_request', `The ${name} parameter is missing.`);
    return value;
  }
}
