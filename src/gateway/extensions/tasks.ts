import type { Json } from '../../json/json.ts';
import { note } from '../../policy/refusal.ts';
import { type Call, capabilitiesOf } from '../../protocol/call.ts';
import { Fault } from '../../protocol/errors.ts';
import { TASK_METHODS, TASKS_EXTENSION } from '../../protocol/methods.ts';
import type { Seals } from '../pipeline/seals.ts';
import type { Step } from '../pipeline/step.ts';
import type { View } from '../routing/view.ts';
import type { Extension, Route } from './extension.ts';

/** What a sealed task id holds. */
interface Task {
  readonly server: string;
  /** The server's own id. */
  readonly id: string;
  /** The tool whose call made the task. */
  readonly tool: string;
}

/** Tasks. A task's id is sealed with its server and its tool, and policy treats its requests as that tool's. */
export const tasks: Extension = {
  id: TASKS_EXTENSION,
  handles: new Map([...TASK_METHODS].map((method) => [method, routeTask])),
  reservedPrefix: 'tasks/',
  resultIn: (result) => result.get('taskId') && result.get('result'),

  beforePolicy: ({ seals }) => [sealTaskId(seals)],
};

export function openTask(seals: Seals, call: Call, sealed: Json | undefined): Task {
  return seals.open('taskId', call, '', sealed, 'Use the id that the call returned.') as Task;
}

export function requireTasks(call: Call): void {
  if (capabilitiesOf(call).get('extensions')?.get(TASKS_EXTENSION)) return;
  const data = { requiredCapabilities: { extensions: { [TASKS_EXTENSION]: {} } } };
  throw new Fault('missing_capability', `Declare the extension ${TASKS_EXTENSION} to use tasks.`, { data });
}

function routeTask(call: Call, view: View, seals: Seals): Route {
  const { request } = call;
  requireTasks(call);
  const params = request.params as Json;
  const task = openTask(seals, call, params.get('taskId'));
  const server = view.server(task.server);
  if (!server) {
    if (view.concealed) note(call.record, view.concealed);
    throw new Fault('invalid_params', 'The server that held this task is no longer served here.');
  }
  const own = request.edit((splice) => splice.set(params, 'taskId', task.id).remove(params, 'requestState'));
  const target = { server: server.name, method: request.method, kind: 'tool', name: task.tool } as const;
  return { server, target, call: { ...call, request: own } };
}

/** A task keeps for life the id that the host was first given. */
function sealTaskId(seals: Seals): Step {
  return {
    response({ asked, server, target }, response) {
      const isAboutTask = TASK_METHODS.has(target.method);
      const own = server && (isAboutTask || response.resultType === 'task') && response.result?.get('taskId');
      if (!own) return response;
      const sealed = isAboutTask
        ? asked.request.name
        : seals.seal('taskId', asked, '', { server: target.server, id: own.string, tool: target.name });
      return response.edit((splice) => splice.replace(own, sealed));
    },
  };
}
