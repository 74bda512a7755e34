import { CallToolResultSchema, ListToolsResultSchema } from '@modelcontextprotocol/sdk/types.js';
import { describe, expect, test } from 'vitest';
import { toInputRequest } from '../../../src/ingress/legacy/translate/input-requests.ts';
import { lowerResponse } from '../../../src/ingress/legacy/translate/responses.ts';
import { Json } from '../../../src/json/json.ts';
import { Message } from '../../../src/protocol/message.ts';

const json = (value) => Json.read(Buffer.from(JSON.stringify(value)));
const text = (words) => ({ type: 'text', text: words });
const AUDIO = { type: 'audio', data: 'AAAA', mimeType: 'audio/wav' };
const LINK = { type: 'resource_link', uri: 'file:///a', name: 'a', annotations: { priority: 1 } };
const AUDIO_RESOURCE = { type: 'resource', resource: { uri: 'portico:audio', mimeType: 'audio/wav', blob: 'AAAA' } };
const LINK_TEXT = { ...text('Resource link\nname: a\nuri: file:///a'), annotations: { priority: 1 } };

describe('a result', () => {
  const lower = (method, result, version = '2025-11-25') =>
    lowerResponse(
      Message.result(1, { resultType: 'complete', ...result }),
      Message.request(1, method),
      version,
    ).result.parse();

  test.each([
    ['2025-06-18', [AUDIO, LINK]],
    ['2025-03-26', [AUDIO, LINK_TEXT]],
    ['2024-11-05', [AUDIO_RESOURCE, LINK_TEXT]],
  ])('has only the content types of %s', (version, expected) => {
    const messagesOf = (blocks) => ({ messages: blocks.map((content) => ({ role: 'user', content })) });
    expect(lower('tools/call', { content: [AUDIO, LINK] }, version)).toEqual({ content: expected });
    expect(lower('prompts/get', messagesOf([AUDIO, LINK]), version)).toEqual(messagesOf(expected));
  });

  test.each([[[1, 2]], ['word'], [0], [null]])('wraps the structured content %j, and gives it as text', (value) => {
    const result = { content: [], structuredContent: value };
    const expected = { content: [text(JSON.stringify(value))], structuredContent: { result: value } };
    expect(CallToolResultSchema.safeParse(result).success).toBe(false);
    expect(CallToolResultSchema.parse(lower('tools/call', result))).toEqual(expected);
  });

  test('gives a structured object as text only to a host that would otherwise see nothing', () => {
    const result = { content: [], structuredContent: { a: 1 } };
    expect(lower('tools/call', result)).toEqual(result);
    expect(lower('tools/call', result, '2025-03-26').content).toEqual([text('{"a":1}')]);
    expect(lower('tools/call', { ...result, content: [text('one')] }, '2025-03-26').content).toEqual([text('one')]);
  });

  test('is an error, and not an empty success, when it is a task', () => {
    expect(() => lower('tools/call', { resultType: 'task', taskId: 'a' })).toThrow('type of result');
  });

  test('lists tools in a form that the 1.x SDK accepts', () => {
    const inputSchema = { type: 'object' };
    const plain = { name: 'plain', inputSchema, outputSchema: inputSchema, 'x-new': 1 };
    const tools = [
      plain,
      { name: 'list', inputSchema, outputSchema: { type: 'array' }, execution: { taskSupport: 'required' } },
      { name: 'open', inputSchema: { type: 'object', properties: { any: true, none: false } } },
    ];
    const lowered = lower('tools/list', { tools, ttlMs: 5, cacheScope: 'public' });
    expect([{ tools }, lowered].map((each) => ListToolsResultSchema.safeParse(each).success)).toEqual([false, true]);
    expect(lowered).toEqual({
      tools: [
        plain,
        { name: 'list', inputSchema },
        { name: 'open', inputSchema: { type: 'object', properties: { any: {}, none: { not: {} } } } },
      ],
    });
  });
});

describe('a mid-call request', () => {
  const all = { sampling: {}, elicitation: { form: {}, url: {} } };
  const ask = (method, params, version = '2025-11-25', capabilities = all) =>
    JSON.parse(toInputRequest(json({ method, params }), version, json(capabilities)).params);
  const titled = { type: 'string', oneOf: [{ const: 'r', title: 'Red' }] };
  const several = { type: 'array', items: { type: 'string', enum: ['a'] } };
  const form = (required) => ({ requestedSchema: { type: 'object', properties: { titled, several }, required } });

  test("keeps a server's own elicitationId", () => {
    const params = { mode: 'url', url: 'https://example.com/', elicitationId: 'theirs' };
    expect(ask('elicitation/create', params)).toEqual(params);
  });

  test('has only the form fields of 2025-06-18, and fails if it needs others', () => {
    expect(ask('elicitation/create', form(['several']))).toEqual(form(['several']));
    expect(ask('elicitation/create', form([]), '2025-06-18').requestedSchema.properties).toEqual({
      titled: { type: 'string', enum: ['r'], enumNames: ['Red'] },
    });
    expect(() => ask('elicitation/create', form(['several']), '2025-06-18')).toThrow('multiple choice');
  });

  test('has one block in each sampling message before 2025-11-25', () => {
    const params = { messages: [{ role: 'user', content: [text('Hear this.'), AUDIO] }] };
    const blocks = (version) => ask('sampling/createMessage', params, version).messages.map(({ content }) => content);
    expect(blocks('2025-11-25')).toEqual([[text('Hear this.'), AUDIO]]);
    expect(blocks('2025-06-18')).toEqual([text('Hear this.'), AUDIO]);
    expect(blocks('2024-11-05')).toEqual([text('Hear this.'), text(expect.stringContaining('left out'))]);
  });

  test.each([
    ['elicitation/create', { mode: 'url' }, { elicitation: {} }, 'elicitation.url'],
    ['elicitation/create', {}, { elicitation: { url: {} } }, 'elicitation.form'],
    ['sampling/createMessage', { tools: [] }, { sampling: {} }, 'sampling.tools'],
    ['tools/call', {}, all, 'not elicitation, sampling or roots'],
  ])('is refused for %s %j with %j', (method, params, capabilities, problem) => {
    expect(() => ask(method, params, '2025-11-25', capabilities)).toThrow(problem);
  });
});
