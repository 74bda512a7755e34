import { copyFileSync, mkdirSync, readFileSync, renameSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { stopAll } from '../support/cleanup.js';
import { startGateway } from '../support/gateway.js';
import { startMockServer, textResult } from '../support/mock-server.js';
import { until } from '../support/until.js';

let mock;
let gateway;

beforeAll(async () => {
  mock = await startMockServer({ on: { slow() {} } });
  gateway = await startGateway(serving('wiki'));
});
afterAll(stopAll);

const serving = (...names) => ({ mcpServers: Object.fromEntries(names.map((name) => [name, { url: mock.url }])) });
const statusOf = async (name) => (await (await gateway.host(name)).call('echo')).status;

/** Makes a change, and resolves with the first audit record after it that has `fields`. */
function audited(fields, change) {
  const before = gateway.audit.length;
  change();
  const has = (line) => Object.entries(fields).every(([key, value]) => String(line[key]) === value);
  return until(() => gateway.audit.slice(before).find(has));
}

test('a saved file adds and removes servers, and a call in flight still finishes', async () => {
  const slow = (await gateway.host('wiki')).call('slow');
  const exchange = await until(() => mock.received('slow')[0]);

  const record = await audited({ event: 'config.reloaded' }, () => gateway.writeConfig(serving('crm')));
  expect(record).toMatchObject({ trigger: 'file', changed: ['mcpServers'], needsRestart: [] });
  expect([await statusOf('crm'), await statusOf('wiki')]).toEqual([200, 404]);

  exchange.reply(textResult('done'));
  expect((await slow).result.content[0].text).toBe('done');
});

test('a bad file leaves the old config running and says why, until it is mended', async () => {
  const good = readFileSync(gateway.configFile);
  const record = await audited({ event: 'config.rejected' }, () =>
    writeFileSync(gateway.configFile, '\nmcpServer: {}'),
  );
  expect(record.problems.join()).toMatch(
    /portico.yaml:2: mcpServer is not a known key here. Did you mean "mcpServers"/,
  );
  expect(await statusOf('crm')).toBe(200);
  expect(await gateway.metric('portico_config_last_reload_successful')).toBe(0);

  await audited({ event: 'config.reloaded' }, () => writeFileSync(gateway.configFile, good));
  expect(await gateway.metric('portico_config_last_reload_successful')).toBe(1);
});

test('SIGHUP applies groups and limits, and names what needs a restart', async () => {
  const record = await audited({ trigger: 'signal' }, () => {
    const limits = [{ server: 'crm', max: 1, window: '1h' }];
    gateway.writeConfig({ ...serving('crm'), groups: { all: { servers: ['crm'] } }, limits, log: { level: 'warn' } });
    void gateway.kill('SIGHUP');
  });
  expect(record).toMatchObject({ changed: ['groups', 'limits'], needsRestart: ['log'] });
  expect(gateway.logs.map(({ msg }) => msg)).toContain('Changes to log take effect after a restart.');
  expect([await statusOf('crm'), await statusOf('crm')]).toEqual([200, 429]);
  expect((await (await gateway.host('all')).request('tools/list')).result.tools[0].name).toBe('crm__echo');
});

test("a change to a rule's condition alone is applied, and an unchanged one is not reported", async () => {
  const reloadWith = (when) =>
    audited({ trigger: 'signal' }, () => {
      gateway.writeConfig({ ...serving('crm'), rules: [{ tool: 'echo', when, action: 'allow' }] });
      void gateway.kill('SIGHUP');
    });
  const answer = async () => (await (await gateway.host('crm')).call('echo', { n: 1 })).result?.content[0].text;

  await reloadWith('args.n == 1');
  expect(await answer()).toBe('{"n":1}');
  expect((await reloadWith('args.n == 1')).changed).toEqual([]);
  await reloadWith('args.n == 2');
  expect(await answer()).not.toBe('{"n":1}');
});

test("Kubernetes' swap of a ConfigMap's folder is seen", async () => {
  const at = (...path) => join(gateway.folder, ...path);
  const link = (target, name) => {
    symlinkSync(target, at('link'));
    renameSync(at('link'), at(name));
  };
  for (const name of ['first', 'second']) {
    gateway.writeConfig({ ...serving(name), rules: [{ server: '*', action: 'allow' }] });
    mkdirSync(at(name));
    copyFileSync(gateway.configFile, at(name, 'portico.yaml'));
  }
  link('first', '..data');
  link('..data/portico.yaml', 'portico.yaml');
  await expect.poll(() => statusOf('first')).toBe(200);
  link('second', '..data');
  await expect.poll(() => statusOf('second')).toBe(200);
});
