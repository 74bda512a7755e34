import { execFile } from 'node:child_process';
import {
  existsSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  renameSync,
  rmSync,
  symlinkSync,
  writeFileSync,
} from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { afterAll, expect, test } from 'vitest';
import { parseConfig } from '../../src/config/load.ts';
import { stopAll, tempFolder } from '../support/cleanup.js';
import { PORTICO } from '../support/gateway.js';
import { ModernHost } from '../support/modern-host.js';
import { NodeProcess } from '../support/node-process.js';
import { freePort } from '../support/ports.js';

afterAll(stopAll);

const FILES = join(process.cwd(), 'node_modules/@modelcontextprotocol/server-filesystem/dist/index.js');

test("existing state leaves a folder that a file server is given, and is found after the project's renaming", async () => {
  const [root, port] = [tempFolder().path, await freePort()];
  const env = { PATH: process.env.PATH, XDG_STATE_HOME: join(root, 'state') };
  let cwd = join(root, 'project');
  mkdirSync(join(cwd, '.cursor'), { recursive: true });
  const save = (mcpServers) => writeFileSync(join(cwd, '.cursor/mcp.json'), JSON.stringify({ mcpServers }));
  const serve = async () => {
    const flags = ['--config', '.cursor/mcp.json', '--port', port, '--admin-port', 0];
    const gateway = new NodeProcess([PORTICO, 'serve', ...flags], { cwd, env });
    await gateway.ready(() => gateway.stderr.includes('Portico is running'));
    return gateway;
  };
  const mint = () => promisify(execFile)(process.execPath, [PORTICO, 'token', '-c', '.cursor/mcp.json'], { cwd, env });

  save({});
  let gateway = await serve();
  const host = new ModernHost(`http://localhost:${port}/mcp/files`, { token: (await mint()).stdout.trim() });
  const secret = readFileSync(join(cwd, '.cursor/.portico/secret'), 'utf8');

  save({ files: { command: process.execPath, args: [FILES, '${workspaceFolder}'] } });
  await expect(serve()).rejects.toThrow('Another "portico serve"');
  await gateway.stop();
  gateway = await serve();
  const read = await host.call('read_text_file', { path: join(cwd, '.cursor/.portico/secret') });
  expect([read.status, read.result.isError]).toEqual([200, true]);
  expect(readdirSync(join(cwd, '.cursor/.portico'))).toEqual(['.gitignore', 'moved-to']);
  const moved = readFileSync(join(cwd, '.cursor/.portico/moved-to'), 'utf8').trim();
  expect(readFileSync(join(moved, 'secret'), 'utf8')).toBe(secret);
  await gateway.stop();

  renameSync(cwd, join(root, 'renamed'));
  cwd = join(root, 'renamed');
  await mint();
  rmSync(moved, { recursive: true });
  await expect(serve()).rejects.toThrow(/The state was moved to .* which is gone/);
  expect(existsSync(moved)).toBe(false);
});

const root = tempFolder().path;
const project = join(root, 'project');
mkdirSync(project);
symlinkSync(project, join(root, 'link'));
const load = (entry, more, options) =>
  parseConfig(
    JSON.stringify({ mcpServers: { files: { command: 'files', ...entry } }, ...more }),
    join(project, 'portico.yaml'),
    {
      env: { XDG_STATE_HOME: join(root, 'state') },
      ...options,
    },
  );

const GIVEN = [
  { args: ['.'] },
  { args: [`--root=${project}/`] },
  { args: ['-v', `${project}:/data`] },
  { args: ['-c', `serve ${project}`] },
  { args: [`file://${project}`] },
  { args: [join(root, 'link')] },
  { env: { ALLOWED: `/srv/a,${project}` } },
];

test.each([{}, ...GIVEN])('default state is outside the folder of %j', (entry) => {
  const { config, serverErrors } = load(entry);
  expect([config.stateDir.startsWith(join(root, 'state')), serverErrors]).toEqual([true, []]);
});

test.each(GIVEN)('%j is refused when stateDir is inside it', (entry) => {
  const { config, serverErrors } = load(entry, { stateDir: 'kept/here' });
  expect([config.mcpServers, serverErrors]).toEqual([{}, [expect.stringMatching(/holds .*kept\/here.*"stateDir"/)]]);
});

test('a server is refused when it is given every default place, the state in use, or the file of the secret', () => {
  writeFileSync(join(project, 'key'), 'k'.repeat(32));
  expect(load({ args: ['/'] }).serverErrors).toHaveLength(1);
  expect(load({ args: ['.'] }, {}, { stateInUse: join(project, '.portico') }).serverErrors[0]).toContain('restart');
  expect(load({ args: ['.'] }, { secret: '${file:key}' }).serverErrors[0]).toContain('keep that file elsewhere');
});

test('state stays beside the config when no server is near it', () => {
  const entry = {
    cwd: '/usr',
    args: ['-e', 'print(4 / 2)', 'https://example.com/', `${project}-other`, `${project}/docs`],
  };
  const { config, serverErrors } = load(entry);
  expect([config.stateDir, serverErrors]).toEqual([join(project, '.portico'), []]);
});
