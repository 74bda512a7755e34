// Builds the OpenAPI description from the routes of a real gateway, which is put together and never listens.
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import swagger from '@fastify/swagger';
import Fastify from 'fastify';
import { z } from 'zod';
import { serverEntry } from '../dist/admin/schemas/server-edits.js';
import { assemble } from '../dist/app.js';
import { configSchema } from '../dist/config/schema/config.js';
import { server } from '../dist/config/schema/servers.js';
import { UNCOMPILED } from '../dist/net/uncompiled.js';
import { GATEWAY_INFO } from '../dist/protocol/versions.js';
import { Telemetry } from '../dist/telemetry/telemetry.js';

const PUBLIC = [{ url: 'http://localhost:8080', description: 'The public port' }];
const ADMIN = [{ url: 'http://localhost:9090', description: 'The admin port' }];
const bearer = (description) => ({ type: 'http', scheme: 'bearer', description });

const problem = z.object({ error: z.string().describe('What went wrong, and what to do.') });

function jsonSchema(type, io = 'input') {
  const override = ({ zodSchema, jsonSchema: json }) =>
    zodSchema === serverEntry && Object.assign(json, jsonSchema(server));
  return { ...z.toJSONSchema(type, { io, override }), $schema: undefined };
}

/** Turns a schema from src/admin/schemas into the form that @fastify/swagger reads. */
function schemaOf({ summary, tag, roles, params, query, body, response = z.null(), download, statuses }) {
  const all = {
    ...((query || body) && { 400: 'The request is invalid.' }),
    401: 'The admin token is missing or wrong, or no one is signed in.',
    403: 'The person has none of the roles in `x-roles`, or the request comes from another site.',
    ...statuses,
  };
  const responses = Object.entries(all).map(([status, description]) => {
    const schema = jsonSchema(status < 300 ? response : problem, 'output');
    if (status >= 300 || !download) return [status, { ...schema, description }];
    const content = { 'application/json': { schema }, [download]: { schema: { type: 'string' } } };
    return [status, { description, content }];
  });
  return {
    summary,
    tags: [tag],
    'x-roles': roles,
    servers: [...ADMIN, ...PUBLIC],
    security: [{ adminToken: [] }, { browserSession: [] }],
    ...(params && { params: jsonSchema(params) }),
    ...(query && { querystring: jsonSchema(query) }),
    ...(body && { body: jsonSchema(body) }),
    response: Object.fromEntries(responses),
  };
}

async function routesOf(listener, servers) {
  const routes = [];
  listener.addHook(
    'onRoute',
    ({ method, url, config, schema = config?.routeSchema && schemaOf(config.routeSchema) }) => {
      for (const each of [method].flat()) {
        if (each !== 'HEAD' && each !== 'OPTIONS') routes.push({ method: each, url, schema: { servers, ...schema } });
      }
    },
  );
  await listener.ready();
  return routes.filter(({ schema }) => !schema.hide);
}

async function describe(routes) {
  const app = Fastify({ ...UNCOMPILED, exposeHeadRoutes: false });
  const securitySchemes = {
    accessToken: bearer('An OAuth access token.'),
    adminToken: bearer('`admin.token`, on the admin port.'),
    browserSession: {
      type: 'apiKey',
      in: 'cookie',
      name: '__Host-portico-session',
      description: "The gateway's own sign-in, on the public port.",
    },
  };
  const info = { title: 'Portico', version: GATEWAY_INFO.version, license: { name: 'MIT', identifier: 'MIT' } };
  await app.register(swagger, { openapi: { openapi: '3.1.0', info, components: { securitySchemes } } });
  for (const { method, url, schema } of routes) {
    if (!schema.summary) throw new Error(`${method} ${url} has no summary in its schema.`);
    app.route({ method, url, schema, handler() {} });
  }
  await app.ready();
  return app.swagger();
}

export async function openApi() {
  const stateDir = mkdtempSync(join(tmpdir(), 'portico-openapi-'));
  const config = configSchema.parse({ mcpServers: {}, stateDir });
  const { ingress, admin, close } = await assemble(config, new Telemetry(config, 2), () => false);
  try {
    const routes = await Promise.all([routesOf(ingress.listener, PUBLIC), routesOf(admin.listener, ADMIN)]);
    // Some routes are on both ports, and OpenAPI has one entry for a method and path.
    return await describe(new Map(routes.flat().map((route) => [`${route.method} ${route.url}`, route])).values());
  } finally {
    await close();
    rmSync(stateDir, { recursive: true });
  }
}
