import { ownName } from '../../catalog/shaping/names.ts';
import type { Json } from '../../json/json.ts';
import { note, type Ruling } from '../../policy/refusal.ts';
import { type Call, capabilitiesOf, methodTarget, type Target } from '../../protocol/call.ts';
import { Fault } from '../../protocol/errors.ts';
import type { Item } from '../../protocol/item.ts';
import type { Message } from '../../protocol/message.ts';
import { TASK_METHODS, TASKS_EXTENSION } from '../../protocol/methods.ts';
import type { Server } from '../../upstream/server.ts';
import type { Seals } from '../pipeline/seals.ts';
import { splitName, splitUri } from './names.ts';
import { type Owner, type Owners, unknown } from './resolve-name.ts';
import type { View } from './view.ts';

export interface Route {
  readonly server: Server;
  readonly target: Target;
  /** The call, in the server's own names. */
  readonly call: Call;
}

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
    if (TASK_METHODS.has(method)) return this.routeTask(call, view);
    const subject = subjectOf(request);
    if (!subject) {
      // Other task methods name tasks in ways that we cannot seal, so one caller could reach another's.
      if (!singleServer || method.startsWith('tasks/'))
        throw new Fault('unknown_method', `Method not found: ${method}`);
      return { server: singleServer, target: methodTarget(singleServer.name, method), call };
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

  private routeTask(call: Call, view: View): Route {
    const { request } = call;
    requireTasks(call);
    const params = request.params as Json;
    const task = this.seals.openTask(call, params.get('taskId'));
    const server = view.server(task.server);
    if (!server) {
      if (view.concealed) note(call.record, view.concealed);
      throw new Fault('invalid_params', 'The server that held this task is no longer served here.');
    }
    const own = request.edit((splice) => splice.set(params, 'taskId', task.id).remove(params, 'requestState'));
    const target = { server: server.name, method: request.method, kind: 'tool', name: task.tool } as const;
    return { server, target, call: { ...call, request: own } };
  }
}

/** The caller is not told that a name is a hidden one. The audit record is, in the server's own names. */
function noteHidden({ record }: Call, view: View, ruling: Ruling, kind: Item['kind'], asked: string): void {
  note(record, ruling);
  const split = kind === 'resource' ? splitUri(asked) : splitName(asked);
  if (!split || !view.endpoint.servers.has(split.server)) return;
  record.server = split.server;
  record.name = split.rest;
}

export function requireTasks(call: Call): void {
  if (capabilitiesOf(call).get('extensions')?.get(TASKS_EXTENSION)) return;
  const data = { requiredCapabilities: { extensions: { [TASKS_EXTENSION]: {} } } };
  throw new Fault('missing_capability', `Declare the extension ${TASKS_EXTENSION} to use tasks.`, { data });
}

/** The tool, prompt or resource that a request is about, and where the request names it. */
function subjectOf({ method, params }: Message): { kind: Item['kind']; node: Json } | undefined {
  if (method === 'tools/call') return named('tool', params, 'name');
  if (method === 'prompts/get') return named('prompt', params, 'name');
  if (method === 'resources/read') return named('resource', params, 'uri');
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
