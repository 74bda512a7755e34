import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { stopAll } from '../../support/cleanup.js';
import { startGateway } from '../../support/gateway.js';
import { startMockServer, tool } from '../../support/mock-server.js';
import { freePort } from '../../support/ports.js';

afterAll(stopAll);

describe('an explanation', () => {
  let server, gateway;
  const post = async (path, body) => (await gateway.admin(`/api/${path}`, { method: 'POST', body })).json;
  const explain = (name, rest) => post('explain', { caller: { user: 'user-a' }, server: name, name: 'echo', ...rest });

  beforeAll(async () => {
    const inputSchema = { type: 'object', properties: { word: { type: 'string' } } };
    server = await startMockServer({ tools: [tool('echo', { inputSchema }), tool('purge')] });
    const locked = await startMockServer({ on: { '*': ({ response }) => void response.writeHead(401).end() } });
    const { url } = server;
    const dead = `http://127.0.0.1:${await freePort()}/`;
    gateway = await startGateway({
      mcpServers: {
        plain: { url },
        pinned: { url, pin: true },
        filtered: { url, exclude: ['echo'] },
        checked: { url, validateArguments: true },
        inbound: { url },
        outbound: { url },
        personal: { url: locked.url, protocol: 'modern', auth: { type: 'oauth' } },
      },
      groups: { team: { servers: ['plain'], tools: ['plain__purge'] } },
      guards: [
        { name: 'dead-in', server: 'inbound', url: dead, on: ['request'] },
        { name: 'dead-out', server: 'outbound', url: dead, on: ['result'] },
      ],
      rules: [
        { name: 'no-purge', tool: 'purge', action: 'deny' },
        { name: 'rest', server: '*', action: 'allow' },
      ],
    });
  });

  test.each([
    ['plain', {}, 'rules', 'rest'],
    ['plain', { name: 'purge' }, 'rules', 'no-purge'],
    ['plain', { name: 'absent' }, 'definition', 'unlisted'],
    ['pinned', {}, 'definition', 'pin'],
    ['filtered', {}, 'endpoint', 'excluded'],
    ['checked', { arguments: { word: 5 } }, 'arguments', 'validateArguments'],
    ['inbound', {}, 'guards', 'dead-in'],
    ['outbound', {}, 'guards', 'dead-out'],
  ])('of a call to %s with %j names the step and the rule that a real call meets', async (name, rest, step, rule) => {
    const calls = server.received('tools/call').length;
    const explained = await explain(name, rest);
    expect(explained).toMatchObject({ decision: rule === 'rest' ? 'allow' : 'deny', decidedBy: step, rule });
    expect(server.received('tools/call')).toHaveLength(calls);

    const reply = await (await gateway.host(name)).call(rest.name ?? 'echo', rest.arguments);
    const requestId = reply.headers['x-request-id'];
    await expect.poll(() => gateway.audit).toContainEqual(expect.objectContaining({ event: 'call', requestId, rule }));
  });

  test("follows a group's choice of tools", async () => {
    expect(await explain('plain', { endpoint: 'team' })).toMatchObject({ decidedBy: 'endpoint', rule: 'group' });
    expect(await explain('pinned', { endpoint: 'team' })).toMatchObject({ decidedBy: 'endpoint', listed: false });
  });

  test('tries the rules of a server that lists its tools only to a person', async () => {
    expect(await explain('personal', { name: 'purge' })).toMatchObject({ decision: 'deny', rule: 'no-purge' });
    expect(await explain('personal')).toMatchObject({ decision: 'allow', decidedBy: 'definition' });
  });

  test('stops at a revocation', async () => {
    await post('revocations', { subject: 'user-b' });
    expect(await explain('plain', { caller: { user: 'user-b' } })).toMatchObject({
      decision: 'deny',
      rule: 'revoked',
      steps: [{ step: 'revocations', outcome: 'stops' }],
    });
  });
});
