import * as legacyTypes from '@modelcontextprotocol/sdk/types.js';
import { connectLegacy, connectModern, connectSse } from './sdk-clients.js';

const CAPABILITIES = { elicitation: { form: {}, url: {} }, sampling: {}, roots: { listChanged: true } };
const LISTS = { toolsListChanged: true, promptsListChanged: true, resourcesListChanged: true };
const FIELDS = { name: 'user-a', color: 'blue' };

const LEGACY_SCHEMAS = {
  'elicitation/create': legacyTypes.ElicitRequestSchema,
  'sampling/createMessage': legacyTypes.CreateMessageRequestSchema,
  'roots/list': legacyTypes.ListRootsRequestSchema,
};

function fillIn({ properties }) {
  const asked = Object.entries(properties).map(([key, { oneOf }]) => [key, FIELDS[key] ?? oneOf?.[0].const]);
  return Object.fromEntries(asked.filter(([, value]) => value !== undefined));
}

/** What both hosts do: answer every mid-call request, and keep what they were `asked` and have `heard`. */
async function start(connect, url, token, keyOf) {
  const host = { roots: [{ uri: 'file:///project' }], asked: [], heard: [] };
  const answers = {
    'elicitation/create': ({ requestedSchema }) => ({
      action: 'accept',
      ...(requestedSchema && { content: fillIn(requestedSchema) }),
    }),
    'sampling/createMessage': () => ({ role: 'assistant', model: 'none', content: { type: 'text', text: 'Good day' } }),
    'roots/list': () => ({ roots: host.roots }),
  };
  const prepare = (client) => {
    for (const [method, answer] of Object.entries(answers)) {
      client.setRequestHandler(keyOf(method), ({ params }) => {
        host.asked.push({ method, ...params });
        return answer(params);
      });
    }
    client.fallbackNotificationHandler = async ({ method, params }) => void host.heard.push({ method, ...params });
  };
  host.client = await connect(url, { token, capabilities: CAPABILITIES, prepare });
  /** The notifications of one kind so far. */
  host.news = (kind) => host.heard.filter(({ method }) => method === `notifications/${kind}`);
  return host;
}

async function startLegacy(connect, url, token) {
  const host = await start(connect, url, token, (method) => LEGACY_SCHEMAS[method]);
  const { client } = host;
  return Object.assign(host, {
    call: (name, args = {}, options = {}) => client.callTool({ name, arguments: args }, undefined, options),
    setLevel: (level) => client.setLoggingLevel(level),
    subscribe: (uri) => client.subscribeResource({ uri }),
  });
}

/** The official clients of both eras, with `call`, `setLevel` and `subscribe` for what they spell differently. */
export const SDK_HOSTS = {
  'SDK 1.x': (url, token) => startLegacy(connectLegacy, url, token),
  'SDK 1.x over HTTP+SSE': (url, token) => startLegacy(connectSse, url.replace('/mcp', '/sse'), token),

  async 'SDK 2.x'(url, token) {
    const host = await start(connectModern, url, token, (method) => method);
    const { client } = host;
    const _meta = {};
    return Object.assign(host, {
      call: (name, args = {}, options = {}) => client.callTool({ name, arguments: args, _meta }, options),
      setLevel: (level) => Object.assign(_meta, { 'io.modelcontextprotocol/logLevel': level }),
      subscribe: (uri) => client.listen({ ...LISTS, resourceSubscriptions: [uri] }),
    });
  },
};

/** All the text of a tool's result, which must not be an error. */
export function textOf(result) {
  if (result.isError) throw new Error(`The tool failed: ${JSON.stringify(result.content)}`);
  return result.content.flatMap(({ text }) => text ?? []).join('\n');
}
