import type { Catalog } from '../catalog/catalog.ts';
import { FOR_BROWSING } from '../catalog/lookup.ts';
import type { Json } from '../json/json.ts';
import type { Policy } from '../policy/policy.ts';
import { mayAllow } from '../policy/rules/candidates.ts';
import { type Explanation, explain } from '../policy/rules/explanation.ts';
import { useOf } from '../policy/selector.ts';
import { type Call, type Caller, NOBODY, ownCall, ownRequest, type Target } from '../protocol/call.ts';
import { Fault } from '../protocol/errors.ts';
import type { Item } from '../protocol/item.ts';
import { LISTS, type ListMethod } from '../protocol/methods.ts';
import type { ByteBudget } from '../runtime/byte-budget.ts';
import type { Server } from '../upstream/server.ts';
import type { Endpoints } from './routing/endpoints.ts';
import { View } from './routing/view.ts';
import { argumentChanges, changedArguments } from './shaping/arguments.ts';

export interface ItemPreview extends Pick<Item, 'kind' | 'name'> {
  readonly shown: boolean;
  /** What hides it (a rule, `default`, `pin` or `group`), or the rule that may allow it. Absent with no rules. */
  readonly rule: string | undefined;
  readonly missingScopes: readonly string[];
  /** Some or all of its calls need the person's approval. */
  readonly confirm: boolean;
  readonly dependsOnArguments: boolean;
}

export interface ServerPreview {
  readonly server: string;
  /** The rule that keeps the whole server from the caller. */
  readonly hiddenBy: string | undefined;
  readonly items: readonly ItemPreview[];
  /** Why some of its lists are missing. */
  readonly problem: string | undefined;
}

/** What a caller would see and why, for an admin. Servers are asked in no one's name, never in the caller's. */
export class Preview {
  constructor(
    private readonly endpoints: Endpoints,
    private readonly catalog: Catalog,
    private readonly policy: Policy,
    private readonly budget: ByteBudget,
  ) {}

  /** Absent when there is no such endpoint. */
  async of(caller: Caller, name: string): Promise<ServerPreview[] | undefined> {
    const endpoint = this.endpoints.get(name);
    if (!endpoint) return undefined;
    const view = new View(endpoint, caller, this.policy);
    return Promise.all([...endpoint.servers.values()].map((server) => this.ofServer(view, server)));
  }

  /** What the rules say of one call, with the tool's real annotations and defaults. Absent when there are no rules. */
  async explain(
    caller: Caller,
    server: Server,
    target: Target,
    args?: Json,
    marks?: readonly string[],
  ): Promise<Explanation | undefined> {
    const tools = target.kind === 'tool' ? await this.list(server, 'tools/list') : [];
    const rules = this.policy.rulesWithDryRuns ?? this.policy.rules;
    const definition = tools.find(({ name }) => name === target.name)?.definition;
    const shaped = changedArguments(args, argumentChanges(server.entry, target, caller, args, definition));
    return rules && explain(rules, caller, target, definition, shaped, marks);
  }

  private async ofServer(view: View, server: Server): Promise<ServerPreview> {
    const methods = Object.keys(LISTS) as ListMethod[];
    const lists = await Promise.allSettled(methods.map((method) => this.list(server, method)));
    const failure = lists.find((list) => list.status === 'rejected');
    const items = lists.flatMap((list) => (list.status === 'fulfilled' ? list.value : []));
    return {
      server: server.name,
      hiddenBy: view.hidesServer(server)?.rule,
      items: items.map((item) => this.ofItem(view, server, item)),
      problem: failure && Fault.from(failure.reason).message,
    };
  }

  private ofItem(view: View, server: Server, item: Item): ItemPreview {
    const { caller } = view;
    const { rules } = this.policy;
    const hidden = view.hides(server, item);
    const candidates = hidden ? [] : (rules?.plan(caller, useOf(server.name, item), item.definition).candidates ?? []);
    const grant = candidates.some(mayAllow) ? rules?.grantOf(caller, server.name, item, item.definition) : undefined;
    return {
      kind: item.kind,
      name: item.name,
      shown: !hidden,
      rule: hidden?.rule ?? grant?.label,
      missingScopes: (grant && rules?.missingScopes(caller, grant)) ?? [],
      confirm: candidates.some(({ rule }) => rule.action === 'confirm'),
      dependsOnArguments: candidates.some(({ holds }) => holds === undefined),
    };
  }

  private async list(server: Server, method: ListMethod): Promise<Item[]> {
    const call: Call = ownCall(ownRequest(method), this.budget.reservation(NOBODY.key));
    try {
      return [...((await this.catalog.offered(server, call, method, FOR_BROWSING))?.items.values() ?? [])];
    } finally {
      call.reservation.close();
    }
  }
}
