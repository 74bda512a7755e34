import { isDeepStrictEqual } from 'node:util';
import type { Catalog } from '../../../catalog/catalog.ts';
import type { Lookups } from '../../../catalog/fetch-budget.ts';
import type { Changes } from '../../../catalog/invalidation.ts';
import type { Json } from '../../../json/json.ts';
import type { Call } from '../../../protocol/call.ts';
import { HEADER_MISMATCH } from '../../../protocol/errors.ts';
import {
  checkParamHeaders as compareHeaders,
  deriveParamHeaders,
  type Mirror,
  mirrorsOf,
} from '../../../protocol/http/param-headers.ts';
import type { Message } from '../../../protocol/message.ts';
import type { Server } from '../../../upstream/server.ts';
import type { Route } from '../../routing/router.ts';
import type { Step } from '../step.ts';

const MAX_TOOLS = 100_000;
/** How long calls go on unchecked after a server's tools could not be listed. The server still checks them. */
const RETRY_MS = 10_000;

interface Schemas {
  readonly mirrors: Map<string, readonly Mirror[]>;
  retryAt: number;
}

/** Keeps `Mcp-Param-*` in step with the arguments: checks a host's headers, or derives them for a host that has none. */
export class Mirroring {
  private readonly byServer = new WeakMap<Server, Schemas>();

  constructor(
    private readonly catalog: Catalog,
    private readonly lookups: Lookups,
    private readonly changes: Changes,
  ) {
    catalog.observe((server, listing) => {
      if (listing.method !== 'tools/list') return;
      const schemas = this.schemasOf(server);
      if (schemas.mirrors.size > MAX_TOOLS) schemas.mirrors.clear();
      for (const { name, definition } of listing.items.values()) {
        schemas.mirrors.set(name, mirrorsOf(definition.get('inputSchema') as Json) as Mirror[]);
      }
      schemas.retryAt = Number.POSITIVE_INFINITY;
    });
  }

  /** Refuses a call whose headers disagree with its arguments. Only a promise if the schemas have to be fetched. */
  check(route: Route): Promise<void> | undefined {
    if (route.target.method !== 'tools/call') return undefined;
    const schemas = this.schemasOf(route.server);
    if (route.call.record.startedAt < schemas.retryAt) {
      try {
        return void this.compare(route);
      } catch {
        // The schema may have changed since we saw it, so the refusal waits for a fresh one.
      }
    }
    return this.refresh(route).then(() => this.compare(route));
  }

  send(route: Route): Promise<Message> {
    const { server, call, target } = route;
    if (call.paramHeaders || target.method !== 'tools/call') return server.send(call);
    return server.send(this.derived(route)).then((response) => {
      if (response.errorCode !== HEADER_MISMATCH) return response;
      // The server refused the headers before it ran anything, so the call may be sent again.
      return this.refresh(route).then(() => server.send(this.derived(route)));
    });
  }

  private compare({ server, call, target }: Route): void {
    const mirrors = this.schemasOf(server).mirrors.get(target.name);
    call.record.listed = mirrors !== undefined;
    if (mirrors?.length && call.paramHeaders) {
      compareHeaders(mirrors, call.request.params?.get('arguments'), call.paramHeaders);
    }
  }

  private derived({ server, call, target }: Route): Call {
    const mirrors = this.schemasOf(server).mirrors.get(target.name);
    if (!mirrors?.length) return call;
    return { ...call, paramHeaders: deriveParamHeaders(mirrors, call.request.params?.get('arguments')) };
  }

  /** Asks the server itself, since the cache may hold the very schema that is in doubt. */
  private async refresh({ server, call, target }: Route): Promise<void> {
    const schemas = this.schemasOf(server);
    const before = schemas.mirrors.get(target.name);
    const renew = (bounded: Call) => this.lookups.current(server, bounded, 'tools/list', true);
    await this.catalog.promptly(server, call, renew).catch(() => {});
    // Others' copies go only if they are wrong, or one caller's bad headers would empty everyone's cache.
    if (before && !isDeepStrictEqual(before, schemas.mirrors.get(target.name)))
      this.changes.doubt(server.name, 'tools/list');
    if (schemas.retryAt !== Number.POSITIVE_INFINITY) schemas.retryAt = performance.now() + RETRY_MS;
  }

  private schemasOf(server: Server): Schemas {
    let schemas = this.byServer.get(server);
    if (!schemas) {
      schemas = { mirrors: new Map(), retryAt: 0 };
      this.byServer.set(server, schemas);
    }
    return schemas;
  }
}

export function checkParamHeaders({ mirroring }: { mirroring: Mirroring }): Step {
  return { request: ({ server, target, call }) => server && mirroring.check({ server, target, call }) };
}
