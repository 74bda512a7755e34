import { resolve } from 'node:path';
import { Bus } from '../cluster/bus.ts';
import { Leases } from '../cluster/leases.ts';
import { Mailbox } from '../cluster/mailbox/mailbox.ts';
import { Membership } from '../cluster/membership.ts';
import type { Config } from '../config/schema/config.ts';
import { Fault } from '../protocol/errors.ts';
import { retry } from '../runtime/retry.ts';
import type { Log } from '../telemetry/log.ts';
import type { Telemetry } from '../telemetry/telemetry.ts';
import { CallerHomes } from './caller-homes.ts';
import type { Keys } from './keys.ts';
import { loadKeys, StateError } from './state-dir.ts';
import { storeMetrics } from './store/metrics.ts';
import type { Store } from './store/store.ts';
import type { Table, TableOptions } from './tables/table.ts';
import { TablePoller } from './tables/table-poller.ts';
import { type Resealed, Vault } from './vault.ts';

const FORMAT = '1';
/** An empty seal, left by the replica that started last. */
const SECRET_CHECK = 'secret-check';
const RETRY_MS = 250;
const REMINDER_MS = 5000;

export type StateConfig = Pick<Config, 'redis' | 'stateDir' | 'secret' | 'bounds' | 'auth' | 'publicUrl'>;
type Observers = Pick<Telemetry, 'log' | 'registry'>;

export interface OpenOptions {
  /** For a command that runs beside `serve`: it takes no lock, creates no secret and does not wait for Redis. */
  alongside?: boolean;
}

/** Everything that outlives a call or is shared between replicas. */
export class State {
  readonly vault: Vault;
  readonly leases: Leases;
  readonly mailbox: Mailbox;
  readonly members: Membership;
  readonly bus: Bus;
  private readonly tables: TablePoller;

  constructor(
    readonly store: Store,
    readonly keys: Keys,
    readonly homes: CallerHomes,
    private readonly log: Log,
    private readonly waitsForStore: boolean,
  ) {
    this.vault = new Vault(store, keys);
    this.leases = new Leases(store);
    this.mailbox = new Mailbox(store, keys, log);
    this.members = new Membership(store, this.mailbox.replica);
    this.bus = new Bus(this, log);
    this.tables = new TablePoller(store, keys, log);
  }

  /** Resolves once the table is loaded, so that a replica never serves without its revocations. */
  table<T>(name: string, options: TableOptions = {}): Promise<Table<T>> {
    return this.whenReachable(() => this.tables.open<T>(name, options));
  }

  /** Seals everything in the vault and in tables again, under the first secret. It is safe while replicas serve. */
  async reseal(): Promise<Resealed> {
    const tally = { resealed: 0, unreadable: 0 };
    await this.vault.reseal(tally);
    await this.tables.reseal(tally);
    return tally;
  }

  /** The store's own description, and a warning if it was last served under a secret that this replica lacks. */
  async describe(): Promise<{ summary: string; warnings: string[] }> {
    const { summary, warnings } = await this.store.describe();
    const check = await this.store.get(SECRET_CHECK);
    if (check !== undefined && !this.keys.open(SECRET_CHECK, '', check)) {
      warnings.push(
        'This state was last served under another secret, so its tokens, sessions and stored credentials do not open here. Give every replica the same "secret", and list both while rotating.',
      );
    }
    return { summary, warnings };
  }

  async close(): Promise<void> {
    this.tables.close();
    await Promise.all([this.members.leave(), this.leases.close()]);
    await this.mailbox.close();
    await this.store.close();
  }

  /** Repeats `work` for as long as the store is unavailable, and logs why. */
  whenReachable<R>(work: () => Promise<R>): Promise<R> {
    const when = (error: unknown, failures: number) => {
      if (!(error instanceof Fault)) return false;
      if (error.cause instanceof StateError) throw error.cause;
      const reason = error.cause instanceof Error ? error.cause.message : error.message;
      if (!this.waitsForStore) throw new StateError(`The store cannot be used: ${reason}`);
      if (failures % (REMINDER_MS / RETRY_MS) === 1) this.log.warn({ reason }, 'Waiting for Redis before serving.');
      return true;
    };
    return retry(work, { firstMs: RETRY_MS, maxMs: RETRY_MS, when });
  }
}

export async function openState(config: StateConfig, telemetry: Observers, options: OpenOptions = {}): Promise<State> {
  const serving = !options.alongside;
  const keys = loadKeys(config, { create: serving });
  const store = await openStore(config, telemetry, serving);
  const homes = new CallerHomes(config, telemetry.log);
  const state = new State(store, keys, homes, telemetry.log, serving && config.redis !== undefined);
  try {
    await state.whenReachable(async () => {
      await checkFormat(store);
      await state.mailbox.ready();
      if (!serving) return;
      for (const warning of (await state.describe()).warnings) telemetry.log.warn(warning);
      await store.put(SECRET_CHECK, keys.seal(SECRET_CHECK, '', ''));
      if (config.redis) await state.members.join();
    });
  } catch (error) {
    await state.close();
    throw error;
  }
  return state;
}

async function openStore(config: StateConfig, { log, registry }: Observers, serving: boolean): Promise<Store> {
  let store: Store | undefined;
  const metrics = storeMetrics(registry, () => store);
  if (config.redis) {
    const { RedisStore } = await import('./store/redis/redis-store.ts');
    store = await RedisStore.open(config.redis, config.bounds.storeCommand, metrics, log);
  } else {
    const { EmbeddedStore } = await import('./store/embedded/embedded-store.ts');
    store = await EmbeddedStore.open(resolve(config.stateDir), serving, metrics, log);
  }
  return store;
}

async function checkFormat(store: Store): Promise<void> {
  const format = await store.get('format');
  if (format === undefined) await store.swap('format', undefined, FORMAT);
  else if (format !== FORMAT) {
    throw new StateError(`The stored state has format ${format}, and this Portico reads format ${FORMAT}. Upgrade it.`);
  }
}
