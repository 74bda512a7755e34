import { methodTarget } from '../../../protocol/call.ts';
import { Message } from '../../../protocol/message.ts';
import { andThen } from '../../../runtime/and-then.ts';
import type { OwnMethods } from '../../methods/dispatch.ts';
import { CALL_TOOL, unwrap } from '../../methods/search.ts';
import { exposeResponse } from '../../routing/rewrite-names.ts';
import type { Router } from '../../routing/router.ts';
import type { Step } from '../step.ts';

/** Finds the one server that a call is for, and translates between the host's names and that server's. */
export function route({ router, ownMethods }: { router: Router; ownMethods: OwnMethods }): Step {
  return {
    request(context) {
      const { call, view } = context;
      const { record, request } = call;
      record.server = view.endpoint.singleServer?.name;
      if (context.server) return;
      const callsTool = request.method === 'tools/call';
      if (ownMethods.covers(call, view)) {
        // To rules and guards, a search is a list.
        context.target = methodTarget(record.server ?? '', callsTool ? 'tools/list' : request.method);
        return;
      }
      const real = callsTool && view.endpoint.search && request.name === CALL_TOOL ? unwrap(call) : call;
      if (real instanceof Message) return real;
      return andThen(router.route(real, view), ({ server, target, call: routed }) => {
        context.server = server;
        context.target = target;
        context.call = routed;
        record.server = server.name;
        if (target.kind !== 'method') record.name = target.name;
      });
    },

    response({ asked, view, server, target }, response) {
      return server && !view.endpoint.singleServer ? exposeResponse(target, response, asked.request.name) : response;
    },
  };
}
