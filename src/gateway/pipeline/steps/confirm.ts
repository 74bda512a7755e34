import type { Policy } from '../../../policy/policy.ts';
import { Message } from '../../../protocol/message.ts';
import type { Step } from '../step.ts';

/** Answers with a request for approval, or goes on with the approval that the call brings. */
export function confirm({ policy }: { policy: Policy }): Step {
  return {
    request(context) {
      if (!context.confirm) return;
      return policy.confirmation.obtain(context.call, context.target, context.confirm).then((approval) => {
        if (approval instanceof Message) return approval;
        context.approval = approval;
        context.call = approval.call;
        return undefined;
      });
    },

    response: ({ approval }, response) => approval?.carry(response) ?? response,
  };
}

/** Uses the approval up. It comes last, so that a call which a limit or a guard refuses can be repeated. */
export function spendApproval(): Step {
  return { request: ({ approval }) => approval?.spend() };
}
