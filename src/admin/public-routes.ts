import type { FastifyPluginAsync } from 'fastify';
import { api } from './api/api.ts';
import { byBrowserSession } from './api/browser-session.ts';
import type { Route } from './api/route.ts';
import type { AdminParts } from './parts.ts';
import { consoleRoutes } from './routes/console.ts';
import { meRoute } from './routes/me.ts';
import { assetRoutes, sendPage } from './web-files.ts';

/** The portal, the API and the console on the public port. Without `admin.access`, the API has only the routes for a person's own things. */
export function publicRoutes(parts: AdminParts, routes: readonly Route[]): FastifyPluginAsync {
  const { config, signIn, telemetry } = parts;
  const { access } = config.admin;
  const served = routes.filter(({ schema }) => access || schema.roles.includes('user'));
  return async (app) => {
    app.register(assetRoutes);
    app.get('/', { schema: { hide: true } }, (_request, reply) => sendPage(reply, 'portal'));
    if (!signIn.available) return;
    app.register(api([...served, meRoute(served)], byBrowserSession(parts), telemetry.log), { prefix: '/api' });
    if (access) app.register(consoleRoutes(signIn));
  };
}
