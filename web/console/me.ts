import { createContext } from 'preact';
import { useContext } from 'preact/hooks';
import type { Reply, Route } from '../shared/routes.ts';

export type Me = Reply<'GET /me'>;

export const MeContext = createContext<Me>({ roles: [], owns: [], routes: [] });

/** What the person who is signed in may do. The API checks it too: this only keeps useless controls off the page. */
export function useMe() {
  const { roles, owns, routes } = useContext(MeContext);
  const isAdmin = roles.includes('admin');
  return {
    isAdmin,
    may: (route: Route) => routes.includes(route),
    mayChange: (server: string) => isAdmin || owns.includes(server),
  };
}
