import { ownName } from '../../catalog/shaping/names.ts';
import type { Json } from '../../json/json.ts';
import { note, type Ruling } from '../../policy/refusal.ts';
import { type Call, methodTarget } from '../../protocol/call.ts';
import { Fault } from '../../protocol/errors.ts';
import { foldCase } from '../../protocol/host-message.ts';
import type { Item } from '../../protocol/item.ts';
import type { Message } from '../../protocol/message.ts';
import { USUAL_NAME_PARAMS } from '../../protocol/methods.ts';
import type { Route } from '../extensions/extension.ts';
import { EXTENSIONS } from '../extensions/index.ts';
import type { Seals } from '../pipeline/seals.ts';
import { splitAs } from './names.ts';
import { type Owner, type Owners, unknown } from './resolve-name.ts';
import type { View } from './view.ts';

const NAMES = new Map([
  ['tools/call', { kind: 'tool', param: 'name' } as const],
  ['prompts/get', { kind: 'prompt', param: 'name' } as const],
  ['resources/read', { kind: 'resource', param: 'uri' } as const],
  ...EXTENSIONS.flatMap(({ names = [] }) => [...names]),
]);
const HANDLES = new Map(EXTENSIONS.flatMap(({ handles = [] }) => [...handles]));
const RESERVED_PREFIXES = EXTENSIONS.flatMap(({ reservedPrefix }) => reservedPrefix ?? []);

/** Finds the one server that a call is for. */
export class Router {
  constructor(
    private readonly owners: Owners,
    private readonly seals: Seals,
  ) {}

  route(call: Call, view: View): Route | Promise<Route> {
    const { request } = call;
    const { method } = request;
    const { singleServer } = view.endpoint;
    view.concealed = undefined;
    const byHandle = HANDLES.get(method);
    if (byHandle) return byHandle(call, view, this.seals);
    const subject = subjectOf(request);
    if (!subject) {
      if (!singleServer || RESERVED_PREFIXES.some((prefix) => foldCase(method).startsWith(prefix)))
        throw new Fault('unknown_method', `Method not found: ${method}`);
      return { server: singleServer, target: methodTarget(singleServer.name, method), call: withNameParam(call) };
    }
    const { kind, node } = subject;
    const asked = node.string as string;
    const routeTo = ({ server, name }: Owner): Route => ({
      server,
      target: { server: server.name, method, kind, name },
      call: name === asked ? call : { ...call, request: request.edit((splice) => splice.replace(node, name)) },
    });
    if (singleServer) {
      const name = kind === 'tool' ? ownName(singleServer, asked) : asked;
      if (name === undefined) throw unknown(kind, asked);
      return routeTo({ server: singleServer, name });
    }
    const owner = this.owners.find(call, view, kind, asked);
    if (!(owner instanceof Promise)) return routeTo(owner);
    return owner.then(routeTo, (error) => {
      if (view.concealed) noteHidden(call, view, view.concealed, kind, asked);
      throw error;
    });
  }
}

/** The caller is not told that a name is a hidden one. The audit record is, in the server's own names. */
function noteHidden({ record }: Call, view: View, ruling: Ruling, kind: Item['kind'], asked: string): void {
  note(record, ruling);
  const split = splitAs(kind, asked);
  if (!split || !view.endpoint.servers.has(split.server)) return;
  record.server = split.server;
  record.name = split.rest;
}

/** A legacy host sends no `Mcp-Name`, which a modern server may need for a method that the gateway does not know. */
function withNameParam(call: Call): Call {
  if (call.session === undefined) return call;
  return { ...call, nameParam: USUAL_NAME_PARAMS.find((param) => call.request.params?.get(param)) };
}

/** The item that a request is about, and where the request names it. */
function subjectOf({ method, params }: Message): { kind: Item['kind']; node: Json } | undefined {
  const naming = NAMES.get(method);
  if (naming) return named(naming.kind, params, naming.param);
  if (method !== 'completion/complete') return undefined;
  const reference = params?.get('ref');
  const type = reference?.get('type')?.string;
  if (type === 'ref/prompt') return named('prompt', reference, 'name');
  if (type === 'ref/resource') return named('resource', reference, 'uri');
  throw new Fault('invalid_params', '"ref.type" must be "ref/prompt" or "ref/resource".');
}

function named(kind: Item['kind'], owner: Json | undefined, key: string): { kind: Item['kind']; node: Json } {
  const node = owner?.get(key);
  if (node?.kind !== 'string') throw new Fault('invalid_params', `Name the ${kind} in "${key}", as a string.`);
  return { kind, node };
}
