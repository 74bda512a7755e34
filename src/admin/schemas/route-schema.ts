import type { ZodType, z } from 'zod';

/**
 * Who may use a route. A `user` is anyone who is signed in. An `owner` owns the server in the route's `:server`
 * parameter. On a route without one it is an owner of any server, and the handler leaves out other servers.
 */
export const ROLES = ['admin', 'auditor', 'owner', 'user'] as const;
export type Role = (typeof ROLES)[number];

/** One route under `/api`. It gives the route's validation, its access check, its types and its OpenAPI entry. */
export interface RouteSchema {
  readonly method: 'GET' | 'POST' | 'PUT' | 'PATCH' | 'DELETE';
  /** After `/api`, with parameters as in `/servers/:server`. */
  readonly path: string;
  readonly roles: readonly [Role, ...Role[]];
  readonly tag: string;
  readonly summary: string;
  readonly params?: ZodType;
  readonly query?: ZodType;
  /** A request without a body is read as `{}`. */
  readonly body?: ZodType;
  /** The body of a success. Fields that it does not name are not sent. */
  readonly response?: ZodType;
  /** The media type of a `Download` that the route can answer with instead. */
  readonly download?: string;
  /** What each status means. The lowest is sent unless the handler sets another. 400, 401 and 403 go without saying. */
  readonly statuses: Readonly<Record<number, string>>;
}

/** What a client sends as a route's `params`, `query` or `body`. */
export type Sent<S extends RouteSchema, Part extends 'params' | 'query' | 'body'> = S[Part] extends ZodType
  ? z.input<S[Part]>
  : undefined;

/** The body of a route's success. */
export type Received<S extends RouteSchema> = S['response'] extends ZodType ? z.output<S['response']> : undefined;

/** Checks a schema's type and keeps its literal types, such as its path. */
export function routeSchema<const S extends RouteSchema>(schema: S): S {
  return schema;
}
