import { describe, expect, test } from 'vitest';
import { Json } from '../../../src/json/json.ts';
import { ownRequest } from '../../../src/protocol/call.ts';
import { lacking } from '../../../src/protocol/input-requests.ts';
import { Message } from '../../../src/protocol/message.ts';
import { clientCapabilitiesOf } from '../../../src/upstream/legacy/client-capabilities.ts';
import { lift, lower } from '../../../src/upstream/legacy/translation.ts';

const json = (value) => Json.read(Buffer.from(JSON.stringify(value)));
const lifted = (result, request) => lift(Message.result(7, result), request).json.parse();

test('a lowered request has no modern keys, and cannot ask for a task', () => {
  const request = ownRequest('tools/call', { name: 'a', task: {}, requestState: 'visit', inputResponses: {} });
  expect(request.edit((splice) => lower(splice, request)).params.parse()).toEqual({ name: 'a' });
});

test('a legacy server cannot make its results public, lasting or unfinished', () => {
  const claims = { resultType: 'input_required', ttlMs: 9000, cacheScope: 'public' };
  expect(lifted(claims, ownRequest('resources/read'))).toEqual({
    jsonrpc: '2.0',
    id: 1,
    result: { resultType: 'complete', ttlMs: 0, cacheScope: 'private' },
  });
  expect(lifted({}, ownRequest('tools/call')).result).toEqual({ resultType: 'complete' });
});

test('a page to visit is a missing capability for a host that shows only forms', () => {
  const refusal = Message.error(7, -32042, 'Visit.', { elicitations: [{ mode: 'url', url: 'https://example.com' }] });
  const { error } = lift(refusal, ownRequest('tools/call', {}, { elicitation: {} })).json.parse();
  expect(error).toMatchObject({ code: -32021, data: { requiredCapabilities: { elicitation: { url: {} } } } });
});

describe('capabilities', () => {
  const allowed = { roots: true, rootChanges: false };

  test('that mean the same make the same offer', () => {
    const one = clientCapabilitiesOf(
      json({ roots: { listChanged: true }, sampling: {}, experimental: { a: {} } }),
      allowed,
    );
    expect(one).toBe(clientCapabilitiesOf(json({ sampling: { unknown: {} }, roots: {} }), allowed));
    expect(JSON.parse(one)).toEqual({ sampling: {}, roots: {} });
  });

  test.each([
    [{ elicitation: {} }, 'elicitation/create', {}, undefined],
    [{ elicitation: { url: {} } }, 'elicitation/create', {}, { elicitation: { form: {} } }],
    [{ sampling: {} }, 'sampling/createMessage', { tools: [] }, { sampling: { tools: {} } }],
    [{}, 'roots/list', {}, { roots: {} }],
  ])('%j, asked for %s %j, lack %j', (capabilities, method, params, required) => {
    expect(lacking(json(capabilities), method, json(params))).toEqual(required);
  });
});
