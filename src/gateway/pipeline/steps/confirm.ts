import type { Policy } from '../../../policy/policy.ts';
import { Message } from '../../../protocol/message.ts';
import type { Seals } from '../seals.ts';
import type { Step } from '../step.ts';

/** Answers with a request for approval, or goes on with the approval that the call brings. */
export function confirm({ policy, seals }: { policy: Policy; seals: Seals }): Step {
  return {
    request(context) {
      const { call, target, item, required } = context;
      if (required.confirm.length === 0) return;
      const isServerState = () => {
        try {
          return seals.openRequest(call, target) !== call;
        } catch {
          return false;
        }
      };
      const obtaining = policy.confirmation.obtain(call, target, item?.definition, required.confirm, isServerState);
      return obtaining.then((approval) => {
        if (approval instanceof Message) return approval;
        context.approval = approval;
        context.call = approval.call;
        return undefined;
      });
    },

    response: ({ approval }, response) => approval?.afterResponse(response) ?? response,

    failure: ({ approval }, error) => approval?.afterFailure(error),
  };
}

/** Uses the approval up. It comes last, so that a call which a limit or a guard refuses can be repeated. */
export function spendApproval(): Step {
  return { request: ({ approval }) => approval?.spend() };
}
