import type { Catalog } from '../../catalog/catalog.ts';
import type { Policy } from '../../policy/policy.ts';
import type { Call } from '../../protocol/call.ts';
import { methodTarget } from '../../protocol/call.ts';
import { CANCELLED, PROGRESS, ROOTS_CHANGED, SESSION_ENDED } from '../../protocol/methods.ts';
import type { Server } from '../../upstream/server.ts';
import type { View } from '../routing/view.ts';

/** These only keep a session going, for calls that were judged when they were made. */
const UPKEEP = new Set([CANCELLED, PROGRESS, ROOTS_CHANGED]);

interface Parts {
  readonly policy: Policy;
  readonly catalog: Catalog;
}

/**
 * Delivers a message that gets no response. What belongs to a host's session goes to every server that may hold a
 * part of that session. Anything else has an owner only on an endpoint with one server.
 */
export async function tell(call: Call, view: View, { policy, catalog }: Parts): Promise<void> {
  const { method, isResponse } = call.request;
  const { singleServer, servers } = view.endpoint;
  if (call.session !== undefined) {
    const judged = !isResponse && method !== SESSION_ENDED && !UPKEEP.has(method);
    const deliver = async (server: Server) => server.upstream.deliver(judged ? await vet(call, server, policy) : call);
    await Promise.allSettled((method === SESSION_ENDED ? [...servers.values()] : view.servers).map(deliver));
    return;
  }
  // Ids are not unique among callers, so this could cancel another's call. Over HTTP, disconnecting cancels.
  if (!singleServer || method === CANCELLED) return;
  call.record.server = singleServer.name;
  const vetted = await vet(call, singleServer, policy);
  await catalog.promptly(singleServer, vetted, (bounded) => singleServer.upstream.deliver(bounded));
}

async function vet(call: Call, server: Server, policy: Policy): Promise<Call> {
  const target = methodTarget(server.name, call.request.method);
  const confirm = policy.rules?.enforce(call, target, undefined);
  if (confirm) await policy.confirmation.obtain(call, target, confirm);
  (await policy.limits.admit(call, target))?.();
  return policy.guards.forCall(call, target)?.request() ?? call;
}
