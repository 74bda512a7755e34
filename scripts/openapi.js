// Builds the OpenAPI description from the routes of a real gateway, which is put together and never listens.
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import swagger from '@fastify/swagger';
import Fastify from 'fastify';
import { z } from 'zod';
import { assemble } from '../dist/app.js';
import { configSchema } from '../dist/config/schema/config.js';
import { UNCOMPILED } from '../dist/net/uncompiled.js';
import { GATEWAY_INFO } from '../dist/protocol/versions.js';
import { Telemetry } from '../dist/telemetry/telemetry.js';

const PUBLIC = [{ url: 'http://localhost:8080', description: 'The public port' }];
const ADMIN = [{ url: 'http://localhost:9090', description: 'The admin port' }];
const bearer = (description) => ({ type: 'http', scheme: 'bearer', description });

const problem = z.object({ error: z.string().describe('What went wrong, and what to do.') });

/** The admin API describes its routes in zod. */
function schemaOf({ summary, tag, params, query, body, responses }) {
  const jsonSchema = (type) => ({ ...z.toJSONSchema(type, { io: 'input' }), $schema: undefined });
  const answers = { 401: 'The admin token is missing or wrong.', ...responses };
  const response = Object.entries(answers).map(([status, said]) => {
    const [description, type] = typeof said === 'string' ? [said, status === '204' ? z.null() : problem] : said;
    return [status, { ...jsonSchema(type), description }];
  });
  const path = Object.entries(params ?? {}).map(([name, description]) => [name, { type: 'string', description }]);
  return {
    summary,
    tags: [tag],
    security: [{ adminToken: [] }],
    ...(params && { params: { type: 'object', properties: Object.fromEntries(path) } }),
    ...(query && { querystring: jsonSchema(query) }),
    ...(body && { body: jsonSchema(body) }),
    response: Object.fromEntries(response),
  };
}

async function routesOf(listener, servers) {
  const routes = [];
  listener.addHook(
    'onRoute',
    ({ method, url, config, schema = config?.description && schemaOf(config.description) }) => {
      for (const each of [method].flat()) {
        if (each !== 'HEAD' && each !== 'OPTIONS') routes.push({ method: each, url, schema: { ...schema, servers } });
      }
    },
  );
  await listener.ready();
  return routes.filter(({ schema }) => !schema.hide);
}

async function describe(routes) {
  const app = Fastify({ ...UNCOMPILED, exposeHeadRoutes: false });
  const securitySchemes = { accessToken: bearer('An OAuth access token.'), adminToken: bearer('`admin.token`.') };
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
    return await describe(routes.flat());
  } finally {
    await close();
    rmSync(stateDir, { recursive: true });
  }
}
