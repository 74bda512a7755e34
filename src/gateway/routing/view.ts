import type { Policy } from '../../policy/policy.ts';
import type { Ruling } from '../../policy/refusal.ts';
import { mayAllow } from '../../policy/rules/candidates.ts';
import { useOf } from '../../policy/selector.ts';
import { toolFilterOf } from '../../policy/tool-filter.ts';
import type { Caller, Target } from '../../protocol/call.ts';
import { methodTarget } from '../../protocol/call.ts';
import { DELIVERY_METHODS } from '../../protocol/extensions/events.ts';
import { filesOf } from '../../protocol/extensions/skills.ts';
import type { Item } from '../../protocol/item.ts';
import type { Server } from '../../upstream/server.ts';
import type { Endpoint } from './endpoints.ts';

/** A resource that is read or watched need not be listed, so it may come without a definition. */
type Subject = Omit<Item, 'definition'> & Partial<Item>;

const OUTSIDE_GROUP: Ruling = { decision: 'deny', rule: 'group' };
const EXCLUDED: Ruling = { decision: 'deny', rule: 'excluded' };
export const UNAPPROVED: Ruling = { decision: 'deny', rule: 'pin' };

/** The gateway's own tool for connecting an account. Whoever may use the server needs it, so no rule or pin hides it. */
export function isConnectTool({ upstream: { connectTool } }: Server, item: Subject | undefined): boolean {
  return (
    connectTool !== undefined && item?.name === connectTool.name && item.definition?.text === connectTool.definition
  );
}

/** An endpoint as one caller sees it. Lists, routing, search and subscriptions all ask here, so they cannot disagree. */
export class View {
  /** Why the last thing that was asked for and not shown is hidden. The caller is not told; the audit line is. */
  concealed: Ruling | undefined;
  /** A reload replaces the policy's rules. */
  private readonly rulesAtFirst: Policy['rules'];

  constructor(
    readonly endpoint: Endpoint,
    readonly caller: Caller,
    private readonly policy: Pick<Policy, 'rules' | 'pins' | 'guards' | 'skills' | 'selectsSkills'>,
  ) {
    this.rulesAtFirst = policy.rules;
  }

  /** An endpoint of which the caller may use no server does not exist for them. */
  get exists(): boolean {
    const { singleServer, servers } = this.endpoint;
    if (!this.policy.rules || servers.size === 0) return true;
    if (singleServer) return this.server(singleServer.name) !== undefined;
    for (const name of servers.keys()) if (this.server(name)) return true;
    return false;
  }

  get servers(): Server[] {
    return [...this.endpoint.servers.values()].filter((server) => this.hidesServer(server) === undefined);
  }

  server(name: string): Server | undefined {
    const server = this.endpoint.servers.get(name);
    return server && this.passes(this.hidesServer(server)) ? server : undefined;
  }

  /** Whether another caller might see something else, which makes what we emit `private`. */
  get perCaller(): boolean {
    return this.policy.rules !== undefined || this.policy.guards.seeResults(this.endpoint.servers);
  }

  /** Whether rules could hide anything of the server from this caller. */
  restricts(server: Server): boolean {
    return this.policy.rules?.forCaller(this.caller, server.name).unrestricted === false;
  }

  /** Whether the endpoint's own choice of tools includes it. */
  offers(server: Server, tool: string): boolean {
    return this.passes(this.endpoint.offersTool?.(server.name, tool) === false ? OUTSIDE_GROUP : undefined);
  }

  /** Whether this view is certain to list the server's items as an earlier one did. Pins can change at any time. */
  listsAs(earlier: View, server: Server): boolean {
    if (earlier.endpoint !== this.endpoint || earlier.rulesAtFirst !== this.policy.rules || server.entry.pin)
      return false;
    return earlier.caller === this.caller || !(this.restricts(server) || earlier.restricts(server));
  }

  shows(server: Server, item: Subject): boolean {
    return this.passes(this.hides(server, item));
  }

  /** Whether the caller may hear of the item. There is no way to ask for scopes on a stream, so they must be held. */
  watches(server: Server, item: Subject): boolean {
    const { rules } = this.policy;
    if (!rules) return true;
    const grant = rules.grantOf(this.caller, server.name, this.located(server, item));
    return grant !== undefined && rules.missingScopes(this.caller, grant).length === 0;
  }

  /** Why the caller does not see the item, if they do not. */
  hides(server: Server, item: Subject): Ruling | undefined {
    const { pins } = this.policy;
    const { kind, name, definition } = item;
    if (kind === 'tool' && !this.offers(server, name)) return OUTSIDE_GROUP;
    if (isConnectTool(server, item)) return this.hidesServer(server);
    if (kind === 'tool' && toolFilterOf(server.entry)?.(name, definition) === false) return EXCLUDED;
    const rule = this.restricts(server) && this.hidingRule(server, item);
    if (rule) return { decision: 'deny', rule };
    const pinned = server.entry.pin && kind !== 'resource' && definition;
    return pinned && !pins.approves(server.name, item as Item) ? UNAPPROVED : undefined;
  }

  hidesServer(server: Server): Ruling | undefined {
    const rule = this.policy.rules?.forCaller(this.caller, server.name).hiddenBy;
    return rule === undefined ? undefined : { decision: 'deny', rule };
  }

  /** The view without the servers on which a rule denies the method itself. Absent when that is its only server. */
  forMethod(method: string): View | undefined {
    const { endpoint, caller, policy } = this;
    if (!policy.rules || method === 'server/discover') return this;
    const servers = [...endpoint.servers].filter(([server]) => {
      const decisive = policy.rules?.onMethod(caller, methodTarget(server, method));
      return this.passes(decisive && !mayAllow(decisive) ? { decision: 'deny', rule: decisive.rule.label } : undefined);
    });
    if (servers.length === endpoint.servers.size) return this;
    return endpoint.singleServer ? undefined : new View({ ...endpoint, servers: new Map(servers) }, caller, policy);
  }

  /** A skill is hidden if any of its files is, and an event type only if every mode of delivery is. */
  private hidingRule(server: Server, item: Subject): string | undefined {
    const { rules, skills } = this.policy;
    const { kind, name, definition } = item;
    const ruleFor = (use: Target) => rules?.plan(this.caller, use, definition).hiddenBy;
    if (kind === 'skill' && definition) {
      skills.add(server, { kind, name, definition });
      const uris = [name, ...filesOf({ definition }).map(({ uri }) => uri)];
      return uris.map((uri) => this.hidingRule(server, { kind: 'resource', name: uri })).find(Boolean);
    }
    const use = useOf(server.name, this.located(server, item));
    if (kind !== 'event') return ruleFor(use);
    const hiding = Object.values(DELIVERY_METHODS).map((method) => ruleFor({ ...use, method }));
    return hiding.every(Boolean) ? hiding[0] : undefined;
  }

  /** A resource with the skills that hold it, where policy selects by those. */
  private located(server: Server, item: Subject): Subject & Pick<Target, 'skills'> {
    const { skills, selectsSkills } = this.policy;
    if (item.kind !== 'resource' || !selectsSkills?.(server.name)) return item;
    return { ...item, skills: skills.membershipOf(server, item.name) };
  }

  private passes(ruling: Ruling | undefined): boolean {
    if (ruling) this.concealed = ruling;
    return ruling === undefined;
  }
}
