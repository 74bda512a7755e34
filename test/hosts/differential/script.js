import { Client } from '@modelcontextprotocol/client';
import { Client as LegacyClient } from '@modelcontextprotocol/sdk/client/index.js';
import * as types from '@modelcontextprotocol/sdk/types.js';

const INFO = { name: 'test-host', version: '1.0.0' };
const capabilities = { sampling: {}, elicitation: { form: {} } };
const SAMPLE = { role: 'assistant', model: 'none', content: { type: 'text', text: 'Sampled.' } };

const LISTS = [
  ['tools', 'listTools', 'tools'],
  ['prompts', 'listPrompts', 'prompts'],
  ['resources', 'listResources', 'resources'],
  ['resourceTemplates', 'listResourceTemplates', 'resources'],
];

/** An official client that answers what it is asked, and notes it in `asked`. The modern one falls back by itself. */
export function hostOf(era) {
  const legacy = era === 'legacy';
  const client = legacy
    ? new LegacyClient(INFO, { capabilities })
    : new Client(INFO, { capabilities, versionNegotiation: { mode: 'auto' } });
  const asked = [];
  const answer =
    (result) =>
    ({ method, params: { _meta, ...params } }) =>
      asked.push({ method, params }) && result;
  client.setRequestHandler(legacy ? types.CreateMessageRequestSchema : 'sampling/createMessage', answer(SAMPLE));
  client.setRequestHandler(legacy ? types.ElicitRequestSchema : 'elicitation/create', answer({ action: 'decline' }));
  const call = (params, options) =>
    legacy ? client.callTool(params, undefined, options) : client.callTool(params, options);
  return { client, asked, call, lists: {} };
}

/** Runs one server's script, and resolves with all that the host saw, by step. `prefix` is its name on a merged endpoint. */
export async function runScript({ client, asked, call, lists }, server, declared, prefix) {
  const named = (name) => (prefix ? `${prefix}__${name}` : name);
  const seen = {};
  async function step(label, request) {
    const progress = [];
    const outcome = await request({ onprogress: (each) => progress.push(each) }).then(
      (result) => ({ result }),
      ({ code, message, data }) => ({ error: { code, message, data } }),
    );
    // The official clients drop a last notification that they read together with the response.
    seen[label] = {
      ...outcome,
      progress: progress.filter((each) => each.progress !== each.total),
      asked: asked.splice(0),
    };
  }

  for (const [field, list, capability] of LISTS) {
    if (declared[capability])
      await step(field, () => (lists[field] ??= client[list]().then((result) => result[field])));
  }
  for (const [index, [name, args = {}]] of server.calls.entries()) {
    await step(`call ${index + 1} ${name}`, (options) => call({ name: named(name), arguments: args }, options));
  }
  await step('call of no such tool', () => call({ name: named('no-such-tool'), arguments: {} }));
  for (const [name, args] of server.prompts ?? []) {
    await step(`prompt ${name}`, () => client.getPrompt({ name: named(name), arguments: args }));
  }
  for (const uri of server.reads ?? []) {
    await step(`read ${uri}`, () => client.readResource({ uri: prefix ? `${prefix}+${uri}` : uri }));
  }
  for (const [prompt, name, value] of server.completions ?? []) {
    const ref = { type: 'ref/prompt', name: named(prompt) };
    await step(`complete ${prompt}`, () => client.complete({ ref, argument: { name, value } }));
  }
  return JSON.parse(JSON.stringify(seen));
}
