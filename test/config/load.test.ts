import { mkdirSync, writeFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { join } from 'node:path';
import { afterAll, describe, expect, test } from 'vitest';
import { loadConfig, parseConfig } from '../../src/config/load.ts';
import { stopAll, tempFolder } from '../support/cleanup.js';

afterAll(stopAll);

const WIKI = 'mcpServers: { wiki: { url: "http://wiki.internal/mcp" } }\n';
const read = (text, env = {}, file = '/etc/portico/portico.yaml') => parseConfig(text, file, { env }).config;

function problems(text, env = {}, file = 'portico.yaml') {
  try {
    parseConfig(text, file, { env });
  } catch (error) {
    return error.problems;
  }
  return [];
}

describe('mistakes', () => {
  test('are all reported at once, in order, with file, line, key and a suggestion', () => {
    const text = [
      'port: 8081',
      'listen:',
      '  hots: localhost',
      'mcpServers:',
      '  wiki:',
      '    url: wiki.internal',
      '    protocol: legasy',
      '    timeout: soon',
      '  empty: {}',
      'groups:',
      '  all:',
      '    servers:',
      '      - wiki',
      '      - wikki',
    ].join('\n');
    expect(problems(text)).toEqual([
      'portico.yaml:1: port is not a known key here. Did you mean "listen.port"?',
      'portico.yaml:3: listen.hots is not a known key here. Did you mean "host"?',
      'portico.yaml:6: mcpServers.wiki.url must be an http:// or https:// URL.',
      'portico.yaml:7: mcpServers.wiki.protocol is not a known value. Did you mean "legacy"?',
      'portico.yaml:8: mcpServers.wiki.timeout must be a number and a unit (ms, s, m, h, d), such as 30s.',
      'portico.yaml:9: mcpServers.empty needs either "url" or "command", or "openapi" for a REST service.',
      'portico.yaml:14: groups.all.servers[1] is not a server in mcpServers. Did you mean "wiki"?',
    ]);
  });

  test.each([
    ['', /mcpServers is required/],
    [`\`\`\`yaml\n${WIKI}`, /Remove the ``` lines/],
    [`admin:\u00a0a\n${WIKI}`, /:1: This line has a no-break/],
    [`${WIKI}listen:`, /:2: listen has no value/],
    [`${WIKI}listen: { port: 0 }`, /can be 0 only with a "publicUrl"/],
    ['- a', /must be a map/],
    [`${WIKI}${WIKI}`, /:2: This key appears twice/],
    [`${WIKI}admin: { token: \${TOKEN} }`, /:2: .*Put quotes around/],
    [`${WIKI}admin: &a { token: *a }`, /alias/],
    [`${WIKI}redis: redis://redis:6379`, /:2: redis needs a "secret"/],
    [`${WIKI}listen: { host: 0.0.0.0 }`, /listen.host .* set "publicUrl"/],
    [`${WIKI}listen: { port: 9090 }`, /admin.port is also the public port/],
    [`${WIKI}publicUrl: https://mcp.example.com/mcp`, /must not end in \/mcp/],
    [`${WIKI}publicUrl: https://mcp.example.com/?a`, /no user name, query or fragment/],
    [`${WIKI}allowedOrigins: [https://app.example.com/page]`, /allowedOrigins\[0\] must be "\*" or an origin/],
    [`${WIKI}groups: { Wiki: { servers: [wiki] } }`, /would both be served at \/mcp\/wiki/],
    [`${WIKI}guards: [{ url: "http://guard", headers: { a b: c } }]`, /guards\[0\].headers has a name with a space/],
    ['mcpServers: { "?": { command: a } }', /needs a name with a letter/],
    ['mcpServers: { a: { command: a, headers: { a: b } } }', /a.headers is for a server with a "url"/],
    ['mcpServers: { a: { url: "http://a", type: stdio } }', /a.type is for a server with a "command"/],
    ['mcpServers: { a: { url: "http://a", tls: { cert: a.pem } } }', /both "cert" and "key"/],
    ['mcpServers: { a: { url: "http://a", headers: { Mcp-Session-Id: a } } }', /is set by the gateway/],
    ['mcpServers: { a: { url: "http://a", headers: { a: b, A: c } } }', /appears twice/],
  ])('%j is refused', (text, message) => {
    expect(problems(text)).toEqual([expect.stringMatching(message)]);
  });

  test.each([
    `${WIKI}secret: hunter2`,
    `${WIKI}secret: "hunter2`,
    `${WIKI}secret: *hunter2`,
    `${WIKI}secret: !hunter2 a`,
    `${WIKI}secret: |hunter2`,
    `${WIKI}listen: { port: "\${KEY}" }`,
    'mcpServers: { a: { url: "http://user:hunter2@a" } }',
    'mcpServers: { a: { url: "http://a", headers: { key: "${KEY}\\n" } } }',
    'mcpServers: { a: { url: "http://a", headers: { "Authorization: Bearer hunter2": a } } }',
    'mcpServers: { a: { url: "http://a", headers: { Authorization:Bearer hunter2 } } }',
    'mcpServers: { a: { command: a, env: { KEY=hunter2 } } }',
    `${WIKI}admin: { token:hunter2 }`,
  ])('%j is refused without repeating the secret', (text) => {
    const found = problems(text, { KEY: 'hunter2' });
    expect(found).not.toEqual([]);
    expect(found.join()).not.toContain('hunter2');
  });

  test("in the name of a rule's server get a warning", () => {
    const rules = 'rules: [{ server: wikki, action: deny }, { server: [Wiki, "crm-*"], action: allow }]';
    expect(parseConfig(WIKI + rules, 'portico.yaml').notes).toEqual([
      'portico.yaml:2: rules[0].server names "wikki", which is not a server in mcpServers. Did you mean "wiki"?',
    ]);
  });

  test('in flags are not blamed on the file', () => {
    const overrides = { mcpServers: { crm: { url: 'crm' } } };
    expect(() => parseConfig(WIKI, 'portico.yaml', { overrides })).toThrow(/^command line: mcpServers.crm.url must be/);
  });
});

describe('values', () => {
  test('variables fill text, numbers and booleans, and fall back when unset or empty', () => {
    const text = `
listen: { port: "\${PORT}", trustProxy: "\${TRUST:-true}" }
admin: { token: "\${PIN}" }
mcpServers:
  a: { command: a, args: ["\${env:PIN}-\${EMPTY:-x}", "$\${PIN}", $PIN, "\${EMPTY}"] }`;
    expect(read(text, { PORT: '81', PIN: '0042', EMPTY: '' })).toMatchObject({
      listen: { port: 81, trustProxy: true },
      admin: { token: '0042' },
      mcpServers: { a: { args: ['0042-x', '${PIN}', '$PIN', ''] } },
    });
  });

  test("a variable's value stays one value, and is not searched for more variables", () => {
    const value = 'a"\nlisten: { port: 1 }\n${OTHER} $&';
    const config = read(`${WIKI}admin:\n  token: \${VALUE}`, { VALUE: value, OTHER: 'b' });
    expect([config.admin.token, config.listen.port]).toEqual([value, 8080]);
  });

  test('a missing variable is one problem', () => {
    expect(problems('mcpServers:\n  a:\n    url: ${WIKI_URL}')).toEqual([
      expect.stringMatching(/^portico.yaml:3: mcpServers.a.url needs the variable WIKI_URL/),
    ]);
  });

  test('numbers where text is wanted keep their spelling', () => {
    const { a } = read(
      'mcpServers: { a: { command: a, args: [1.10, 007, 9007199254740993], env: { ON: true } } }',
    ).mcpServers;
    expect([a.args, a.env]).toEqual([['1.10', '007', '9007199254740993'], { ON: 'true' }]);
  });

  test('paths start from the file, and names become slugs', () => {
    const text = `
listen: { tls: { cert: tls/cert.pem, key: /keys/key.pem } }
stateDir: state
allowedOrigins: [HTTPS://App.example.com:443/]
mcpServers: { Café Menu: { command: ./menu }, 1Password: { command: op, cwd: .. }, off: { disabled: true } }
groups: { Front Desk: { servers: [Café Menu, cafe-menu, off] } }`;
    expect(read(text)).toMatchObject({
      stateDir: '/etc/portico/state',
      listen: { tls: { cert: '/etc/portico/tls/cert.pem', key: '/keys/key.pem' } },
      allowedOrigins: ['https://app.example.com'],
      mcpServers: { 'cafe-menu': { cwd: '/etc/portico' }, 'mcp-1password': { cwd: '/etc' } },
      groups: { 'front-desk': { servers: ['cafe-menu'] } },
    });
  });

  test('anchors and merge keys share settings', () => {
    const { b } = read(
      'mcpServers:\n  a: &base { url: "http://a", timeout: 5s }\n  b: { <<: *base, url: "http://b" }',
    ).mcpServers;
    expect(b).toMatchObject({ url: ['http://b'], timeout: 5000 });
  });
});

describe("hosts' own files", () => {
  const folder = tempFolder().path;
  const saved = (name, text) => {
    writeFileSync(join(folder, name), text);
    return loadConfig(join(folder, name), { env: { API_KEY: 'key' } });
  };

  test("Claude Desktop's loads, with a byte-order mark and CRLF", () => {
    const file = {
      globalShortcut: 'Ctrl+Space',
      preferences: { menuBarEnabled: false, folder: '${NOT_OURS}' },
      mcpServers: { 'Brave Search': { command: 'npx', args: ['C:\\Users\\a'], env: { KEY: 'k' } } },
    };
    const { config, notes } = saved(
      'desktop.json',
      `\uFEFF${JSON.stringify(file, null, '\t').replaceAll('\n', '\r\n')}`,
    );
    expect(config.mcpServers['brave-search']).toMatchObject({ args: ['C:\\Users\\a'], env: { KEY: 'k' } });
    expect(notes).toEqual([]);
  });

  test("a variable that only the entry's own env has is left for its program", () => {
    const remote = { command: 'mcp-remote', args: ['Authorization:${AUTH}'], env: { AUTH: 'Bearer a' } };
    expect(saved('remote.json', JSON.stringify({ mcpServers: { remote } })).config.mcpServers.remote).toMatchObject(
      remote,
    );
  });

  test("Claude Code's loads, and what is not used is named", () => {
    const mcpServers = {
      api: { type: 'streamable-http', url: '${BASE:-http://api}/mcp', timeout: 600000, headersHelper: './sign' },
      local: { type: 'stdio', command: 'a', args: [], env: {}, alwaysLoad: true },
      events: { type: 'ws', url: 'wss://events' },
    };
    const { config, notes } = saved('.claude.json', JSON.stringify({ numStartups: 3, projects: {}, mcpServers }));
    expect(Object.keys(config.mcpServers)).toEqual(['api', 'local']);
    expect(config.mcpServers.api).toMatchObject({ type: 'http', url: ['http://api/mcp'], timeout: 600_000 });
    expect(notes.join('\n')).toMatch(/numStartups, projects.*\n.*headersHelper.*\n.*events is left out/);
  });

  test("Cursor's loads, with its comments, variables and env file", () => {
    mkdirSync(join(folder, '.cursor'));
    writeFileSync(join(folder, '.env'), 'FROM_FILE=1\nKEY=loses');
    const { config } = saved(
      '.cursor/mcp.json',
      `{ // The project's servers
        "mcpServers": {
          "tools": { "command": "python", "args": ["\${workspaceFolder}\${/}a.py", "\${userHome}", "http://a//b"],
                     "env": { "KEY": "\${env:API_KEY}" }, "envFile": ".env" },
          /* Not now */ "off": { "url": "\${env:UNSET}", "disabled": true },
      } }`,
    );
    expect(config.mcpServers).toEqual({
      tools: expect.objectContaining({
        args: [join(folder, 'a.py'), homedir(), 'http://a//b'],
        env: { FROM_FILE: '1', KEY: 'key' },
        cwd: folder,
      }),
    });
  });

  test.each([
    [{ mcpServers: { a: { url: 'http://a', header: {} } } }, 'headers'],
    [{ mcpServers: { a: { command: 'a', disable: true } } }, 'disabled'],
    [{ mcpServers: {}, limit: [] }, 'limits'],
    [{ mcpServers: {}, allowed_origins: [] }, 'allowedOrigins'],
    [{ mcpServers: {}, issuers: [] }, 'auth.issuers'],
  ])('a slip for a key of ours is still an error: %j', (file, meant) => {
    expect(problems(JSON.stringify(file), {}, 'mcp.json')).toEqual([
      expect.stringContaining(`Did you mean "${meant}"?`),
    ]);
  });

  test('a file with sections of ours may hold no unknown key', () => {
    const text = JSON.stringify({ mcpServers: {}, listen: {}, firewall: [] });
    expect(problems(text, {}, 'mcp.json')).toEqual([expect.stringContaining('firewall is not a known key')]);
  });
});

test('a limit, like a rule, may name a server as its entry does', () => {
  const { rules, limits } = read(`mcpServers: { Brave Search: { command: npx } }
rules: [{ server: Brave Search, action: allow }]
limits: [{ server: [Brave Search, "Brave *"], concurrent: 1 }]`);
  expect(rules[0].server).toEqual(['brave-search']);
  expect(limits[0].server).toEqual(['brave-search', 'brave-*']);
});
