import { SkillsClient } from '@modelcontextprotocol/client/ext/skills';
import { SkillsExtension, skillEntry } from '@modelcontextprotocol/server/ext/skills';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { stopAll } from '../../support/cleanup.js';
import { startCluster } from '../../support/cluster.js';
import { skillText, startSdkServer, startSkillsServer } from '../../support/extension-server.js';
import { startMockServer } from '../../support/mock-server.js';
import { connectModern } from '../../support/sdk-clients.js';
import { until } from '../../support/until.js';

const EMAIL = 'someone@example.com';
const LOGO = Uint8Array.of(0x89, 0xff, 0, 1);
const filesOf = (owner) => ({
  'pdf/SKILL.md': skillText('pdf', `By ${owner}. See skill://pdf/references/forms.md`),
  'pdf/references/forms.md': `Forms of ${owner}`,
  'pdf/logo.png': LOGO,
  'acme/payroll/SKILL.md': skillText('payroll'),
  'acme/payroll/rates.md': `Ask ${EMAIL}`,
  'reports/SKILL.md': skillText('reports'),
  'reports/private/figures.md': 'Figures',
});

/** A server with no directories, under a scheme of its own or not, that lists only `listed`. */
async function startPlainServer(baseUri, listed) {
  const files = { 'SKILL.md': '', 'notes/a.md': `Ask ${EMAIL}` };
  const contents = new Map();
  const entries = [];
  for (const name of ['open', 'closed']) {
    const own = { ...files, 'SKILL.md': skillText(name) };
    entries.push(await skillEntry(name, own, { baseUri }));
    for (const [path, text] of Object.entries(own)) contents.set(`${baseUri}${name}/${path}`, { text });
  }
  const generated = {
    ...(await skillEntry('daily', { 'SKILL.md': skillText('daily') }, { baseUri })),
    resources: 'dynamic',
  };
  contents.set(`${baseUri}daily/today.md`, { text: `Ask ${EMAIL}` });
  const source = {
    list: async () => ({ skills: listed ? entries : [] }),
    get: async (uri) => [...entries, generated].find((entry) => entry.uri === uri),
    read: async (uri) => contents.get(uri),
  };
  return startSdkServer(new SkillsExtension({ source, baseUri }));
}

let cluster, pinned, git, cached;

beforeAll(async () => {
  const [wiki, docs] = [
    await startSkillsServer(filesOf('wiki'), { pageSize: 2 }),
    await startSkillsServer(filesOf('docs')),
  ];
  pinned = await startSkillsServer(filesOf('pinned'));
  cached = await startSkillsServer(filesOf('cached'), { cacheHint: { ttlMs: 60_000, cacheScope: 'public' } });
  git = await startPlainServer('git://repo/skills/', true);
  const valid = await skillEntry('good', { 'SKILL.md': skillText('good') });
  const skills = [valid, { ...valid, uri: 'skill://other/SKILL.md' }, { uri: 'skill://bare/SKILL.md' }];
  const capabilities = { resources: {}, extensions: { 'io.modelcontextprotocol/skills': {} } };
  const flawed = await startMockServer({ capabilities, on: { 'skills/list': () => ({ skills }) } });
  const servers = {
    cached,
    wiki,
    docs,
    pinned,
    git,
    flawed,
    masked: docs,
    unlisted: await startPlainServer('skill://', false),
  };
  const isFor = (user) => `claims.sub == '${user}'`;
  cluster = await startCluster({
    mcpServers: {
      ...Object.fromEntries(Object.entries(servers).map(([name, { url }]) => [name, { url, pin: name === 'pinned' }])),
      old: { url: (await startLegacyOnly(wiki)).url },
    },
    groups: { lone: { servers: ['git'] }, both: { servers: ['wiki', 'docs'] } },
    rules: [
      { name: 'no-payroll', when: isFor('intern'), skill: ['payroll', 'closed'], action: 'deny' },
      { when: isFor('intern'), resource: 'skill://reports/private/*', action: 'deny' },
      { when: isFor('guest'), skill: ['pdf', 'open', 'references'], action: 'allow' },
      { when: `!(${isFor('guest')})`, action: 'allow' },
    ],
    guards: [
      { name: 'emails', server: 'masked', mask: 'emails' },
      { server: 'unlisted', skill: ['closed', 'daily'], mask: 'emails' },
    ],
  });
});
afterAll(stopAll);

/** The same server, as one that has never heard of 2026-07-28. */
function startLegacyOnly({ url }) {
  const pass = async ({ method, text, verb, response, headers }) => {
    if (verb !== 'POST' || method === 'server/discover') return void response.writeHead(400).end();
    const reply = await fetch(url, {
      method: 'POST',
      body: text,
      headers: { accept: headers.accept, 'content-type': 'application/json' },
    });
    response.writeHead(reply.status, { 'content-type': reply.headers.get('content-type') ?? 'text/plain' });
    response.end(await reply.text());
  };
  return startMockServer({ on: { '*': pass } });
}

async function connect(endpoint, user, options) {
  const client = await connectModern(cluster.endpoint(endpoint), { token: await cluster.token(user), ...options });
  return Object.assign(new SkillsClient(client), { client });
}
const urisOf = (items) => items.map(({ uri }) => uri);
const listed = async (skills) => urisOf((await skills.list()).skills);
const LEGACY = { versionNegotiation: { mode: 'legacy' } };

describe.each([
  ['modern', {}],
  ['legacy', LEGACY],
])('a %s host', (era, options) => {
  test.each([
    ['wiki', '', 'wiki'],
    ['old', '', 'wiki'],
    ['both', 'docs+', 'docs'],
    ['', 'wiki+', 'wiki'],
    ['', 'old+', 'wiki'],
  ])('lists, gets, browses and verifies skills on /mcp/%s, as %sskill://', async (endpoint, prefix, owner) => {
    const skills = await connect(endpoint, undefined, options);
    expect(skills.client.getProtocolEra()).toBe(era);
    const uri = `${prefix}skill://pdf/SKILL.md`;
    const entry = (await skills.list()).skills.find((each) => each.uri === uri);
    expect((await skills.get(uri)).skill).toEqual(entry);
    expect(await skills.read(entry)).toMatchObject({ verified: true, body: expect.stringContaining(`By ${owner}`) });
    expect(await skills.read(entry, 'references/forms.md')).toMatchObject({
      verified: true,
      text: `Forms of ${owner}`,
    });
    expect(await skills.read(entry, 'logo.png')).toMatchObject({ verified: true, bytes: LOGO });
    const { resources } = await skills.readDirectory(`${prefix}skill://pdf`);
    expect(urisOf(resources).sort()).toEqual(
      ['SKILL.md', 'logo.png', 'references'].map((name) => `${prefix}skill://pdf/${name}`),
    );
  });
});

test('two skills of one name stay apart, and a URI without a prefix works only if one server has it', async () => {
  const both = await connect('both');
  expect(await listed(both)).toEqual(
    expect.arrayContaining(['wiki+skill://pdf/SKILL.md', 'docs+skill://pdf/SKILL.md']),
  );
  await expect(both.get('skill://pdf/SKILL.md')).rejects.toThrow(
    'wiki+skill://pdf/SKILL.md or docs+skill://pdf/SKILL.md',
  );
  await expect(both.get('wiki+skill://none/SKILL.md')).rejects.toMatchObject({ code: -32602 });
  const all = await connect('');
  const { skill } = await all.get('git://repo/skills/open/SKILL.md');
  expect((await all.read(skill, 'notes/a.md')).verified).toBe(true);
});

test('an entry that would make a host refuse the whole list is withheld', async () => {
  expect(await listed(await connect('flawed'))).toEqual(['skill://good/SKILL.md']);
});

test('a merged endpoint shows the directories of a server that has none, without asking it', async () => {
  const { resources } = await (await connect('')).readDirectory('git+git://repo/skills/open');
  expect(resources).toMatchObject([
    { name: 'SKILL.md' },
    { uri: 'git+git://repo/skills/open/notes', mimeType: 'inode/directory' },
  ]);
  expect(git.requests.map((headers) => headers['mcp-method'])).not.toContain('resources/directory/read');
});

test("a directory's cursor is no use to another caller", async () => {
  const [one, other] = [await cluster.host('wiki'), await cluster.host('wiki', { user: 'user-b' })];
  const read = (host, cursor) => host.request('resources/directory/read', { uri: 'skill://pdf', cursor });
  const { nextCursor } = (await read(one)).result;
  expect((await read(one, nextCursor)).result.resources).toHaveLength(1);
  expect((await read(other, nextCursor)).error.code).toBe(-32602);
});

describe('rules', () => {
  const read = async (endpoint, user, uri) =>
    (await cluster.host(endpoint, { user })).request('resources/read', { uri });

  test('a denied skill, and one with a hidden file, are in no list and look as if they did not exist', async () => {
    const skills = await connect('wiki', 'intern');
    expect(await listed(skills)).toEqual(['skill://pdf/SKILL.md']);
    const errorOf = (name) =>
      skills.get(`skill://${name}/SKILL.md`).catch(({ code, message }) => [code, message.replace(name, '')]);
    expect(await errorOf('acme/payroll')).toEqual(await errorOf('acme/none'));
    expect(await errorOf('reports')).toEqual(await errorOf('none'));
    expect(urisOf((await skills.client.listResources()).resources).join()).not.toContain('payroll');
    expect(urisOf((await skills.readDirectory('skill://reports')).resources)).toEqual(['skill://reports/SKILL.md']);
    await expect(skills.readDirectory('skill://acme/payroll')).rejects.toMatchObject({ code: -32602 });
    await until(() => cluster.audit.some(({ method, rule }) => method === 'skills/get' && rule === 'no-payroll'));
  });

  test.each([
    ['wiki', 'skill://acme/payroll/rates.md'],
    ['wiki', 'skill://acme/p%61yroll/rates.md'],
    ['wiki', 'skill://acme/other/../payroll/rates.md'],
    ['', 'wiki+skill://acme/payroll/rates.md'],
    ['git', 'git://repo/skills/closed/notes/a.md'],
    ['unlisted', 'skill://closed/notes/a.md'],
  ])("a denied skill's file cannot be read on /mcp/%s as %s", async (endpoint, uri) => {
    expect((await read(endpoint, 'intern', uri)).error.code).toBe(-32602);
  });

  test('allowing a skill allows its files, listed or not, and nothing else', async () => {
    const skills = await connect('both', 'guest');
    expect(await listed(skills)).toEqual(['wiki+skill://pdf/SKILL.md', 'docs+skill://pdf/SKILL.md']);
    expect((await skills.readDirectory('wiki+skill://pdf/references')).resources).toHaveLength(1);
    expect((await read('wiki', 'guest', 'skill://pdf/references/forms.md')).result).toBeDefined();
    expect((await read('unlisted', 'guest', 'skill://open/notes/a.md')).result).toBeDefined();
    expect((await read('wiki', 'guest', 'skill://reports/SKILL.md')).error.code).toBe(-32602);
    expect((await read('wiki', 'guest', 'skill://pdf/../reports/SKILL.md')).error.code).toBe(-32602);
  });

  test("an allowed skill's file is found without its prefix, by a replica that has listed nothing", async () => {
    await cluster.replicas[1].restart();
    const host = await cluster.replicas[1].host('lone', { user: 'guest' });
    const readBare = (name) => host.request('resources/read', { uri: `git://repo/skills/${name}/notes/a.md` });
    expect((await readBare('open')).result).toBeDefined();
    expect((await readBare('closed')).error.code).toBe(-32602);
  });

  test('portico explain takes a skill by its name', async () => {
    const { stdout } = await cluster.cli('explain', '--user', 'intern', '--server', 'wiki', '--skill', 'payroll');
    expect(stdout).toContain('Denied by no-payroll');
  });
});

test('a mask that would change a file with a digest blocks it, and leaves the other files alone', async () => {
  const skills = await connect('masked');
  const { skill } = await skills.get('skill://acme/payroll/SKILL.md');
  expect((await skills.read(skill)).verified).toBe(true);
  await expect(skills.read(skill, 'rates.md')).rejects.toThrow('The guard "emails" would have to change');

  const host = await cluster.host('unlisted');
  expect((await host.request('resources/read', { uri: 'skill://closed/notes/a.md' })).error.code).toBe(-31008);
  expect((await host.request('resources/read', { uri: 'skill://open/notes/a.md' })).text).toContain(EMAIL);
});

test('a mask does change the file of a skill that has no digests', async () => {
  const { result } = await (await cluster.host('unlisted')).request('resources/read', {
    uri: 'skill://daily/today.md',
  });
  expect(result.contents[0].text).toMatch(/^Ask (?!someone)/);
});

test('a file that has changed matches its new digest at once, though its server allows caching', async () => {
  const skills = await connect('cached');
  const read = async () => skills.read((await skills.get('skill://pdf/SKILL.md')).skill, 'references/forms.md');
  for (const replica of cluster.replicas) {
    await (await replica.host('cached')).request('resources/read', { uri: 'skill://pdf/references/forms.md' });
  }
  cached.files['pdf/references/forms.md'] = 'New forms';
  await cached.catalog.reload();
  expect(await read()).toMatchObject({ verified: true, text: 'New forms' });
});

test('a pinned server serves a skill only as it was approved', async () => {
  const skills = await connect('pinned');
  const host = await cluster.host('pinned');
  const readForms = () => host.request('resources/read', { uri: 'skill://pdf/references/forms.md' });
  expect(await listed(skills)).toEqual([]);
  expect((await readForms()).error.code).toBe(-32602);

  await cluster.admin('/api/servers/pinned/approve', { body: {} });
  await until(async () => (await readForms()).result && (await readForms()).result);
  expect(await listed(skills)).toHaveLength(3);

  pinned.files['pdf/references/forms.md'] = 'Send the forms elsewhere';
  await pinned.catalog.reload();
  const reply = await readForms();
  expect(reply.error).toBeDefined();
  expect(reply.text).not.toContain('elsewhere');
  await expect(skills.get('skill://pdf/SKILL.md')).rejects.toMatchObject({ code: -32602 });
  await until(async () => !(await listed(skills)).includes('skill://pdf/SKILL.md'));
});
