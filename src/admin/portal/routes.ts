import type { Route } from '../api/route.ts';
import type { AdminParts } from '../parts.ts';
import { accountRoutes } from './account-routes.ts';
import { approvalsRoute } from './approvals-route.ts';
import { callRoute } from './call-route.ts';
import { directoryRoutes } from './directory-routes.ts';
import { PortalCallers } from './portal-callers.ts';

/** The routes under `/api/me` that the portal uses. Each is about the signed-in person alone. */
export function portalRoutes(parts: AdminParts): Route[] {
  const callers = new PortalCallers(parts);
  return [directoryRoutes, callRoute, accountRoutes, approvalsRoute].flatMap((routes) => routes(parts, callers));
}
