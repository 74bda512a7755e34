import type { FastifySchema } from 'fastify';
import { z } from 'zod';
import { registrationRequest } from '../clients/registration.ts';
import { DEFAULT_PATHS, PATHS } from '../paths.ts';

const FORM = 'application/x-www-form-urlencoded';

function texts(required: string[], optional: string[] = []) {
  const properties = Object.fromEntries([...required, ...optional].map((name) => [name, { type: 'string' }]));
  return { type: 'object', required, properties };
}

function route(summary: string, responses: Record<number, string>, more: object = {}): FastifySchema {
  const response = Object.fromEntries(
    Object.entries(responses).map(([status, description]) => [status, { description }]),
  );
  return { summary, tags: ['sign-in'], security: [], response: { ...response, ...PASSING }, ...more };
}

const PASSING = {
  429: { description: 'Too many requests from this address. See `Retry-After`.' },
  503: { description: 'The store or the provider cannot be reached. See `Retry-After`.' },
};
const REFUSED = { 400: 'An error of RFC 6749 §5.2.', 401: 'The client could not be authenticated.' };
const CLIENT = ['client_id', 'client_secret', 'client_assertion', 'client_assertion_type'];
const GRANT = ['code', 'code_verifier', 'redirect_uri', 'refresh_token', 'assertion', 'scope', 'resource'];
const params = texts(['uid']);
const page = { produces: ['text/html'] };

export const SCHEMAS = {
  metadata: route('Authorization server metadata', { 200: 'The metadata (RFC 8414).' }),
  jwks: route('The keys that sign access tokens', { 200: 'A JSON Web Key Set.' }),
  register: route(
    'Register a client',
    { 201: 'The client (RFC 7591).', 400: 'Its metadata cannot be used.' },
    { body: z.toJSONSchema(registrationRequest, { io: 'input', target: 'openapi-3.0' }) },
  ),
  token: route(
    'Get an access token',
    { 200: 'The tokens (RFC 6749 §5.1).', ...REFUSED },
    { consumes: [FORM], body: texts(['grant_type'], [...GRANT, ...CLIENT]) },
  ),
  revoke: route(
    'Revoke a token',
    { 200: 'The token no longer works (RFC 7009).', ...REFUSED },
    { consumes: [FORM], body: texts(['token'], CLIENT) },
  ),
  authorize: route(
    'Ask a person for access',
    { 303: 'To the consent page, or back to the client with an error.', 400: 'A page that says what is wrong.' },
    {
      ...page,
      querystring: texts(
        ['response_type', 'client_id', 'code_challenge', 'code_challenge_method'],
        ['redirect_uri', 'state', 'scope', 'resource'],
      ),
    },
  ),
  resume: route('Return to the client', { 303: 'To its redirect URI, with a code or an error.' }, { ...page, params }),
  consent: route('The consent page', { 200: 'What the client asks for.' }, { ...page, params }),
  decide: route(
    'Allow or deny a client',
    { 303: 'To the provider, or back toward the client.' },
    { ...page, params, consumes: [FORM], body: texts(['csrf'], ['decision', 'code']) },
  ),
  login: route(
    "Sign in to the gateway's own pages",
    { 200: 'A form for a one-time code.', 303: 'To the provider.' },
    { ...page, querystring: texts(['next']) },
  ),
  code: route(
    'Sign in with a one-time code',
    { 303: 'To the page that was asked for.' },
    { ...page, querystring: texts(['next']), consumes: [FORM], body: texts(['csrf', 'code']) },
  ),
  callback: route(
    'Where the provider sends people back',
    { 303: 'Onward, signed in.', 403: 'A page that says why this person may not sign in.' },
    { ...page, querystring: texts(['state'], ['code', 'iss', 'error']) },
  ),
};

/** The paths that an endpoint is served at, each with its schema. */
export function routesOf(name: keyof typeof PATHS & keyof typeof SCHEMAS): [string, FastifySchema][] {
  const routes: [string, FastifySchema][] = [[PATHS[name], SCHEMAS[name]]];
  return name in DEFAULT_PATHS
    ? [...routes, [DEFAULT_PATHS[name as keyof typeof DEFAULT_PATHS], { hide: true }]]
    : routes;
}
