import type { Catalog } from '../../../catalog/catalog.ts';
import type { Call } from '../../../protocol/call.ts';
import type { Server } from '../../../upstream/server.ts';
import type { OwnMethods } from '../../methods/dispatch.ts';
import { read } from '../../methods/read.ts';
import type { Step } from '../step.ts';
import type { Mirroring } from './param-headers.ts';

interface Parts {
  readonly ownMethods: OwnMethods;
  readonly mirroring: Mirroring;
  readonly catalog: Catalog;
}

/** The last step, which always answers: from the server, from the cache, or by one of the gateway's own methods. */
export function send({ ownMethods, mirroring, catalog }: Parts): Step {
  const deliver = async (server: Server, call: Call) => {
    await catalog.promptly(server, call, (bounded) => server.upstream.deliver(bounded));
    return call.request;
  };

  return {
    request({ asked, call, view, server, target }) {
      if (!server) return ownMethods.answer(call, view);
      if (!call.request.isRequest) return deliver(server, call);
      const route = { server, target, call };
      return target.method === 'resources/read' ? read(asked, view, route, catalog) : mirroring.send(route);
    },
  };
}
