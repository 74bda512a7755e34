import type { Policy } from '../../../policy/policy.ts';
import { Fault } from '../../../protocol/errors.ts';
import type { Context, Step } from '../step.ts';

/** After a call that took longer, its marks are written again. */
const RENEW_AFTER_MS = 200;

/**
 * Marks the caller before the call is sent, since progress, logs and errors carry the server's words as a result does.
 * A slow call renews its marks, so that they last their full time from when the result is released.
 */
export function mark({ policy }: { policy: Policy }): Step {
  const write = ({ call, required }: Context) => policy.marks.add(call.caller, required.marks);

  return {
    request(context) {
      if (context.required.marks.length === 0 || !context.call.request.isRequest) return;
      context.markedAt = performance.now();
      return write(context);
    },

    response(context, response) {
      if (context.markedAt === undefined || performance.now() - context.markedAt < RENEW_AFTER_MS) return response;
      const withhold = (cause: unknown) => {
        const message = "The call did run, but its result is withheld because the gateway's store is unavailable.";
        throw new Fault('outcome_unknown', message, { cause });
      };
      return write(context).then(() => response, withhold);
    },
  };
}
