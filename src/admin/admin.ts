import { randomBytes } from 'node:crypto';
import Fastify, { type FastifyInstance, type FastifyPluginAsync } from 'fastify';
import { isLoopback } from '../net/addresses.ts';
import { UNCOMPILED } from '../net/uncompiled.ts';
import { byAdminToken } from './api/admin-token.ts';
import { api } from './api/api.ts';
import type { AdminParts } from './parts.ts';
import { portalRoutes } from './portal/routes.ts';
import { publicRoutes } from './public-routes.ts';
import type { ConfigStatus } from './replica-troubles.ts';
import { Replicas } from './replicas.ts';
import { accessRoutes } from './routes/access.ts';
import { consoleRoutes } from './routes/console.ts';
import { gatewayInfoRoutes } from './routes/gateway-info.ts';
import { historyRoutes } from './routes/history.ts';
import { keyRoutes } from './routes/keys.ts';
import { meRoute, signOutRoute } from './routes/me.ts';
import { pinRoutes } from './routes/pins.ts';
import { probes } from './routes/probes.ts';
import { revocationRoutes } from './routes/revocations.ts';
import { serverEditRoutes } from './routes/server-edits.ts';
import { serverRoutes } from './routes/servers.ts';
import { troubleRoutes } from './routes/troubles.ts';
import { ServerProbe } from './servers/server-probe.ts';
import { createReporter } from './servers/server-report.ts';
import { trafficRoutes } from './traffic/routes.ts';
import { sampleWhileOpen } from './traffic/sampler.ts';
import { TrafficSamples } from './traffic/samples.ts';
import { assetRoutes } from './web-files.ts';

export interface Admin {
  readonly listener: FastifyInstance;
  /** What the public port serves of the API and the console. */
  readonly publicRoutes: FastifyPluginAsync;
  /** The admin token, when the gateway made it up. */
  readonly generatedToken: string | undefined;
  /** For `GET /api/troubles`. */
  reportConfig(status: ConfigStatus): void;
}

/** The admin port. Without a token in the config, the API is on only where no other machine can reach it. */
export function createAdmin(parts: AdminParts): Admin {
  const { config, state, registry, gateway, budget, telemetry, isReady } = parts;
  const { host, token } = config.admin;
  const generatedToken = token === undefined && isLoopback(host) ? randomBytes(24).toString('base64url') : undefined;
  const listener = Fastify({ ...UNCOMPILED, forceCloseConnections: true, requestTimeout: config.bounds.slowSender });
  const probe = new ServerProbe(gateway.catalog, budget);
  const replicas = new Replicas(state, registry, probe);
  const samples = new TrafficSamples(state.store, state.members.id);
  sampleWhileOpen(listener, samples, telemetry);

  listener.register(probes(isReady, telemetry.registry));
  listener.register(assetRoutes);
  listener.register(consoleRoutes());
  const reportOn = createReporter(parts, probe, replicas);
  const routes = [
    gatewayInfoRoutes(parts, replicas),
    trafficRoutes(samples, telemetry.registry),
    troubleRoutes(parts, replicas, reportOn),
    serverRoutes(parts, reportOn),
    historyRoutes(parts.history),
    serverEditRoutes(parts),
    pinRoutes(parts),
    accessRoutes(parts),
    revocationRoutes(parts.auth.revocations),
    keyRoutes(parts),
    signOutRoute(parts.signIn),
    portalRoutes(parts),
  ].flat();
  listener.register(api([...routes, meRoute(routes)], byAdminToken(token ?? generatedToken), telemetry.log), {
    prefix: '/api',
  });
  return {
    listener,
    generatedToken,
    publicRoutes: publicRoutes(parts, routes),
    reportConfig: (status) => replicas.reportConfig(status),
  };
}
