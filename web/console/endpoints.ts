import { count } from '../shared/format.ts';
import type { Reply } from '../shared/routes.ts';

type Endpoint = Reply<'GET /gateway'>['endpoints'][number];

/** The options of a choice of endpoint. The chosen one stays among them if it is gone, so that no other takes its place. */
export function endpointOptions(endpoints: readonly Endpoint[] = [], chosen = ''): [string, string][] {
  const options = endpoints.map((each): [string, string] => [each.name, labelOf(each)]);
  return endpoints.some(({ name }) => name === chosen) ? options : [...options, [chosen, `/mcp/${chosen}`]];
}

function labelOf({ name, kind, servers }: Endpoint): string {
  if (kind === 'all') return '/mcp (every server)';
  return kind === 'group' ? `/mcp/${name} (a group of ${count(servers.length, 'server')})` : `/mcp/${name}`;
}
