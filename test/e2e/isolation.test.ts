import fc from 'fast-check';
import { decodeJwt } from 'jose';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { stopAll } from '../support/cleanup.js';
import { startCluster } from '../support/cluster.js';
import { LegacyHost } from '../support/legacy-host.js';
import { startMockServer, textResult, tool } from '../support/mock-server.js';
import { hasRedis } from '../support/redis.js';
import { startToolbox } from '../support/toolbox.js';

// Whatever belongs to one person has "of-<their name>" in it. A person must never be sent another's.
const OWNED = /of-(person-\d+-\d)/g;
const KINDS = ['legacy', 'legacy', 'modern', 'modern'];

let cluster;
let toolbox;
let known;
let round = 0;

const callerOf = ({ headers }) =>
  JSON.stringify(decodeJwt(headers.authorization.slice('Bearer '.length))).match(/person-\d+-\d/)?.[0];

beforeAll(async () => {
  toolbox = await startToolbox();
  const own = (x) => (callerOf(x) ? `of-${callerOf(x)}` : 'nobody');
  known = await startMockServer({
    on: {
      'tools/list': (x) =>
        known.isDown ? x.response.writeHead(503).end() : { tools: [tool(own(x))], ttlMs: known.ttlMs },
      'tools/call': (x) => textResult(own(x)),
      'resources/list': (x) => ({ resources: [{ name: own(x), uri: 'me://profile' }], ttlMs: known.ttlMs }),
      'resources/read': (x) => ({ contents: [{ uri: 'me://profile', text: own(x) }], ttlMs: known.ttlMs }),
    },
  });
  const open = await startMockServer({
    on: { 'tools/list': () => ({ tools: [tool('any'), tool('first-only')], ttlMs: 60_000, cacheScope: 'public' }) },
  });
  const mcpServers = {
    box: { url: toolbox.url },
    known: { url: known.url, auth: { type: 'identity' } },
    open: { url: open.url },
  };
  const rules = [
    { tool: 'first-only', when: "!claims.sub.endsWith('-0')", action: 'deny' },
    { server: '*', action: 'allow' },
  ];
  cluster = await startCluster({ mcpServers, rules }, { embedded: !hasRedis });
});
afterAll(stopAll);

async function arrive(kind, index) {
  const name = `person-${round}-${index}`;
  const token = await cluster.token(name);
  const host = await (kind === 'legacy'
    ? LegacyHost.connect(cluster.endpoint(), { token })
    : cluster.host(undefined, { token }));
  const stream = await (kind === 'legacy' ? host.listen() : host.listen({ toolsListChanged: true }));
  return { name, host, stream, replies: [], grown: [] };
}

const ACTIONS = {
  list: ({ host }) => host.request('tools/list'),
  listResources: ({ host }) => host.request('resources/list'),
  read: ({ host }) => host.request('resources/read', { uri: 'known+me://profile' }),
  call: ({ host, name }) => host.call(`known__of-${name}`),
  async grow({ host, name, grown }) {
    const added = `of-${name}_${grown.length}`;
    grown.push(`box__${added}`);
    return host.call('box__grow', { name: added });
  },
  announce: () => toolbox.announce(`common_${toolbox.tools.length}`),
  letCache: () => void Object.assign(known, { ttlMs: known.ttlMs ? 0 : 60_000 }),
  failOrRecover: () => void Object.assign(known, { isDown: !known.isDown }),
};

const step = fc.tuple(fc.constantFrom(...Object.keys(ACTIONS), 'list', 'list', 'grow'), fc.nat(KINDS.length - 1));
const script = fc.array(fc.array(step, { minLength: 2, maxLength: 6 }), { minLength: 3, maxLength: 6 });

test("no caller is sent a list, a notification or a reply that was another's", async () => {
  const property = fc.asyncProperty(script, async (batches) => {
    round++;
    Object.assign(known, { isDown: false, ttlMs: 0 });
    const people = await Promise.all(KINDS.map(arrive));
    for (const batch of batches) {
      await Promise.all(
        batch.map(async ([action, who]) => people[who].replies.push(await ACTIONS[action](people[who]))),
      );
    }
    known.isDown = false;

    for (const [index, person] of people.entries()) {
      const listed = async () => {
        const reply = await ACTIONS.list(person);
        person.replies.push(reply);
        return reply.result.tools.map(({ name }) => name);
      };
      await expect.poll(listed).toEqual(expect.arrayContaining([...person.grown, `known__of-${person.name}`]));
      person.stream.close();
      const seen = JSON.stringify([person.replies.map((reply) => reply?.text), person.stream.messages]);
      expect(new Set([...seen.matchAll(OWNED)].map(([, owner]) => owner))).toEqual(new Set([person.name]));
      expect(seen.includes('first-only')).toBe(index === 0);
    }
  });
  await fc.assert(property, {
    numRuns: Number(process.env.FUZZ_RUNS ?? 15),
    seed: Number(process.env.FUZZ_SEED ?? 1),
    endOnFailure: true,
  });
});
