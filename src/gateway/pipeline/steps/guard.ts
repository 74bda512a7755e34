import type { Policy } from '../../../policy/policy.ts';
import { ignore } from '../../../protocol/call.ts';
import { LISTEN } from '../../../protocol/methods.ts';
import type { Step } from '../step.ts';
import { findTool, type ToolLookup } from './find-tool.ts';

/** Shows guards the request, what the server sends ahead of its response, and the response. */
export function guard(parts: { policy: Policy } & ToolLookup): Step {
  const { policy } = parts;
  return {
    request(context) {
      const { call, view, server, target, item } = context;
      // A subscription outlives reloads, so it chooses the guards anew for each of its messages.
      if (policy.guards.isEmpty || target.method === LISTEN) return;
      context.guards = server
        ? policy.guards.forCall(call, target, () => findTool(parts, context))
        : policy.guards.forAnswer(call, target, [...view.endpoint.servers.keys()]);
      return context.guards?.request().then(async (guarded) => {
        context.call = server ? guarded : { ...call, notify: ignore };
        if (context.call.request === call.request) return;
        context.required = await policy.authorizeRewrite(guarded, target, item?.definition, context.required);
      });
    },

    response: ({ guards }, response) => guards?.response(response) ?? response,
  };
}
