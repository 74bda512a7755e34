import type { Policy } from '../../policy/policy.ts';
import { Refusal } from '../../policy/refusal.ts';
import type { Call } from '../../protocol/call.ts';
import type { Message } from '../../protocol/message.ts';
import { TASK_UPDATED } from '../../protocol/methods.ts';
import { openTask } from '../extensions/tasks.ts';
import type { Seals } from '../pipeline/seals.ts';
import type { View } from '../routing/view.ts';

export interface GuardParts {
  readonly policy: Policy;
  readonly seals: Seals;
}

/** Takes a server's content past the guards. A stream outlives a reload, so they are chosen for each message. */
export function guardNotification(
  message: Message,
  call: Call,
  view: View,
  parts: GuardParts,
): Message | Promise<Message> {
  const { method } = message;
  if (method === TASK_UPDATED) return guardTaskUpdate(message, call, view, parts);
  const { singleServer, servers } = view.endpoint;
  const target = {
    server: singleServer?.name ?? '',
    method: call.request.method,
    kind: 'method',
    name: method,
  } as const;
  return parts.policy.guards.forStream(call, target, [...servers.keys()])?.notification(message) ?? message;
}

/** An update of a task may hold its result, so it is treated as its tool's result would be. */
async function guardTaskUpdate(
  message: Message,
  call: Call,
  view: View,
  { policy, seals }: GuardParts,
): Promise<Message> {
  const { server, tool: name } = openTask(seals, call, message.params?.get('taskId'));
  const holder = view.server(server);
  if (!holder || !view.watches(holder, { kind: 'tool', name })) throw new Refusal('The tool is no longer allowed.');
  const marks = policy.rules?.marksOf(call.caller, server, { kind: 'tool', name }) ?? [];
  if (marks.length > 0) await policy.marks.add(call.caller, marks);
  const guards = policy.guards.forCall(call, { server, method: message.method, kind: 'tool', name });
  return guards?.notification(message) ?? message;
}
