import type { FastifyPluginAsync, FastifyRequest } from 'fastify';
import type { ZodType } from 'zod';
import { Fault } from '../protocol/errors.ts';
import { digest, hasDigest } from '../runtime/digest.ts';
import type { Log } from '../telemetry/log.ts';

const MAX_FORWARDED_LENGTH = 256;

/** A refusal by the admin API. */
export class ApiError extends Error {
  constructor(
    readonly statusCode: number,
    message: string,
  ) {
    super(message);
  }
}

interface Description {
  summary: string;
  tag: string;
  /** What each parameter of the path means. */
  params?: Record<string, string>;
  query?: ZodType;
  body?: ZodType;
  /** For each status, what it means, and for a success its body. */
  responses: Record<number, string | [string, ZodType]>;
}

/** A route's part of the OpenAPI file, which scripts/openapi.js writes. Handlers check their input with `parsed`. */
export function described(description: Description): { config: object } {
  return { config: { description } };
}

export function parsed<T>(type: ZodType<T>, value: unknown): T {
  const result = type.safeParse(value);
  if (result.success) return result.data;
  const problems = result.error.issues.map(({ path, message }) => `${path.join('.') || 'The body'}: ${message}`);
  throw new ApiError(400, problems.join('; '));
}

/** Who made a change, for its audit record. The one audited can write any header, so `address` is always the peer's. */
export function author({ ip, headers }: FastifyRequest): { address: string; forwardedFor: string | undefined } {
  return { address: ip, forwardedFor: headers['x-forwarded-for']?.toString().slice(-MAX_FORWARDED_LENGTH) };
}

/** What every route under `/api` shares: the token, JSON bodies and the form of errors. */
export function api(token: string | undefined, routes: readonly FastifyPluginAsync[], log: Log): FastifyPluginAsync {
  return async (app) => {
    // `curl -d` labels JSON as a form, and sends no body at all for an action that needs none.
    app.removeAllContentTypeParsers();
    app.addContentTypeParser('*', { parseAs: 'string' }, async (_request: unknown, text: string) => {
      try {
        return text === '' ? undefined : JSON.parse(text);
      } catch {
        throw new ApiError(400, 'The body is not valid JSON.');
      }
    });

    app.addHook('onRequest', async (request, reply) => {
      reply.header('cache-control', 'no-store');
      if (token === undefined) throw new ApiError(404, 'The admin API is off. Set admin.token to turn it on.');
      const sent = /^bearer +(.+)$/i.exec(request.headers.authorization ?? '')?.[1] ?? '';
      if (hasDigest(sent, digest(token))) return;
      reply.header('www-authenticate', 'Bearer');
      throw new ApiError(401, 'Send the admin token as "Authorization: Bearer <token>".');
    });
    app.setNotFoundHandler(() => {
      throw new ApiError(404, 'The admin API has no such route.');
    });
    app.setErrorHandler((error: Error & { statusCode?: number }, _request, reply) => {
      if (error.statusCode && error.statusCode < 500)
        return reply.code(error.statusCode).send({ error: error.message });
      const fault = Fault.from(error);
      if (fault.kind === 'internal') log.error({ err: error }, fault.message);
      const status = fault.kind === 'internal' ? 500 : fault.status === 200 ? 502 : fault.status;
      return reply
        .code(status)
        .headers(fault.details.headers ?? {})
        .send({ error: fault.message });
    });
    for (const each of routes) app.register(each);
  };
}
