import type { Actor } from '../api/actor.ts';
import { type Route, route } from '../api/route.ts';
import type { AdminParts } from '../parts.ts';
import type { Replicas } from '../replicas.ts';
import type { ServerReport } from '../schemas/servers.ts';
import { listTroubles, type Trouble } from '../schemas/troubles.ts';
import type { Reporter } from '../servers/server-report.ts';

export function troubleRoutes({ registry, state }: AdminParts, replicas: Replicas, reportOn: Reporter): Route[] {
  async function ofServers(actor: Actor): Promise<Trouble[]> {
    const visible = registry.servers().filter(({ name }) => actor.sees(name));
    return (await Promise.all(visible.map((server) => reportOn(server, actor, false)))).flatMap(serverTroubles);
  }

  async function ofGateway(): Promise<Trouble[]> {
    const warnings = await state.describe().then(
      ({ warnings }) => warnings,
      () => [],
    );
    return [
      ...merged(
        replicas
          .all()
          .flatMap(({ replica, troubles = [] }) => troubles.map((each) => ({ ...each, replicas: [replica] }))),
      ),
      ...warnings.map((message): Trouble => ({ kind: 'store_at_risk', severity: 'warning', message })),
    ];
  }

  return [
    route(listTroubles, async ({ actor }) => {
      const troubles = (await Promise.all([actor.onlyServers ? [] : ofGateway(), ofServers(actor)])).flat();
      return { troubles: troubles.sort((a, b) => Number(b.severity === 'error') - Number(a.severity === 'error')) };
    }),
  ];
}

function serverTroubles(report: ServerReport): Trouble[] {
  const { name: server, pending } = report;
  // The first replica is this one, for which the report also knows what the probe found.
  const views = report.replicas.map((view, index) =>
    index === 0 ? { ...view, problem: report.problem, fix: report.fix } : view,
  );
  const failures = views.flatMap(({ replica, problem, fix }): Trouble[] =>
    problem ? [{ kind: 'server_failing', severity: 'error', server, message: problem, fix, replicas: [replica] }] : [],
  );
  if (!pending) return merged(failures);
  const message = `The server "${server}" has ${pending} definition${pending === 1 ? '' : 's'} waiting for approval.`;
  return [...merged(failures), { kind: 'pins_pending', severity: 'warning', server, message }];
}

/** Joins the troubles that several replicas report alike. */
function merged(troubles: Trouble[]): Trouble[] {
  const alike = new Map<string, Trouble>();
  for (const { replicas = [], ...trouble } of troubles) {
    const key = JSON.stringify(trouble);
    alike.set(key, { ...trouble, replicas: [...(alike.get(key)?.replicas ?? []), ...replicas] });
  }
  return [...alike.values()];
}
