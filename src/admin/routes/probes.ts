import type { FastifyPluginAsync } from 'fastify';
import type { Registry } from 'prom-client';

const text = (description: string) => ({ description, content: { 'text/plain': { schema: { type: 'string' } } } });

/** Readiness does not depend on Redis or on any server: their outage would make every replica unready at once. */
export function probes(isReady: () => boolean, metrics: Registry): FastifyPluginAsync {
  const schema = (summary: string, response: object) => ({ schema: { summary, tags: ['Probes'], response } });
  return async (app) => {
    app.get('/healthz', schema('Whether the process is alive', { 200: text('It is.') }), async () => 'ok\n');

    app.get(
      '/readyz',
      schema('Whether the replica takes calls', { 200: text('It does.'), 503: text('It is starting or draining.') }),
      async (_request, reply) => (isReady() ? 'ready\n' : reply.code(503).send('not ready\n')),
    );

    app.get('/metrics', schema('Prometheus metrics', { 200: text('The exposition.') }), async (_request, reply) =>
      reply.type(metrics.contentType).send(await metrics.metrics()),
    );
  };
}
