import type { ServerEntry } from '../config/schema/servers.ts';
import type { ParsedEntry } from '../config/server-entry.ts';
import type { Table } from '../state/tables/table.ts';
import type { Log } from '../telemetry/log.ts';
import { fingerprint, type Server } from './server.ts';

export type EntryParser = (name: string, value: unknown) => ParsedEntry;

/** The servers of the config file and of the admin API. A server whose entry has not changed is never disturbed. */
export class Registry {
  private current = new Map<string, Server>();
  private readonly retiring = new Set<Server>();
  private readonly listeners: (() => void)[] = [];

  constructor(
    private fileEntries: Record<string, ServerEntry>,
    /** The admin API's entries, as they were sent. */
    readonly registered: Table<unknown>,
    /** What the admin API has changed in the file's entries. */
    private readonly changes: {
      apply(name: string, entry: ServerEntry): ServerEntry;
      onChange(listener: () => void): void;
    },
    private readonly parse: EntryParser,
    readonly open: (name: string, entry: ServerEntry) => Server,
    private readonly log: Log,
  ) {
    this.reconcile(fileEntries);
    registered.onChange(() => this.reconcile(this.fileEntries));
    changes.onChange(() => this.reconcile(this.fileEntries));
  }

  get(name: string): Server | undefined {
    return this.current.get(name);
  }

  /** The file's in its order, then the API's by name, so that every replica lists alike. */
  servers(): Server[] {
    return [...this.current.values()];
  }

  isFromFile(name: string): boolean {
    return Object.hasOwn(this.fileEntries, name);
  }

  /** As the file has it, without the admin API's changes. */
  fileEntry(name: string): ServerEntry | undefined {
    return this.isFromFile(name) ? this.fileEntries[name] : undefined;
  }

  onChange(listener: () => void): void {
    this.listeners.push(listener);
  }

  /** If an entry of the file cannot be opened, this throws and nothing changes. */
  reconcile(fileEntries: Record<string, ServerEntry>): void {
    const next = new Map<string, Server>();
    try {
      for (const [name, entry] of Object.entries(fileEntries)) {
        next.set(name, this.reuseOrOpen(name, this.changes.apply(name, entry)));
      }
    } catch (error) {
      this.retireAll(next, this.current);
      throw error;
    }
    for (const [name, value] of [...this.registered.entries()].sort(([a], [b]) => (a < b ? -1 : 1))) {
      const parsed = next.has(name) ? { problems: ['The config file has this name too.'] } : this.parse(name, value);
      if ('entry' in parsed) next.set(name, this.reuseOrOpen(name, parsed.entry));
      else this.log.warn({ server: name, problems: parsed.problems }, 'A registered server is not served.');
    }
    const previous = this.current;
    this.current = next;
    this.fileEntries = fileEntries;
    for (const listener of this.listeners) listener();
    this.retireAll(previous, next);
  }

  /** Resolves when no server holds anything for a later request. */
  async idle(): Promise<void> {
    await Promise.all(this.everyServer().map((server) => server.upstream.idle()));
  }

  async close(): Promise<void> {
    const servers = this.everyServer();
    for (const server of servers) server.retired.cancel();
    await Promise.allSettled(servers.map((server) => server.upstream.close()));
  }

  private everyServer(): Server[] {
    return [...this.current.values(), ...this.retiring];
  }

  private reuseOrOpen(name: string, entry: ServerEntry): Server {
    const running = this.current.get(name);
    return running?.id === fingerprint(name, entry) ? running : this.open(name, entry);
  }

  private retireAll(servers: Map<string, Server>, except: Map<string, Server>): void {
    for (const [name, server] of servers) {
      if (except.get(name) === server) continue;
      this.retiring.add(server);
      server
        .retire()
        .catch((err) => this.log.warn({ err, server: name }, 'A server did not close cleanly.'))
        .finally(() => this.retiring.delete(server));
    }
  }
}
