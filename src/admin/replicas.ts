import { hostname } from 'node:os';
import { GATEWAY_INFO } from '../protocol/versions.ts';
import { randomId } from '../state/keys.ts';
import type { Store } from '../state/store/store.ts';
import type { Registry } from '../upstream/registry.ts';
import type { Health } from './schemas/servers.ts';
import type { ServerProbe } from './server-probe.ts';

const KEY = 'replicas';
const NAME = `${hostname()}:${process.pid}`;
const GONE_AFTER_MS = 20_000;

interface Presence {
  readonly replica: string;
  readonly version: string;
  readonly at: number;
  /** When an admin last asked it about the servers. */
  readonly watchedAt: number;
  readonly servers: { name: string; health: Health; problem: string | undefined }[];
}

/** Who else runs, and how each finds the servers: a route or a certificate can be broken for one replica alone. */
export class Replicas {
  readonly id = randomId();
  private others: Presence[] = [];
  private watchedAt = 0;

  /** Without a `store` to share, this replica is the only one. */
  constructor(
    private readonly store: Store | undefined,
    private readonly registry: Registry,
    private readonly checkups: ServerProbe,
  ) {}

  /** This replica as it is now, then the others as they were at the last exchange. */
  all(): Presence[] {
    return [this.own(), ...this.others.filter(({ at }) => isRecent(at))];
  }

  /** How each replica finds the server. */
  viewsOf(server: string) {
    this.watchedAt = Date.now();
    return this.all().map(({ replica, servers }) => {
      const seen = servers.find(({ name }) => name === server);
      return { replica, health: seen?.health ?? 'unknown', problem: seen?.problem };
    });
  }

  async exchange(): Promise<void> {
    if (!this.store) return;
    const stored = [...(await this.store.fields(KEY))].map(([id, text]) => [id, JSON.parse(text) as Presence] as const);
    this.others = stored.flatMap(([id, presence]) => (id === this.id ? [] : presence));
    if (this.others.some(({ watchedAt }) => isRecent(watchedAt))) this.recheck();
    const gone = Object.fromEntries(stored.filter(([, { at }]) => !isRecent(at)).map(([id]) => [id, undefined]));
    await this.store.putFields(KEY, { ...gone, [this.id]: JSON.stringify(this.own()) }, GONE_AFTER_MS);
  }

  async leave(): Promise<void> {
    await this.store?.putFields(KEY, { [this.id]: undefined }, GONE_AFTER_MS);
  }

  /** An idle replica would go on reporting a failure that is long over. */
  private recheck(): void {
    for (const server of this.registry.servers()) if (server.health.problem) void this.checkups.of(server, false);
  }

  private own(): Presence {
    const servers = this.registry
      .servers()
      .map(({ name, health: { state, problem } }) => ({ name, health: state, problem }));
    return { replica: NAME, version: GATEWAY_INFO.version, at: Date.now(), watchedAt: this.watchedAt, servers };
  }
}

function isRecent(at: number): boolean {
  return Date.now() - at < GONE_AFTER_MS;
}
