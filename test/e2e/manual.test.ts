// The manual is held to the product: its configs load, its links lead somewhere, and the guides' commands run.
import { execFile, spawnSync } from 'node:child_process';
import { existsSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { parse, stringify } from 'yaml';
import { parseConfig } from '../../dist/config/load.js';
import { makeCertificates } from '../support/certificates.js';
import { stopAll, tempFolder } from '../support/cleanup.js';
import { PORTICO, startGateway } from '../support/gateway.js';
import { documentOf, startRestService } from '../support/rest-service.js';
import { until } from '../support/until.js';

const ROOT = fileURLToPath(new URL('../..', import.meta.url));
const CODE_BLOCK = /^ *```(\w*)\n([\s\S]*?)^ *```$/gm;

const docs = readdirSync(join(ROOT, 'docs'), { recursive: true }).filter((name) => name.endsWith('.md'));
const pages = ['README.md', 'CONTRIBUTING.md', 'CHANGELOG.md', ...docs.map((name) => `docs/${name}`)];
const read = (page) => readFileSync(join(ROOT, page), 'utf8');
const proseOf = (page) => read(page).replace(CODE_BLOCK, '');

/** The code blocks of one language, each with the `page:line` where it starts. */
function examples(language, among = pages) {
  return among.flatMap((page) =>
    [...read(page).matchAll(CODE_BLOCK)]
      .filter((block) => block[1] === language)
      .map(({ 2: text, index, input }) => ({ at: `${page}:${input.slice(0, index).split('\n').length}`, text })),
  );
}

afterAll(stopAll);

describe('links', () => {
  const linksOf = (page) =>
    [...proseOf(page).matchAll(/\]\((?!\w+:)([^)\s]+)\)/g)].map(([, link]) => {
      const [path, anchor] = link.split('#');
      return { link, file: path ? join(dirname(page), path) : page, anchor };
    });
  /** As GitHub derives them from headings. */
  const anchorsOf = (page) =>
    [...proseOf(page).matchAll(/^#+ (.+)/gm)].map(([, heading]) =>
      heading
        .toLowerCase()
        .replace(/[^\w -]/g, '')
        .replaceAll(' ', '-'),
    );

  test.each(pages)('those of %s lead to a file and a heading that exist', (page) => {
    const broken = linksOf(page).filter(
      ({ file, anchor }) => !existsSync(join(ROOT, file)) || (anchor && !anchorsOf(file).includes(anchor)),
    );
    expect(broken.map(({ link }) => link)).toEqual([]);
  });

  test('the README leads to every page', () => {
    const linked = linksOf('README.md').map(({ file }) => file);
    expect(pages.filter((page) => !linked.includes(page))).toEqual(['README.md']);
  });
});

describe('configs', () => {
  const SECRET = '0123456789abcdef0123456789abcdef0123456789ab';
  const VARIABLES = {
    HISTORY_URL: 'postgres://portico@db.example.com/portico',
    CHAT_WEBHOOK: 'https://chat.example.com/hook',
    TENANT_ID: '00000000-0000-4000-8000-000000000000',
    PORT: '8080',
  };
  const LOGIN = {
    issuer: 'https://id.example.com',
    clientId: 'portico',
    clientSecret: SECRET,
    allow: { everyone: true },
  };
  let folder;

  beforeAll(() => {
    folder = tempFolder().path;
    const { ca, client } = makeCertificates();
    mkdirSync(join(folder, 'certs'));
    for (const name of ['ca.pem', 'certs/ca.pem']) writeFileSync(join(folder, name), ca.cert);
    for (const name of ['client', 'certs/portico']) {
      writeFileSync(join(folder, `${name}.pem`), client.cert);
      writeFileSync(join(folder, `${name}.key`), client.key);
    }
  });

  /** An example shows only its own subject. This adds what it takes for granted: sign-in, and the servers that it names. */
  function completed(example) {
    const users = [...(example.rules ?? []), ...(example.guards ?? []), ...(example.limits ?? [])];
    const names = [...users.map(({ server }) => server), ...Object.values(example.groups ?? {}).map((g) => g.servers)];
    const servers = names.flat().filter((name) => name && !name.includes('*'));
    const mcpServers = Object.fromEntries(servers.map((name) => [name, { url: `https://${name}.example.com/mcp` }]));
    return { secret: SECRET, mcpServers, ...example, auth: { login: LOGIN, ...example.auth } };
  }

  // The Kubernetes page shows the chart's values, which hold a config under `config`.
  const configs = examples('yaml')
    .map(({ at, text }) => ({ at, text, example: at.includes('kubernetes') ? parse(text).config : parse(text) }))
    .filter(({ example }) => example);

  test.each(configs)('the one at $at loads without a warning', ({ text, example }) => {
    const names = [...text.matchAll(/\$\{([A-Z_]+)/g)].map(([, name]) => name);
    const env = { ...Object.fromEntries(names.map((name) => [name, SECRET])), ...VARIABLES, XDG_STATE_HOME: folder };
    const { notes, serverErrors } = parseConfig(stringify(completed(example)), join(folder, 'portico.yaml'), { env });
    expect([...serverErrors, ...notes]).toEqual([]);
  });
});

describe("the guides' commands", () => {
  const ADMIN_URL = 'http://127.0.0.1:9090';
  /** What a command must print, by a part of the command. */
  const PRINTS = {
    'portico --version': /^\d+\.\d+\.\d+/,
    'portico check': 'All checks passed.',
    '--group sales': 'Allowed by',
    '--args': 'Denied by refund-cap',
    '--request-id': 'No call matches.',
    '--outcome error': 'rule refund-cap',
    '--format csv': 'user-a@example.com',
    '/api/keys': 'portico_key_',
    '/api/revocations': 'user-b@example.com',
    '/api/servers/orders/test': 'find_orders',
    '/api/events': '"events"',
    '/api/explain': '"decidedBy":"rules"',
    '/api/troubles': '"troubles"',
    '/api/usage': 'refund',
    '/api/gateway': '"replicas"',
  };
  const guides = pages.filter((page) => page.startsWith('docs/guides/'));
  const lines = examples('sh', guides).flatMap(({ text }) => text.replace(/\\\n */g, '').split('\n'));
  const commands = [...new Set(lines.filter((line) => /^(portico|curl) /.test(line)))];
  const lacksCurl = spawnSync('curl', ['--version']).error !== undefined && process.env.CI !== 'true';
  let gateway;

  beforeAll(async () => {
    const get = (operationId, name, type) => ({
      get: { operationId, parameters: [{ name, in: 'query', schema: { type } }] },
    });
    const paths = {
      '/orders': get('listOrders', 'tenant', 'string'),
      '/refund': get('refund', 'amount', 'integer'),
      '/customer': get('get_customer', 'id', 'string'),
    };
    const entry = { openapi: (await startRestService(documentOf(paths))).documentUrl };
    const { rules } = parse(examples('yaml', guides).find(({ text }) => text.includes('refund-cap')).text);
    gateway = await startGateway({ mcpServers: { crm: entry, orders: entry }, rules });

    const host = await gateway.host('crm', { user: 'user-a@example.com' });
    await host.call('get_customer', { id: '1' });
    await host.call('refund', { amount: 5000 });
    await until(async () => (await gateway.admin('/api/calls')).text.includes('refund-cap'));
  });

  test.for(commands)('%s', async (command, { skip }) => {
    skip(lacksCurl && command.startsWith('curl'), 'curl is not installed');
    // Only the gateway of this test may be contacted.
    expect(command.replaceAll(ADMIN_URL, '')).not.toContain('://');
    const script = `portico() { "$NODE" "$PORTICO" "$@"; }; curl() { command curl --fail --noproxy '*' "$@"; }
      ${command.replaceAll(ADMIN_URL, gateway.adminUrl)} 2>&1`;
    const env = { ...process.env, NODE: process.execPath, PORTICO, ADMIN_TOKEN: gateway.config.admin.token };
    const { stdout } = await promisify(execFile)('sh', ['-c', script], { cwd: gateway.folder, env });
    const [, expected] = Object.entries(PRINTS).find(([part]) => command.includes(part)) ?? [];
    expect(expected, 'Add what this command prints to PRINTS').toBeDefined();
    expect(stdout).toMatch(expected);
  });
});
