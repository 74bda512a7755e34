import type { Catalog } from '../../catalog/catalog.ts';
import type { Items } from '../../catalog/items.ts';
import { FOR_POLICY, FOR_ROUTING } from '../../catalog/lookup.ts';
import { ownName } from '../../catalog/shaping/names.ts';
import type { Snapshot } from '../../catalog/snapshot.ts';
import type { Call } from '../../protocol/call.ts';
import { Fault } from '../../protocol/errors.ts';
import { rootOf } from '../../protocol/extensions/skills.ts';
import { asShown, type Item } from '../../protocol/item.ts';
import type { Server } from '../../upstream/server.ts';
import { type Gathered, gather, namesOf } from '../methods/gather.ts';
import { exposeAs, exposeName, fitsTemplate, mayBeHashed, splitAs, splitUri } from './names.ts';
import type { View } from './view.ts';

type Kind = Item['kind'];

export const LIST_OF = {
  tool: 'tools/list',
  prompt: 'prompts/list',
  resource: 'resources/list',
  skill: 'skills/list',
  event: 'events/list',
} as const;

const RESOURCE_LISTS = ['resources/list', 'resources/templates/list', 'skills/list'] as const;
const MAX_ECHO_LENGTH = 200;

export interface Owner {
  readonly server: Server;
  /** The server's own name or URI. */
  readonly name: string;
}

/** Each server's list of one kind of item, and for resources its templates and skills too. */
type Offers = Gathered<readonly (Snapshot | undefined)[]>;

/** What is hidden gets the same answer as what does not exist. */
export function unknown(kind: Kind, asked: string, advice = `See ${LIST_OF[kind]} for what is offered.`): Fault {
  const message = `Unknown ${kind}: ${asked.slice(0, MAX_ECHO_LENGTH)}. ${advice}`;
  if (kind === 'event') return new Fault('event_not_found', message, { data: { kind } });
  return new Fault('invalid_params', message, { data: kind === 'resource' ? { uri: asked } : undefined });
}

/** Works out whose name or URI was used on a merged endpoint. */
export class Owners {
  private readonly hashedNames = new WeakMap<Items, Map<string, string>>();

  constructor(private readonly catalog: Catalog) {}

  /** A promise only where a catalog has to be asked, or the name is refused. */
  find(call: Call, view: View, kind: Kind, asked: string): Owner | Promise<Owner> {
    const split = splitAs(kind, asked);
    const server = split && view.server(split.server);
    if (!split || !server) return this.offers(call, view, kind).then((all) => findBare(all, view, kind, asked));
    const owner = (shown: string) => {
      if (kind !== 'tool') return { server, name: shown };
      const name = ownName(server, shown);
      return name !== undefined && view.offers(server, name) ? { server, name } : Promise.reject(unknown(kind, asked));
    };
    if ((kind !== 'tool' && kind !== 'prompt') || !mayBeHashed(asked)) return owner(split.rest);
    return Promise.resolve(this.catalog.get(server, call, LIST_OF[kind], FOR_POLICY)).then(({ items }) =>
      owner(this.hashedIn(server, items).get(asked) ?? split.rest),
    );
  }

  /** The owner of each URI that has one. However many are bare, each server is asked once. */
  async findResources(call: Call, view: View, uris: readonly string[]): Promise<Map<string, Owner>> {
    const owners = new Map<string, Owner>();
    let offers: Promise<Offers> | undefined;
    const ofBare = (uri: string) => {
      offers ??= this.offers(call, view, 'resource');
      return offers.then((all) => findBare(all, view, 'resource', uri)).catch(() => undefined);
    };
    for (const uri of uris) {
      const split = splitUri(uri);
      const server = split && view.server(split.server);
      const owner = server ? { server, name: split.rest } : await ofBare(uri);
      if (owner) owners.set(uri, owner);
    }
    return owners;
  }

  private offers(call: Call, view: View, kind: Kind): Promise<Offers> {
    const methods = kind === 'resource' ? RESOURCE_LISTS : [LIST_OF[kind]];
    return gather(view.servers, call, (server) =>
      Promise.all(methods.map((method) => this.catalog.offered(server, call, method, FOR_ROUTING))),
    );
  }

  private hashedIn(server: Server, items: Items): Map<string, string> {
    let names = this.hashedNames.get(items);
    if (!names) {
      const pairs = [...items.values()].map(asShown).map(({ name }) => [exposeName(server.name, name), name] as const);
      names = new Map(pairs.filter(([exposed]) => mayBeHashed(exposed)));
      this.hashedNames.set(items, names);
    }
    return names;
  }
}

/** Apps and prose use bare names. One is routed only when it is certain that a single server offers it. */
function findBare({ parts, failed }: Offers, view: View, kind: Kind, name: string): Owner {
  const ownAt = (server: Server) => (kind === 'tool' ? ownName(server, name) : name);
  const offering = parts.filter(({ server, value: [list, templates, skills] }) => {
    const skill = [...(skills?.items.values() ?? [])].find((each) => `${name}/`.startsWith(`${rootOf(each.name)}/`));
    if (skill && view.shows(server, skill)) return true;
    const item = list?.items.get(ownAt(server) ?? '');
    if (item) return view.shows(server, item);
    const fits = [...(templates?.items.keys() ?? [])].some((template) => fitsTemplate(template, name));
    return fits && view.shows(server, { kind, name });
  });
  const [first, second] = offering;
  if (first && !second && failed.length === 0) return { server: first.server, name: ownAt(first.server) ?? name };
  if (!first && failed.length === 0) throw unknown(kind, name);
  const candidates = offering.map(({ server }) => exposeAs(kind, server.name, name.slice(0, MAX_ECHO_LENGTH)));
  const advice = [
    failed.length > 0 ? `It might belong to a server that did not answer (${namesOf(failed)}).` : 'It is ambiguous.',
    first ? `Use the full name: ${candidates.join(' or ')}` : 'Use the full name.',
  ];
  throw unknown(kind, name, advice.join(' '));
}
