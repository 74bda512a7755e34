import type { Policy } from '../../../policy/policy.ts';
import { refuse } from '../../../policy/refusal.ts';
import { andThen } from '../../../runtime/and-then.ts';
import { isConnectTool } from '../../routing/view.ts';
import type { Context, Step } from '../step.ts';

/** Applies the rules. They may refuse the call, want it confirmed, or mark its caller. */
export function authorize({ policy }: { policy: Policy }): Step {
  return {
    request(context) {
      const { call, server, target, item } = context;
      if (!server) return leaveOutDeniedServers(context);
      if (!policy.rules || isConnectTool(server, item)) return;
      return andThen(policy.authorize(call, target, item?.definition), (required) => {
        context.required = required;
      });
    },
  };
}

/** Checks the arguments against the tool's schema, for a server with `validateArguments`. */
export function validateArguments({ policy }: { policy: Policy }): Step {
  return {
    request: ({ call, server, item }) =>
      item && server?.entry.validateArguments ? policy.validator.check(call, item) : undefined,
  };
}

/** The gateway's own methods ask many servers, and go on without those on which a rule denies the method. */
function leaveOutDeniedServers(context: Context): void {
  const { call, view, target } = context;
  const allowed = view.forMethod(target.method);
  if (!allowed) {
    const ruling = { decision: 'deny', rule: view.concealed?.rule };
    throw refuse(call.record, ruling, `The gateway's rules do not allow ${target.method} here.`);
  }
  context.view = allowed;
}
