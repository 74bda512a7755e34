import { Message } from '../../protocol/message.ts';
import { isListMethod, LISTS, type ListMethod, META } from '../../protocol/methods.ts';
import { UNCACHED } from '../../protocol/results.ts';
import { GATEWAY_INFO, SUPPORTED_VERSIONS } from '../../protocol/versions.ts';

export const CONNECT = 'connect';

/** These results are not cached, since they change as soon as the caller connects. */
const UNCACHED_RESULT = { resultType: 'complete', ...UNCACHED };

export function connectTool(server: string) {
  return {
    name: CONNECT,
    title: `Connect ${server}`,
    description: `Gives the user a link to connect their own ${server} account. The tools of ${server} appear once they have.`,
    inputSchema: { type: 'object', properties: {} },
    annotations: { readOnlyHint: true, openWorldHint: false },
  };
}

/** What the gateway says in a server's place to a caller who is not connected. `undefined`: only the server can answer. */
export function unconnectedResponse(server: string, { id, method }: Message): Message | undefined {
  if (isListMethod(method)) return listOf(id, method, method === 'tools/list' ? [connectTool(server)] : []);
  if (method !== 'server/discover') return undefined;
  // A host may discover only once, so it is promised every list that the server might turn out to have.
  const changing = { listChanged: true };
  return Message.result(id, {
    ...UNCACHED_RESULT,
    supportedVersions: SUPPORTED_VERSIONS,
    capabilities: { tools: changing, prompts: changing, resources: changing },
    _meta: { [META.serverInfo]: { ...GATEWAY_INFO, title: server } },
  });
}

export function listOf(id: Message['id'], method: ListMethod, items: unknown[]): Message {
  return Message.result(id, { ...UNCACHED_RESULT, [LISTS[method].field]: items });
}

export function textResult(id: Message['id'], text: string): Message {
  return Message.result(id, { resultType: 'complete', content: [{ type: 'text', text }] });
}
