import type { Config } from '../schema/config.ts';
import type { People } from '../schema/sign-in.ts';
import type { Problem } from '../tree.ts';

const NEEDS_PROVIDER = 'names only groups or roles, which no one has without "auth.login"';

/** Roles that no one could ever have. Without `auth.login`, people sign in by one-time codes, which carry no groups. */
export function* unusableRoles({ admin: { access }, auth }: Config): Generator<Problem> {
  if (!access || auth.login) return;
  if (auth.issuers.length > 0) {
    yield {
      path: ['admin', 'access'],
      message: 'needs "auth.login", since a token from "auth.issuers" never opens the API',
    };
    return;
  }
  for (const [role, people] of Object.entries(access)) {
    if (needsProvider(people)) yield { path: ['admin', 'access', role], message: NEEDS_PROVIDER };
  }
}

/** Notes on `owners` that have no effect. They grant nothing, so the gateway can still run. */
export function* idleOwners({ admin, auth, mcpServers }: Config): Generator<Problem> {
  for (const [name, { owners }] of Object.entries(mcpServers)) {
    const path = ['mcpServers', name, 'owners'];
    if (owners && !admin.access) yield { path, message: 'has no effect without "admin.access"' };
    else if (!auth.login && needsProvider(owners)) yield { path, message: NEEDS_PROVIDER };
  }
}

function needsProvider(people: People | undefined): boolean {
  return people !== undefined && !people.emails?.length && !people.domains?.length;
}
