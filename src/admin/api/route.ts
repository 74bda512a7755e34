import type { Readable } from 'node:stream';
import type { FastifyReply, FastifyRequest } from 'fastify';
import type { ZodType, z } from 'zod';
import { wording } from '../../config/validation/schema-problems.ts';
import type { Received, RouteSchema } from '../schemas/route-schema.ts';
import type { Actor } from './actor.ts';
import { ApiError } from './api-error.ts';

type Parsed<T> = T extends ZodType ? z.output<T> : undefined;
type DeepReadonly<T> = T extends object ? { readonly [K in keyof T]: DeepReadonly<T[K]> } : T;

/** A request that has passed the access check and validation. `reply` is for headers and another status. */
export interface RouteInput<S extends RouteSchema> {
  readonly actor: Actor;
  readonly params: Parsed<S['params']>;
  readonly query: Parsed<S['query']>;
  readonly body: Parsed<S['body']>;
  readonly headers: FastifyRequest['headers'];
  readonly reply: FastifyReply;
}

/** A file that a route answers with in place of JSON. Its type is the schema's `download`. */
export class Download {
  constructor(
    readonly filename: string,
    readonly content: string | Readable,
  ) {}
}

type Result<S extends RouteSchema> = S['response'] extends ZodType
  ? Promise<DeepReadonly<Received<S>> | (S['download'] extends string ? Download : never)>
  : Promise<void>;

export interface Route {
  readonly schema: RouteSchema;
  serve(request: FastifyRequest, reply: FastifyReply, actor: Actor): Promise<unknown>;
}

/** Joins a schema to its handler, which gets validated input and must return the schema's response. */
export function route<S extends RouteSchema>(schema: S, handler: (input: RouteInput<S>) => Result<S>): Route {
  return {
    schema,
    async serve(request, reply, actor) {
      const input = {
        actor,
        params: parse(schema.params, request.params),
        query: parse(schema.query, request.query),
        body: parse(schema.body, request.body ?? {}),
        headers: request.headers,
        reply: reply.code(Number(Object.keys(schema.statuses)[0])),
      };
      const result: unknown = await handler(input as RouteInput<S>);
      if (!(result instanceof Download)) return reply.send(schema.response?.parse(result));
      reply.header('content-disposition', `attachment; filename="${result.filename}"`);
      return reply.type(`${schema.download}; charset=utf-8`).send(result.content);
    },
  };
}

function parse(type: ZodType | undefined, value: unknown): unknown {
  const result = type?.safeParse(value, { error: wording, reportInput: true });
  if (!result?.error) return result?.data;
  const problems = result.error.issues.flatMap((issue) => {
    if (issue.code !== 'unrecognized_keys') return { path: issue.path, message: issue.message };
    return issue.keys.map((key) => ({ path: [...issue.path, key], message: 'is not a known field' }));
  });
  const sentences = problems.map(
    ({ path, message }) => `${path.length > 0 ? `"${path.join('.')}"` : 'The request'} ${message}`,
  );
  throw new ApiError(400, sentences.map((sentence) => sentence.replace(/(?<![.?])$/, '.')).join(' '));
}
