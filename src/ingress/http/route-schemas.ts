import type {} from '@fastify/swagger';
import type { FastifySchema } from 'fastify';
import type { Transport } from '../../auth/resources.ts';
import { JSON_TYPE, SSE_TYPE } from '../../protocol/http/headers.ts';

const message = { type: 'object', description: 'One JSON-RPC 2.0 message.', additionalProperties: true };
const json = { [JSON_TYPE]: { schema: message } };
const stream = { [SSE_TYPE]: { schema: { type: 'string', description: 'One JSON-RPC message in each event.' } } };
const text = (description: string) => ({ type: 'string', description });
const refusal = (description: string) => ({ description, content: json });

const REFUSALS = {
  401: refusal('The token is missing or invalid. `WWW-Authenticate` says where to sign in.'),
  403: refusal('The origin is not allowed, or the token lacks the scopes that `WWW-Authenticate` names.'),
  404: refusal('The endpoint, the method or the session is unknown.'),
  429: refusal('A limit was reached. See `Retry-After` and `RateLimit`.'),
  503: refusal('The gateway is overloaded, or cannot reach what it needs. See `Retry-After`.'),
};

const OPERATIONS: Record<string, FastifySchema> = {
  POST: {
    summary: 'Send an MCP message',
    headers: {
      type: 'object',
      properties: {
        'MCP-Protocol-Version': text('The version in `_meta`, or the one that `initialize` agreed.'),
        'Mcp-Method': text('The method in the body. Required of modern requests.'),
        'Mcp-Name': text('The name, URI or task id in the body. Required of modern requests that have one.'),
      },
    },
    body: message,
    response: {
      200: { description: 'The response, alone or at the end of a stream.', content: { ...json, ...stream } },
      202: { description: 'The notification was accepted.', type: 'null' },
      400: refusal('The message is malformed, or its headers disagree with it.'),
      413: refusal('The body is too large.'),
      415: refusal('The body is not plain JSON.'),
      ...REFUSALS,
    },
  },
  GET: {
    summary: "Open the stream of a legacy host's session",
    response: {
      200: { description: 'Messages that belong to no call.', content: stream },
      405: refusal('The request names no session.'),
      ...REFUSALS,
    },
  },
  DELETE: {
    summary: "End a legacy host's session",
    response: {
      204: { description: 'The session has ended.', type: 'null' },
      405: refusal('The request names no session.'),
      ...REFUSALS,
    },
  },
};

const SSE_OPERATIONS: Record<string, FastifySchema> = {
  GET: {
    summary: 'Open the stream of a host that speaks only HTTP+SSE',
    response: {
      200: { description: 'An `endpoint` event with the URL to post to, then every message.', content: stream },
      ...REFUSALS,
    },
  },
  POST: {
    summary: 'Send an MCP message whose reply goes on an HTTP+SSE stream',
    querystring: {
      type: 'object',
      required: ['sessionId'],
      properties: { sessionId: text("From the stream's `endpoint` event.") },
    },
    body: message,
    response: {
      202: { description: 'The message was accepted.', type: 'null' },
      400: refusal('The message is malformed.'),
      ...REFUSALS,
    },
  },
};

export function mcpRouteSchema(transport: Transport, method: string, url: string): FastifySchema {
  const operation = (transport === 'sse' ? SSE_OPERATIONS : OPERATIONS)[method];
  if (!operation) return { hide: true };
  const params = { type: 'object', properties: { name: text('A server or a group.') } };
  return { ...operation, tags: ['MCP'], security: [{ accessToken: [] }], ...(url.includes(':') && { params }) };
}
