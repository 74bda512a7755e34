// The least of each vendor's streaming API that its host accepts.

const textOf = (value) => (typeof value === 'string' || value === undefined ? value : JSON.stringify(value));

function message(block, delta, stop_reason) {
  const usage = { input_tokens: 1, output_tokens: 1 };
  const head = { id: `msg_${Math.random()}`, type: 'message', role: 'assistant', model: 'mock', content: [], usage };
  return [
    { type: 'message_start', message: head },
    { type: 'content_block_start', index: 0, content_block: block },
    { type: 'content_block_delta', index: 0, delta },
    { type: 'content_block_stop', index: 0 },
    { type: 'message_delta', delta: { stop_reason }, usage },
    { type: 'message_stop' },
  ];
}

const anthropic = {
  path: /\/v1\/messages(\?|$)/,
  tools: ({ tools = [] }) => tools.map(({ name }) => name),
  result: ({ messages }) =>
    textOf(messages.flatMap(({ content }) => content).findLast(({ type }) => type === 'tool_result')?.content),
  call: (id, name, args) =>
    message(
      { type: 'tool_use', id, name, input: {} },
      { type: 'input_json_delta', partial_json: JSON.stringify(args) },
      'tool_use',
    ),
  say: (text) => message({ type: 'text', text: '' }, { type: 'text_delta', text }, 'end_turn'),
};

const response = (item) => [
  { type: 'response.created', response: { id: 'response' } },
  { type: 'response.output_item.done', item },
  { type: 'response.completed', response: { id: 'response' } },
];

/** Its tools come in namespaces, and are named `namespace/tool` here. */
const openai = {
  path: /\/v1\/responses$/,
  tools: ({ tools = [] }) =>
    tools.flatMap(({ name, tools = [] }) => [name ?? [], ...tools.map((tool) => `${name}/${tool.name}`)].flat()),
  result: ({ input }) => textOf(input.findLast(({ type }) => type === 'function_call_output')?.output),
  call(call_id, fullName, args) {
    const [namespace, name] = fullName.split('/');
    return response({ type: 'function_call', call_id, namespace, name, arguments: JSON.stringify(args) });
  },
  say: (text) => response({ type: 'message', role: 'assistant', content: [{ type: 'output_text', text }] }),
};

const candidate = (part) => [{ candidates: [{ content: { role: 'model', parts: [part] }, finishReason: 'STOP' }] }];

const google = {
  path: /:streamGenerateContent/,
  tools: ({ tools = [] }) =>
    tools.flatMap(({ functionDeclarations = [] }) => functionDeclarations.map(({ name }) => name)),
  result: ({ contents }) =>
    textOf(contents.flatMap(({ parts }) => parts).findLast((part) => part.functionResponse)?.functionResponse.response),
  call: (id, name, args) => candidate({ functionCall: { id, name, args } }),
  say: (text) => candidate({ text }),
};

export const MODEL_APIS = [anthropic, openai, google];
