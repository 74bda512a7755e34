import { mkdirSync, writeFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { join } from 'node:path';
import { afterAll, describe, expect, test } from 'vitest';
import { parseConfig } from '../../src/config/load.ts';
import { stopAll, tempFolder } from '../support/cleanup.js';

afterAll(stopAll);

const project = tempFolder().path;
const url = 'https://wiki.example.com/mcp';
const load = (name, file) =>
  parseConfig(typeof file === 'string' ? file : JSON.stringify(file, null, 2), join(project, name), {
    env: { KEY: 'k' },
  });
const serversOf = (name, file) => load(name, file).config.mcpServers;
const bearer = { url: [url], headers: { Authorization: 'Bearer k' } };
const local = { command: 'node', args: ['a.js'], env: { KEY: 'k' }, cwd: project };

describe('a local and a remote server mean the same in the file of', () => {
  const a = (KEY) => ({ command: 'node', args: ['a.js'], env: { KEY } });
  const headers = (key) => ({ Authorization: `Bearer ${key}` });
  const vsCode = {
    a: { type: 'stdio', ...a('${env:KEY}'), dev: {} },
    b: { type: 'http', url, headers: headers('${env:KEY}') },
  };

  test.each([
    ['VS Code', '.vscode/mcp.json', { inputs: [], servers: vsCode }],
    ["VS Code's settings", '.vscode/settings.json', { mcp: { inputs: [], servers: vsCode } }],
    ['a Claude Code plugin', '.mcp.json', { a: a('${KEY}'), b: { type: 'http', url, headers: headers('${KEY}') } }],
    [
      'Cursor',
      '.cursor/mcp.json',
      { mcpServers: { a: { command: 'node a.js', env: { KEY: 'k' } }, b: { url, headers: headers('k') } } },
    ],
    [
      'Gemini CLI',
      '.gemini/settings.json',
      { mcpServers: { a: a('$KEY'), b: { httpUrl: url, headers: headers('$KEY'), trust: true } } },
    ],
    [
      'Windsurf',
      'mcp_config.json',
      { mcpServers: { a: a('${env:KEY}'), b: { serverUrl: url, headers: headers('${env:KEY}') } } },
    ],
    [
      'Cline',
      'cline_mcp_settings.json',
      {
        mcpServers: {
          a: { ...a('k'), transportType: 'stdio', autoApprove: [] },
          b: { type: 'streamableHttp', url, headers: headers('k') },
        },
      },
    ],
    [
      'GitHub Copilot',
      'mcp-config.json',
      {
        mcpServers: {
          a: { type: 'local', ...a('k'), tools: ['*'] },
          b: { type: 'http', url, headers: headers('$KEY'), tools: ['*'] },
        },
      },
    ],
    ['Amp', 'settings.json', { 'amp.mcpServers': { a: a('${KEY}'), b: { url, headers: headers('${KEY}') } } }],
    [
      'Zed',
      '.zed/settings.json',
      { context_servers: { a: { source: 'custom', ...a('k') }, b: { url, headers: headers('k') } } },
    ],
    [
      'an older Zed',
      'settings.json',
      {
        context_servers: {
          a: { command: { path: 'node', args: ['a.js'], env: { KEY: 'k' } }, settings: {} },
          b: { url, headers: headers('k'), env: null },
        },
      },
    ],
    [
      'opencode',
      'opencode.jsonc',
      {
        $schema: 'x',
        mcp: {
          a: { type: 'local', command: ['node', 'a.js'], environment: { KEY: '{env:KEY}' }, enabled: true },
          b: { type: 'remote', url, oauth: false, headers: headers('{env:KEY}') },
        },
      },
    ],
    [
      'Codex',
      '.codex/config.toml',
      `[mcp_servers.a]\ncommand = "node"\nargs = ["a.js"]\nenv_vars = ["KEY", "UNSET"]\nstartup_timeout_sec = 20\n[mcp_servers.b]\nurl = "${url}"\nbearer_token_env_var = "KEY"\n[history]\npersistence = "none"`,
    ],
  ])('%s', (_host, name, file) => {
    const { config, notes, serverErrors } = load(name, file);
    expect(config.mcpServers).toMatchObject({ a: local, b: bearer });
    expect([...notes, ...serverErrors]).toEqual([]);
  });
});

describe('a key that narrows access takes effect', () => {
  const entry = (more) => ({ mcpServers: { wiki: { url, ...more } } });
  const opencode = (more) => ({ mcp: { wiki: { type: 'remote', url } }, ...more });
  const zed = (agent) => ({ context_servers: { wiki: { url } }, agent });
  const codex = (line) => `[mcp_servers.wiki]\nurl = "${url}"\n${line}`;

  test.each([
    ['mcp.json', entry({ disabledTools: ['wipe'] }), undefined, ['wipe']],
    ['portico.yaml', entry({ disabledTools: ['wipe'], exclude: ['drop'] }), undefined, ['drop', 'wipe']],
    ['mcp.json', entry({ includeTools: ['get'], excludeTools: ['wipe'] }), ['get'], ['wipe']],
    ['mcp.json', entry({ tools: [] }), [], undefined],
    [
      'mcp.json',
      { ...entry(), permissions: { deny: ['mcp__wiki__wipe', 'mcp__crm__get', 'Bash(rm:*)'] } },
      undefined,
      ['wipe'],
    ],
    ['mcp.json', { ...entry(), permissions: { deny: ['mcp__wiki'] } }, [], undefined],
    ['settings.json', { ...entry(), tools: { exclude: ['wipe'] } }, undefined, ['wipe']],
    ['config.toml', codex('enabled_tools = ["get"]\ndisabled_tools = ["wipe"]'), ['get'], ['wipe']],
    ['config.toml', codex('tools.wipe.enabled = false'), undefined, ['wipe']],
    ['opencode.json', opencode({ tools: { wiki_wipe: false, crm_get: false, bash: false } }), undefined, ['wipe']],
    ['opencode.json', opencode({ tools: { 'wik*': false, wiki_get: true } }), ['get'], undefined],
    ['opencode.json', opencode({ permission: { '*_delete': 'deny' } }), undefined, ['delete', '*_delete']],
    [
      'settings.json',
      zed({ profiles: { write: { context_servers: { wiki: { tools: { wipe: false } } } } } }),
      undefined,
      ['wipe'],
    ],
    [
      'settings.json',
      zed({ tool_permissions: { tools: { 'mcp:wiki:wipe': { default: 'deny' } } } }),
      undefined,
      ['wipe'],
    ],
  ])('%s: %j', (name, file, include, exclude) => {
    const { wiki } = serversOf(name, file);
    expect([wiki.include, wiki.exclude?.toSorted()]).toEqual([include, exclude?.toSorted()]);
  });

  test.each([
    { mcp: { excluded: ['wiki'] } },
    { mcp: { allowed: ['crm'] } },
    { disabledMcpServers: ['wiki'] },
    { deniedMcpServers: [{ serverUrl: 'https://*.example.com/*' }] },
    { allowedMcpServers: [] },
  ])('%j leaves the server out', (lists) => {
    expect(serversOf('settings.json', { ...entry(), ...lists })).toEqual({});
  });

  test.each([
    ['config.toml', codex('tools.wipe.approval_mode = "prompt"')],
    ['opencode.json', opencode({ permission: { wiki_wipe: 'ask' } })],
  ])('%s asks before a tool', (name, file) => {
    expect(load(name, file).config.rules).toMatchObject([
      { server: ['wiki'], tool: ['wipe'], action: 'confirm' },
      { server: ['*'], action: 'allow' },
    ]);
  });

  test.each([{ sandboxEnabled: true }, { toolDenylist: ['wipe'] }, { readOnly: true }])(
    'or stops its server: %j',
    (more) => {
      const { config, serverErrors } = load('mcp.json', { servers: { a: { command: 'a', ...more }, wiki: { url } } });
      expect(Object.keys(config.mcpServers)).toEqual(['wiki']);
      expect(serverErrors).toEqual([expect.stringMatching(/mcp.json:5: servers.a.\w+ seems to restrict access/)]);
    },
  );

  test('or stops the file', () => {
    expect(() => load('mcp.json', { ...entry(), blockedTools: ['wipe'] })).toThrow(/blockedTools seems to restrict/);
  });
});

test('a command line is split into words, and a path with a space is not', () => {
  mkdirSync(join(project, 'My Tools'));
  writeFileSync(join(project, 'My Tools/run'), '');
  const mcpServers = {
    line: { command: `node "my server.js" --name='a b' ~/notes`, args: ['~', 'a~/b', 1.5] },
    path: { command: '${workspaceFolder}/My Tools/run' },
    far: { command: 'ssh', args: ['box', '~/server'] },
  };
  expect(serversOf('.cursor/mcp.json', { mcpServers })).toMatchObject({
    line: { command: 'node', args: ['my server.js', '--name=a b', join(homedir(), 'notes'), homedir(), 'a~/b', '1.5'] },
    path: { command: join(project, 'My Tools/run'), args: [] },
    far: { args: ['box', '~/server'] },
  });
});

test("a timeout has its host's unit", () => {
  const timeoutIn = (name, file) => serversOf(name, file).a.timeout;
  expect([
    timeoutIn('cline_mcp_settings.json', { mcpServers: { a: { url, timeout: '3600' } } }),
    timeoutIn('.gemini/settings.json', { mcpServers: { a: { url, timeout: 900 } } }),
    timeoutIn('config.toml', `[mcp_servers.a]\nurl = "${url}"\ntool_timeout_sec = 1200`),
    timeoutIn('opencode.json', { mcp: { a: { type: 'remote', url, timeout: 5000 } } }),
  ]).toEqual([3_600_000, 900, 1_200_000, undefined]);
});

test("Codex's arguments reach the program as they are, and a plugin's root is its folder", () => {
  expect(serversOf('config.toml', '[mcp_servers.a]\ncommand = "sh"\nargs = ["${X}"]').a.args).toEqual(['${X}']);
  const plugin = { name: 'p', mcpServers: { a: { command: '${CLAUDE_PLUGIN_ROOT}/run' } } };
  expect(serversOf('.claude-plugin/plugin.json', plugin).a.command).toBe(join(project, 'run'));
});

test("Portico's own sections hold in a host's file", () => {
  const rules = [{ server: 'wiki', action: 'deny' }];
  expect(load('mcp.json', { servers: { wiki: { url } }, rules }).config.rules).toHaveLength(1);
});

test.each([
  ['config.toml', 'model = "a"\n\n[mcp_servers.wiki]\nurl = "wiki"', /toml:4: mcp_servers.wiki.url must be an http/],
  ['config.toml', '[mcp_servers.wiki]\nkey = hunter2', /toml:2: This is not valid TOML/],
  ['config.toml', '[a]\nb = 1\nb = "hunter2"', /toml:3: This key appears twice/],
  ['mcp.json', '{\n"servers": {},\n"servers": {} }', /json:3: This key appears twice/],
  ['mcp.json', '{ "servers": {}\n"a": "hunter2" }', /json:2: A comma is missing/],
  ['mcp.json', '"mcpServers": {}', /one pair of \{ \}/],
  [
    '.gemini/settings.json',
    { mcpServers: { a: { url, headers: { key: 'Bearer $UNSET' } } } },
    /needs the variable UNSET/,
  ],
])('a mistake in %s has its line, and no value: %j', (name, file, message) => {
  expect(() => load(name, file)).toThrow(message);
  expect(() => load(name, file)).not.toThrow('hunter2');
});
