import { Fault } from '../../protocol/errors.ts';
import type { Server } from '../../upstream/server.ts';
import { diagnose } from '../check/diagnosis.ts';
import { secretMask } from './shown-entry.ts';

export interface Failure {
  readonly problem: string;
  readonly fix?: string | undefined;
}

/** A server's failure as `portico check` would report it, without the server's secrets. */
export function failureOf({ name, entry }: Server, error: unknown): Failure {
  const { found, fix } = diagnose(error, entry);
  const what = error instanceof Fault && error.kind === 'server_unreachable' ? 'cannot be reached' : 'failed';
  return { problem: `The server "${name}" ${what}: ${secretMask(entry)(found)}`, fix };
}

/** Why this replica holds the server to be unhealthy, if it does. */
export function currentFailure(server: Server): Failure | undefined {
  return server.health.problem === undefined ? undefined : failureOf(server, server.lastFault);
}
