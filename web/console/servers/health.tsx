import { Status, type Tone } from '../../shared/components/status.tsx';
import { NONE } from '../../shared/format.ts';
import type { Reply } from '../../shared/routes.ts';
import { POLL_MS, useApi } from '../../shared/use-api.ts';
import type { Series } from '../charts/traffic.tsx';

export type Server = Reply<'GET /servers/:server'>;

export interface Health {
  readonly tone: Tone;
  readonly label: string;
  /** Present when the server is in trouble. */
  readonly problem?: string;
}

export const STATES: Record<Server['health'], Health> = {
  up: { tone: 'good', label: 'Up' },
  failing: { tone: 'warn', label: 'Failing' },
  down: { tone: 'bad', label: 'Down' },
  unknown: { tone: 'plain', label: 'Not used yet' },
};
const ERAS = { modern: 'Modern', legacy: 'Legacy' };
const TRANSPORTS: Record<string, string> = { http: 'HTTP', sse: 'HTTP+SSE', stdio: 'stdio' };
const WHILE_CHECKING_MS = 700;
const ENOUGH_FAILURES = 3;

/** A page looks again soon while a server's first answer is awaited. */
export const paceFor = (servers: Server[] = []) =>
  servers.some(({ checking }) => checking) ? WHILE_CHECKING_MS : POLL_MS;

export function useServers() {
  const query = { wait: 'false', tools: 'false' };
  return useApi('GET /servers', { query }, { pollMs: (data) => paceFor(data?.servers) });
}

export const failuresIn = ({ total }: Series) => total.errors + total.toolErrors;

/** One verdict from every replica's, and from recent calls. A server that only some replicas reach is in trouble. */
export function healthOf({ name, health, problem, checking, replicas }: Server, series?: Series): Health {
  const troubled = replicas.filter((each) => each.health === 'failing' || each.health === 'down');
  const worst = troubled.find((each) => each.health === 'down') ?? troubled[0];
  const isUpSomewhere = replicas.some((each) => each.health === 'up');
  if (worst) {
    const verdict = { ...STATES[worst.health], problem: problem ?? worst.problem ?? 'Its last requests failed.' };
    if (!isUpSomewhere) return verdict;
    return { ...verdict, tone: 'warn', label: `${verdict.label} on ${troubled.length} of ${replicas.length}` };
  }
  if (problem) return { ...STATES.failing, problem };
  if (series && failuresIn(series) >= Math.max(ENOUGH_FAILURES, series.total.calls / 2)) {
    const problem = `The server "${name}" answers, but ${failuresIn(series)} of its last ${series.total.calls} calls failed.`;
    return { tone: 'warn', label: 'Calls fail', problem };
  }
  if (isUpSomewhere) return STATES.up;
  return checking ? { tone: 'plain', label: 'Checking…' } : STATES[health];
}

export const HealthStatus = ({ health }: { health: Health }) => <Status tone={health.tone}>{health.label}</Status>;

export const titleOf = ({ name, entry }: Server) => entry.title ?? name;

export const addressOf = ({ entry }: Server) => entry.url?.join(', ') ?? entry.openapi ?? entry.command;

export function protocolOf({ era, transport, entry }: Server): string {
  if (entry.openapi) return 'OpenAPI';
  return [era && ERAS[era], transport && TRANSPORTS[transport]].filter(Boolean).join(' · ') || NONE;
}
