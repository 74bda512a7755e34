import type { Catalog } from '../../../catalog/catalog.ts';
import type { Reads } from '../../../catalog/reads.ts';
import type { Call } from '../../../protocol/call.ts';
import { withTimeout } from '../../../runtime/timeout.ts';
import type { Server } from '../../../upstream/server.ts';
import type { OwnMethods } from '../../methods/dispatch.ts';
import { read } from '../../methods/read.ts';
import type { Step } from '../step.ts';
import { sendWithParamHeaders } from './param-headers.ts';

interface Parts {
  readonly ownMethods: OwnMethods;
  readonly catalog: Catalog;
  readonly reads: Reads;
}

/** The last step, which always answers: from the server, from the cache, or by one of the gateway's own methods. */
export function send({ ownMethods, catalog, reads }: Parts): Step {
  const deliver = async ({ name, upstream }: Server, call: Call) => {
    await withTimeout(
      name,
      catalog.timeoutMs,
      (cancellation) => upstream.deliver({ ...call, cancellation }),
      call.cancellation,
    );
    return call.request;
  };

  return {
    request(context) {
      const { asked, call, view, server, target } = context;
      if (!server) return ownMethods.answer(call, view);
      if (!call.request.isRequest) return deliver(server, call);
      if (target.method === 'tools/call') return sendWithParamHeaders(catalog, context, server);
      return target.method === 'resources/read'
        ? read(asked, view, { server, target, call }, reads)
        : server.send(call);
    },
  };
}
