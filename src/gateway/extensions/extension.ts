import type { Catalog } from '../../catalog/catalog.ts';
import type { Invalidation } from '../../catalog/changes/invalidation.ts';
import type { Json } from '../../json/json.ts';
import type { Policy } from '../../policy/policy.ts';
import type { Call, Target } from '../../protocol/call.ts';
import type { Item } from '../../protocol/item.ts';
import type { Telemetry } from '../../telemetry/telemetry.ts';
import type { Server } from '../../upstream/server.ts';
import type { Seals } from '../pipeline/seals.ts';
import type { Step } from '../pipeline/step.ts';
import type { View } from '../routing/view.ts';
import type { Views } from '../routing/view-cache.ts';
import type { Webhooks } from './events/webhooks/webhooks.ts';

export interface ExtensionParts {
  readonly catalog: Catalog;
  readonly invalidation: Invalidation;
  readonly policy: Policy;
  readonly seals: Seals;
  readonly views: Views;
  readonly telemetry: Telemetry;
  readonly webhooks: Webhooks;
  /** Counts a stream against the caller's and the replica's caps, until the function that it returns is called. */
  readonly reserveStream: (call: Call) => () => void;
}

export interface Route {
  readonly server: Server;
  readonly target: Target;
  /** The call, in the server's own names. */
  readonly call: Call;
}

/** What the gateway knows of one extension of the protocol. Its lists are rows of `LISTS` in protocol/methods.ts. */
export interface Extension {
  /** Its key in `capabilities.extensions`. */
  readonly id: string;
  /** What a merged endpoint declares, given what its servers do. Default: what the last one does. */
  mergeCapability?(declared: readonly Json[]): object;

  /** Its requests that name an item: the item's kind, and the parameter that names it. */
  readonly names?: ReadonlyMap<string, { readonly kind: Item['kind']; readonly param: string }>;
  /** Its requests that find their server by a sealed handle. */
  readonly handles?: ReadonlyMap<string, (call: Call, view: View, seals: Seals) => Route>;
  /** Other methods that start with this are refused, since they could carry a handle that is not sealed. */
  readonly reservedPrefix?: string;

  /** The further URIs in a listed item, which a merged endpoint renames as it does the item's own. */
  urisIn?(item: Item): readonly (Json | undefined)[];
  /** The links in any item or result, which a merged endpoint renames unless they lead to the web. */
  linksIn?(owner: Json): readonly (Json | undefined)[];
  /** A tool's result that one of its results holds. */
  resultIn?(result: Json): Json | undefined;

  /** Steps that follow routing. They see the response as policy has left it. */
  beforePolicy?(parts: ExtensionParts): Step[];
  /** Steps for calls that policy has allowed. They see the response as the server sent it. */
  afterPolicy?(parts: ExtensionParts): Step[];
}
