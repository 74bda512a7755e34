import { Cache } from '../catalog/cache.ts';
import { Catalog } from '../catalog/catalog.ts';
import { Lookups } from '../catalog/fetch-budget.ts';
import { Changes } from '../catalog/invalidation.ts';
import { KnownLists } from '../catalog/known-lists.ts';
import { Latecomers } from '../catalog/list-retry.ts';
import type { Config } from '../config/schema/config.ts';
import type { Outbound } from '../net/outbound.ts';
import type { Version } from '../policy/pins/versions.ts';
import { Policy } from '../policy/policy.ts';
import type { Caller } from '../protocol/call.ts';
import type { ByteBudget } from '../runtime/byte-budget.ts';
import type { State } from '../state/state.ts';
import type { Telemetry } from '../telemetry/telemetry.ts';
import type { Registry } from '../upstream/registry.ts';
import { OwnMethods } from './methods/dispatch.ts';
import { Lists } from './methods/list.ts';
import { Search } from './methods/search.ts';
import { Pinning } from './pinning.ts';
import { createSteps } from './pipeline/index.ts';
import { Pipeline } from './pipeline/pipeline.ts';
import { Seals } from './pipeline/seals.ts';
import { Mirroring } from './pipeline/steps/param-headers.ts';
import { Definitions } from './pipeline/steps/require-listed.ts';
import { Preview } from './preview.ts';
import { Endpoints } from './routing/endpoints.ts';
import { Owners } from './routing/resolve-name.ts';
import { Router } from './routing/router.ts';
import { Views } from './routing/view-cache.ts';
import { Hubs } from './subscriptions/shared-streams.ts';
import { Subscriptions } from './subscriptions/subscription-registry.ts';

export interface GatewayParts {
  readonly config: Config;
  readonly registry: Registry;
  readonly state: State;
  readonly outbound: Outbound;
  readonly budget: ByteBudget;
  readonly telemetry: Telemetry;
  readonly revocations: { matches(caller: Caller): boolean };
  readonly signIn: { canSignIn(caller: Caller): boolean };
}

export interface Gateway {
  readonly pipeline: Pipeline;
  readonly endpoints: Endpoints;
  readonly catalog: Catalog;
  readonly pinning: Pinning;
  readonly preview: Preview;
  reload(config: Config): Promise<void>;
  close(): Promise<void>;
}

/** Puts the pipeline together from its steps. */
export async function createGateway(parts: GatewayParts): Promise<Gateway> {
  const { config, registry, state, budget, telemetry, signIn } = parts;
  const { bounds } = config;
  const { log } = telemetry;
  const endpoints = new Endpoints(registry, config.groups);
  const seals = new Seals(state.keys);
  const changes = new Changes(state.store);
  const hubs = new Hubs(changes, budget);
  const cache = new Cache(bounds.cacheBytes, changes);
  const catalog = new Catalog(cache, new KnownLists(cache, changes), hubs, bounds.mergedList, log);

  const approved = await state.table<readonly Version[]>('pins', { sealed: true, restore: true });
  const pinning = new Pinning(approved, { ...parts, catalog, changes });
  const policy = new Policy({
    ...parts,
    pins: pinning.pins,
    canSignIn: (caller) => signIn.canSignIn(caller),
  });

  const views = new Views(endpoints, policy);
  const lookups = new Lookups(catalog);
  const owners = new Owners(lookups, log);
  const lists = new Lists(catalog, new Latecomers(catalog, changes, parts.revocations), seals, log);
  const search = new Search(catalog, lists, log);
  const mostPerCaller = bounds.streamsPerCaller;
  const subscriptions = new Subscriptions({ views, policy, catalog, owners, seals, hubs, changes, mostPerCaller });
  endpoints.onChange(() => subscriptions.review(false));
  approved.onChange(() => subscriptions.review(true));

  const steps = createSteps({
    ownMethods: new OwnMethods({ policy, catalog, lists, search, subscriptions, log }),
    router: new Router(owners, seals),
    definitions: new Definitions(catalog, lookups, policy),
    policy,
    seals,
    mirroring: new Mirroring(catalog, lookups, changes),
    lookups,
    catalog,
  });
  return {
    pipeline: new Pipeline(views, steps),
    endpoints,
    catalog,
    pinning,
    preview: new Preview(endpoints, catalog, policy, budget),
    // Only the first step can fail, and nothing waits, so no call meets new servers under old rules.
    async reload(next) {
      registry.reconcile(next.mcpServers);
      endpoints.setGroups(next.groups);
      if (policy.configure(next)) subscriptions.review(true);
    },
    close: () => policy.close(),
  };
}
