import { texts } from '../../auth/caller.ts';
import type { SignIn } from '../../oauth-server/sign-in.ts';
import { mayUse } from '../api/authorize.ts';
import { type Route, route } from '../api/route.ts';
import { getMe, signOut } from '../schemas/me.ts';

export function signOutRoute(signIn: SignIn): Route {
  return route(signOut, async ({ reply }) => signIn.signOut(reply));
}

/** `others` are the routes that are served beside it. */
export function meRoute(others: readonly Route[]): Route {
  return route(getMe, async ({ actor }) => {
    const { person, roles, owned } = actor;
    const allowed = others.map(({ schema }) => schema).filter((schema) => mayUse(actor, schema));
    return {
      person: person && {
        name: texts(person.claims.name)[0] ?? person.email ?? person.subject,
        issuer: person.issuer,
        subject: person.subject,
        email: person.email,
        groups: texts(person.claims.groups),
      },
      roles,
      owns: owned,
      routes: allowed.map(({ method, path }) => `${method} ${path}`),
    };
  });
}
