import type { FastifyInstance, FastifyPluginAsync } from 'fastify';
import type { Auth } from '../auth/auth.ts';
import type { Config } from '../config/schema/config.ts';
import type { Pipeline } from '../gateway/pipeline/pipeline.ts';
import type { ByteBudget } from '../runtime/byte-budget.ts';
import type { State } from '../state/state.ts';
import type { Telemetry } from '../telemetry/telemetry.ts';
import { McpEndpoint } from './endpoint.ts';
import { InFlight } from './http/in-flight.ts';
import { createListener } from './http/listener.ts';
import { LoadShedding } from './http/load-shedding.ts';
import { OriginGuard } from './http/origin.ts';

export interface IngressParts {
  readonly config: Config;
  readonly auth: Auth;
  readonly pipeline: Pipeline;
  readonly budget: ByteBudget;
  readonly state: State;
  readonly telemetry: Telemetry;
  /** The public routes that are not MCP. */
  readonly plugins: readonly FastifyPluginAsync[];
}

export interface Ingress {
  readonly listener: FastifyInstance;
  readonly inFlight: InFlight;
}

export function createIngress(parts: IngressParts): Ingress {
  const { config, auth, telemetry, plugins } = parts;
  const { bounds, publicUrl } = config;
  const origins = new OriginGuard(config);
  const shedding = new LoadShedding(bounds.eventLoopDelay, telemetry);
  const inFlight = new InFlight(bounds, telemetry);
  const endpoint = new McpEndpoint({ ...parts, publicUrl, bounds, origins, shedding, inFlight });
  const listener = createListener(config, endpoint, origins, plugins, telemetry.log);
  // Cloud balancers probe only the port that they serve, and by address, so the Host header is not checked.
  listener.get('/readyz', { schema: { hide: true }, exposeHeadRoute: true }, async (_request, reply) => {
    reply.header('cache-control', 'no-store');
    return inFlight.draining ? reply.code(503).send('not ready\n') : 'ready\n';
  });
  listener.addHook('onClose', async () => shedding.close());
  auth.revocations.onRevoked(() => inFlight.cancelRevoked((caller) => auth.revocations.matches(caller)));
  auth.keys.onEnded((ended) => inFlight.cancelRevoked((caller) => caller === ended));
  return { listener, inFlight };
}
