import type { Call } from '../protocol/call.ts';
import type { Server } from '../upstream/server.ts';
import type { CatalogMethod } from './snapshot.ts';

/** How long the gateway relies on a snapshot for its own decisions, when the server promised less. */
const DECISION_AGE_MS = 10_000;

/** One call's request for a snapshot, with its audience: those who would get the same answer from the server. */
export interface Lookup {
  readonly server: Server;
  readonly call: Call;
  readonly method: CatalogMethod;
  /** The caller's key, where the server can tell who calls or holds a session of theirs. Otherwise the audience is shared. */
  readonly owner: string | undefined;
}

/** What a snapshot is needed for, which decides how old it may be and how long it is waited for. */
export interface Need {
  /** A snapshot that is this young will do, even if its server promised less. */
  readonly maxAgeMs?: number;
  /** No kept snapshot will do. */
  readonly renew?: boolean;
  /** If the server is slow or unavailable, an older snapshot will do. */
  readonly allowOlder?: boolean;
  /** The work goes on without this server, so it is waited for only up to `bounds.mergedList`. */
  readonly optional?: boolean;
  /** The call has not been counted by limits yet, so a fetch is charged to its caller. */
  readonly charged?: boolean;
}

/** A host's own discovery or list request, on an endpoint with one server. */
export const FOR_HOST: Need = { allowOlder: true };
/** One server's part of a merged discovery or list. */
export const FOR_MERGING: Need = { allowOlder: true, optional: true };
/** Searching many servers' lists, or showing them to an admin. */
export const FOR_BROWSING: Need = { ...FOR_MERGING, maxAgeMs: DECISION_AGE_MS };
/** Finding which of many servers a bare name belongs to. */
export const FOR_ROUTING: Need = { ...FOR_BROWSING, charged: true };
/** Rules, pins and other checks of one call. It may take as long as the call may, as on a cold start. */
export const FOR_POLICY: Need = { maxAgeMs: DECISION_AGE_MS, charged: true };
