import type { Catalog } from '../catalog/catalog.ts';
import { FOR_BROWSING } from '../catalog/lookup.ts';
import type { Policy } from '../policy/policy.ts';
import { mayAllow } from '../policy/rules/candidates.ts';
import type { Explanation } from '../policy/rules/explanation.ts';
import { trailOnServer } from '../policy/rules/server-trail.ts';
import { useOf } from '../policy/selector.ts';
import { type Call, type Caller, CallRecord, NOBODY, ownCall, ownRequest } from '../protocol/call.ts';
import { Fault } from '../protocol/errors.ts';
import type { Item } from '../protocol/item.ts';
import { LISTS, type ListMethod } from '../protocol/methods.ts';
import type { ByteBudget } from '../runtime/byte-budget.ts';
import type { Server } from '../upstream/server.ts';
import { explainCall } from './explain-call.ts';
import type { Endpoints } from './routing/endpoints.ts';
import { isConnectTool, View } from './routing/view.ts';

/** The request id that guards and the audit log get for a call that is only explained. */
const EXPLAINING = 'explain';
const NEEDS_PERSON = 'It lists its tools only to a person, so only those that it has shown to someone are known.';

/** Gives the definitions that a server has shown to people. */
type Seen = (server: Server) => Promise<Item[]>;

interface Question extends Pick<Item, 'kind' | 'name'> {
  /** Default: the server's own. */
  readonly endpoint?: string | undefined;
  readonly arguments: object;
  readonly marks: readonly string[];
}

export interface ItemPreview extends Pick<Item, 'kind' | 'name'> {
  readonly shown: boolean;
  /** What hides it (a rule, `default`, `pin` or `group`), or the rule that may allow it. Absent with no rules. */
  readonly rule: string | undefined;
  readonly missingScopes: readonly string[];
  /** Some or all of its calls need the person's approval. */
  readonly confirm: boolean;
  readonly dependsOnArguments: boolean;
  /** A guard sees its calls, and may stop them. */
  readonly guarded: boolean;
  /** The rules with `dryRun` that may apply to its calls. */
  readonly dryRun: readonly string[];
}

export interface ServerPreview {
  readonly server: string;
  /** The rule that keeps the whole server from the caller. */
  readonly hiddenBy: string | undefined;
  /** For a hidden server, the rules that name it. */
  readonly rules: Explanation['trail'];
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
  async of(caller: Caller, name: string, seen: Seen): Promise<ServerPreview[] | undefined> {
    const endpoint = this.endpoints.get(name);
    if (!endpoint) return undefined;
    const view = new View(endpoint, caller, this.policy);
    return Promise.all([...endpoint.servers.values()].map((server) => this.ofServer(view, server, seen)));
  }

  /** What the pipeline would do with one call. Absent when there is no such endpoint. */
  async explain(caller: Caller, server: Server, question: Question, seen: Seen) {
    const { kind, name, marks } = question;
    const endpoint = this.endpoints.get(question.endpoint ?? server.name);
    if (!endpoint) return undefined;
    const { items, problem } = await this.itemsOf(server, seen, kind);
    const item = items.find((each) => each.kind === kind && each.name === name);
    const target = useOf(server.name, { kind, name });
    const params = target.kind === 'resource' ? { uri: target.name } : { name, arguments: question.arguments };
    const call = {
      ...ownCall(ownRequest(target.method, params), this.budget.reservation(NOBODY.key)),
      caller,
      record: new CallRecord(EXPLAINING, '', ''),
    };
    const view = new View(endpoint, caller, this.policy);
    const imagined = { call, view, server, subject: { kind, name }, target, item, unlistable: problem, marks };
    return explainCall(this.policy, imagined).finally(() => call.reservation.close());
  }

  private async ofServer(view: View, server: Server, seen: Seen): Promise<ServerPreview> {
    const { items, problem } = await this.itemsOf(server, seen);
    const hiddenBy = view.hidesServer(server)?.rule;
    const rules = this.policy.rulesWithDryRuns ?? this.policy.rules;
    return {
      server: server.name,
      hiddenBy,
      rules: hiddenBy && rules ? trailOnServer(rules, view.caller, server.name) : [],
      items: items.map((item) => this.ofItem(view, server, item)),
      problem,
    };
  }

  private async itemsOf(server: Server, seen: Seen, kind?: Item['kind']) {
    const methods = (Object.keys(LISTS) as ListMethod[]).filter((method) => !kind || LISTS[method].kind === kind);
    const lists = await Promise.allSettled(methods.map((method) => this.list(server, method)));
    const failure = lists.find((list) => list.status === 'rejected');
    const items = lists.flatMap((list) => (list.status === 'fulfilled' ? list.value : []));
    const needsPerson = failure ? server.upstream.identifiesCallers : items.some((item) => isConnectTool(server, item));
    if (needsPerson) return { items: await seen(server), problem: NEEDS_PERSON };
    return { items, problem: failure && Fault.from(failure.reason).message };
  }

  private ofItem(view: View, server: Server, item: Item): ItemPreview {
    const { caller } = view;
    const { rules, rulesWithDryRuns, guards } = this.policy;
    const use = useOf(server.name, item);
    const withDryRuns = rulesWithDryRuns?.plan(caller, use, item.definition).candidates ?? [];
    const hidden = view.hides(server, item);
    const candidates = hidden ? [] : (rules?.plan(caller, use, item.definition).candidates ?? []);
    const grant = candidates.some(mayAllow) ? rules?.grantOf(caller, server.name, item, item.definition) : undefined;
    return {
      kind: item.kind,
      name: item.name,
      shown: !hidden,
      rule: hidden?.rule ?? grant?.label,
      missingScopes: (grant && rules?.missingScopes(caller, grant)) ?? [],
      confirm: candidates.some(({ rule }) => rule.action === 'confirm'),
      dependsOnArguments: candidates.some(({ holds }) => holds === undefined),
      guarded: guards.see(use),
      dryRun: withDryRuns.flatMap(({ rule }) => (rule.dryRun ? rule.label : [])),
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
