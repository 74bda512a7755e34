import type { Seals } from '../seals.ts';
import type { Step } from '../step.ts';

/** Gives the server its own `requestState` back, and seals the handles in its response for this caller. */
export function sealHandles({ seals }: { seals: Seals }): Step {
  return {
    request(context) {
      if (context.server) context.call = seals.openRequest(context.call, context.target);
    },

    response: ({ asked, server, target }, response) =>
      server ? seals.sealResponse(asked, target, response) : response,
  };
}
