import { randomBytes } from 'node:crypto';
import Fastify, { type FastifyInstance } from 'fastify';
import { isLoopback } from '../net/addresses.ts';
import { UNCOMPILED } from '../net/uncompiled.ts';
import { byAdminToken } from './api/admin-token.ts';
import { api } from './api/api.ts';
import type { AdminParts } from './parts.ts';
import { Replicas } from './replicas.ts';
import { accessRoutes } from './routes/access.ts';
import { consoleRoutes } from './routes/console.ts';
import { gatewayInfoRoutes } from './routes/gateway-info.ts';
import { historyRoutes } from './routes/history.ts';
import { keyRoutes } from './routes/keys.ts';
import { pinRoutes } from './routes/pins.ts';
import { probes } from './routes/probes.ts';
import { revocationRoutes } from './routes/revocations.ts';
import { serverRoutes } from './routes/servers.ts';
import { sampleWhileOpen } from './sampler.ts';
import { ServerProbe } from './server-probe.ts';
import { createReporter } from './server-report.ts';
import { History } from './traffic/history.ts';
import { trafficRoutes } from './traffic/routes.ts';

export interface Admin {
  readonly listener: FastifyInstance;
  /** The admin token, when the gateway made it up. */
  readonly generatedToken: string | undefined;
}

/** The admin port. Without a token in the config, the API is on only where no other machine can reach it. */
export function createAdmin(parts: AdminParts): Admin {
  const { config, state, registry, gateway, budget, telemetry, isReady } = parts;
  const { host, token } = config.admin;
  const generatedToken = token === undefined && isLoopback(host) ? randomBytes(24).toString('base64url') : undefined;
  const listener = Fastify({ ...UNCOMPILED, forceCloseConnections: true, requestTimeout: config.bounds.slowSender });
  const checkups = new ServerProbe(gateway.catalog, budget);
  const replicas = new Replicas(state, registry, checkups);
  const history = new History(state.store, state.members.id);
  sampleWhileOpen(listener, history, telemetry);

  listener.register(probes(isReady, telemetry.registry));
  listener.register(consoleRoutes);
  const routes = [
    gatewayInfoRoutes(parts, replicas),
    trafficRoutes(history, telemetry.registry),
    serverRoutes(parts, createReporter(parts, checkups, replicas)),
    historyRoutes(parts.history),
    pinRoutes(parts),
    accessRoutes(parts),
    revocationRoutes(parts.auth.revocations),
    keyRoutes(parts),
  ].flat();
  listener.register(api(routes, byAdminToken(token ?? generatedToken), telemetry.log), { prefix: '/api' });
  return { listener, generatedToken };
}
