import type { Catalog } from '../../../catalog/catalog.ts';
import type { Policy } from '../../../policy/policy.ts';
import { type CallRecord, methodTarget } from '../../../protocol/call.ts';
import { isStream } from '../../../protocol/methods.ts';
import { andThen } from '../../../runtime/and-then.ts';
import type { Context, Step } from '../step.ts';

/** Counts the message against the limits that cover it. A request holds its place until it has its response. */
export function limit({ policy, catalog }: { policy: Policy; catalog: Catalog }): Step {
  /** A notification goes through the pipeline once for each server, and is counted once for all of them. */
  const notifications = new WeakMap<CallRecord, Promise<void>>();

  const countNotification = async ({ call, view, target }: Context) => {
    const everywhere = view.servers.map((server) => methodTarget(server.name, target.method));
    (await policy.limits.admit(call, everywhere))?.();
  };

  return {
    request(context) {
      const { call, target } = context;
      if (!call.request.isRequest) {
        const counted = notifications.get(call.record) ?? countNotification(context);
        notifications.set(call.record, counted);
        return counted;
      }
      return andThen(policy.limits.admit(call, target), (release) => {
        catalog.budget.admitted(call.record);
        // A subscription is not work in progress, so it holds no place.
        if (isStream(target.method)) release?.();
        else context.release = release;
      });
    },

    response({ release }, response) {
      release?.();
      return response;
    },

    failure: ({ release }) => release?.(),
  };
}
