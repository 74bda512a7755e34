import type { Catalog } from '../catalog/catalog.ts';
import type { Items } from '../catalog/items.ts';
import type { Config } from '../config/schema/config.ts';
import { unlistedTools } from '../policy/unlisted-tools.ts';
import type { Log } from '../telemetry/log.ts';
import type { Registry } from '../upstream/registry.ts';
import type { Server } from '../upstream/server.ts';

/** Lists arrive in bursts, and one pass covers them all. */
const DELAY_MS = 500;

/** Logs each restriction that names a tool which its servers do not list, once. */
export class UnlistedToolLog {
  private readonly tools = new WeakMap<Server, Items>();
  private readonly logged = new Set<string>();
  private timer: NodeJS.Timeout | undefined;

  constructor(
    private config: Config,
    catalog: Catalog,
    private readonly registry: Registry,
    private readonly log: Log,
  ) {
    catalog.onArrival(({ server, method, snapshot: { items, next } }) => {
      if (method !== 'tools/list' || next !== undefined || items === this.tools.get(server)) return;
      this.tools.set(server, items);
      this.schedule();
    });
  }

  configure(config: Config): void {
    this.config = config;
    this.schedule();
  }

  private schedule(): void {
    this.timer ??= setTimeout(() => this.compare(), DELAY_MS).unref();
  }

  private compare(): void {
    this.timer = undefined;
    const servers = this.registry
      .servers()
      .map((server) => ({ name: server.name, entry: server.entry, tools: this.tools.get(server) }));
    for (const { message } of unlistedTools(this.config, servers)) {
      if (!this.logged.has(message)) this.log.warn(message);
      this.logged.add(message);
    }
  }
}
