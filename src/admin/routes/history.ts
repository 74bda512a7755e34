import { Readable } from 'node:stream';
import { HISTORY_OFF, type History } from '../../history/history.ts';
import type { RecordsQuery, Scope } from '../../history/query.ts';
import type { CallsPage } from '../../history/results.ts';
import type { Actor } from '../api/actor.ts';
import { ApiError } from '../api/api-error.ts';
import { Download, type Route, route } from '../api/route.ts';
import { getUsage, listCalls, listEvents, listOwnCalls } from '../schemas/history.ts';

const loadCsv = () => import('../../history/csv.ts');

export function historyRoutes(history: History | undefined): Route[] {
  const required = () => {
    if (!history) throw new ApiError(404, HISTORY_OFF);
    return history;
  };

  async function download(kind: 'calls' | 'events', scope: Scope, query: RecordsQuery): Promise<Download> {
    const pages = (await loadCsv()).recordsCsv(kind, query, (page) => required().records(kind, scope, page));
    // The first page is read before any header is sent, so that a failure is an error and not an empty file.
    const first = await pages.next();
    const file = Readable.from(pages, { objectMode: false });
    file.unshift(first.value);
    return new Download(`${kind}.csv`, file);
  }

  async function calls(scope: Scope, query: RecordsQuery & { format?: string | undefined }) {
    if (query.format === 'csv') return download('calls', scope, query);
    const { records, next } = await required().records('calls', scope, query);
    return { calls: records, next } as CallsPage;
  }

  return [
    route(listCalls, ({ actor, query }) => calls(scopeOf(actor), query)),

    route(listOwnCalls, ({ actor, query }) => calls({ callerKey: actor.person?.key ?? '' }, query)),

    route(listEvents, async ({ actor, query }) => {
      if (query.format === 'csv') return download('events', scopeOf(actor), query);
      const { records, next } = await required().records('events', scopeOf(actor), query);
      return { events: records, next };
    }),

    route(getUsage, async ({ actor, query }) => {
      const report = await required().usage(scopeOf(actor), query);
      return query.format === 'csv' ? new Download('usage.csv', (await loadCsv()).usageCsv(query, report)) : report;
    }),
  ];
}

function scopeOf({ onlyServers }: Actor): Scope {
  return onlyServers ? { servers: [...onlyServers] } : 'all';
}
