import { announceDifferences, reportFlaws, watchWhatIsKept } from '../catalog/arrivals.ts';
import { Cache } from '../catalog/cache.ts';
import { Catalog } from '../catalog/catalog.ts';
import { Invalidation } from '../catalog/changes/invalidation.ts';
import { Watches } from '../catalog/changes/watches.ts';
import { ListRetry } from '../catalog/fetching/list-retry.ts';
import { Reads } from '../catalog/reads.ts';
import { SnapshotStore } from '../catalog/snapshot-store.ts';
import type { Config } from '../config/schema/config.ts';
import type { People } from '../config/schema/sign-in.ts';
import type { Outbound } from '../net/outbound.ts';
import type { Version } from '../policy/pins/versions.ts';
import { Policy } from '../policy/policy.ts';
import type { Caller } from '../protocol/call.ts';
import type { ByteBudget } from '../runtime/byte-budget.ts';
import type { State } from '../state/state.ts';
import type { Telemetry } from '../telemetry/telemetry.ts';
import type { Registry } from '../upstream/registry.ts';
import type { SessionIndex } from '../upstream/session-index.ts';
import { Directory } from './directory.ts';
import { WebhookRelay } from './extensions/events/webhooks/relay.ts';
import { Webhooks } from './extensions/events/webhooks/webhooks.ts';
import type { ExtensionParts } from './extensions/extension.ts';
import { OwnMethods } from './methods/dispatch.ts';
import { Lists } from './methods/list.ts';
import { Search } from './methods/search.ts';
import { Pinning } from './pinning.ts';
import { createSteps } from './pipeline/index.ts';
import { Pipeline } from './pipeline/pipeline.ts';
import { Seals } from './pipeline/seals.ts';
import { Preview } from './preview.ts';
import { Endpoints } from './routing/endpoints.ts';
import { Owners } from './routing/resolve-name.ts';
import { Router } from './routing/router.ts';
import { Views } from './routing/view-cache.ts';
import { Audiences } from './subscriptions/audiences.ts';
import { SubscriptionRegistry } from './subscriptions/subscription-registry.ts';

export interface GatewayParts {
  readonly config: Config;
  readonly registry: Registry;
  readonly state: State;
  readonly outbound: Outbound;
  readonly budget: ByteBudget;
  readonly telemetry: Telemetry;
  readonly revocations: { matches(caller: Caller): boolean };
  readonly signIn: { canSignIn(caller: Caller): boolean; grantEndOf(caller: Caller): Promise<number> };
  readonly apiKeys: { hasEnded(caller: Caller): boolean };
  readonly sessionIndex: SessionIndex;
}

export interface Gateway {
  readonly pipeline: Pipeline;
  readonly endpoints: Endpoints;
  readonly catalog: Catalog;
  readonly pinning: Pinning;
  readonly preview: Preview;
  readonly webhookRelay: WebhookRelay;
  readonly directory: Directory;
  /** Every set of approvers that a rule names. */
  approvers(): People[];
  /** A caller has connected or disconnected their account at a server. */
  accountChanged(server: string, caller: string): void;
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
  const invalidation = new Invalidation(state.bus);
  const watches = new Watches(invalidation, budget);
  const cache = new Cache(bounds.cacheBytes);
  const catalog = new Catalog(new SnapshotStore(cache, invalidation, watches), bounds.mergedList, log);
  announceDifferences(catalog, invalidation);
  watchWhatIsKept(catalog, watches, bounds.idleSession);
  reportFlaws(catalog, log);

  const approved = await state.table<readonly Version[]>('pins', { sealed: true, restore: true });
  const pinning = new Pinning(approved, { ...parts, catalog, invalidation });
  const policy = new Policy({
    ...parts,
    pins: pinning.pins,
    canSignIn: (caller) => signIn.canSignIn(caller),
  });

  const views = new Views(endpoints, policy);
  const owners = new Owners(catalog);
  const listRetry = new ListRetry(catalog, parts.revocations, state.bus);
  const lists = new Lists({ catalog, listRetry, seals });
  const search = new Search({ catalog, lists, config, outbound: parts.outbound, log });
  const subscriptions = new SubscriptionRegistry({
    views,
    policy,
    owners,
    seals,
    bounds,
    invalidation,
    listRetry,
    audiences: new Audiences(catalog, watches),
    sessionIndex: parts.sessionIndex,
    grantEndOf: (caller) => signIn.grantEndOf(caller),
  });
  endpoints.onChange(() => subscriptions.review(false));
  approved.onChange(() => subscriptions.review(true));

  const extensionParts: ExtensionParts = {
    catalog,
    invalidation,
    policy,
    seals,
    views,
    telemetry,
    webhooks: new Webhooks(parts),
    reserveStream: (call) => subscriptions.reserve(call),
  };
  const isRevoked = (caller: Caller) => parts.revocations.matches(caller) || parts.apiKeys.hasEnded(caller);

  const steps = createSteps({
    ...extensionParts,
    ownMethods: new OwnMethods({ policy, catalog, lists, search, subscriptions, listRetry }),
    router: new Router(owners, seals),
    reads: new Reads(cache, invalidation),
  });
  return {
    pipeline: new Pipeline(views, steps),
    endpoints,
    catalog,
    pinning,
    webhookRelay: new WebhookRelay({ ...extensionParts, budget, isRevoked }),
    preview: new Preview(endpoints, catalog, policy, budget),
    directory: new Directory({ endpoints, views, catalog, policy }),
    approvers: () => policy.approvers,
    accountChanged: (server, caller) => subscriptions.accountChanged(server, caller),
    // Only the first step can fail, and nothing waits, so no call meets new servers under old rules.
    async reload(next) {
      registry.reconcile(next.mcpServers);
      endpoints.setGroups(next.groups);
      if (policy.configure(next)) subscriptions.review(true);
    },
    close: () => policy.close(),
  };
}
