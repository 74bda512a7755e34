import { afterAll, beforeAll, expect, test } from 'vitest';
import { stopAll } from '../support/cleanup.js';
import { startGateway } from '../support/gateway.js';
import { keeper } from '../support/keeper.js';

const REPORTS = [
  'rules[0].tool names the tool "remmeber", which "notes" has not listed. Did you mean "remember"?',
  'rules[1].tool names the tool "launch", which none of its servers has listed.',
  'guards[0].tool names the tool "Load", which none of its servers has listed. Did you mean "load"?',
  'limits[0].tool names the tool "progres", which none of its servers has listed. Did you mean "progress"?',
  'mcpServers.notes.exclude names the tool "print.", which "notes" has not listed. Did you mean "print"?',
];
const config = {
  mcpServers: { notes: { ...keeper(), exclude: ['print.', 'WHERE', 'x*'] }, other: keeper() },
  rules: [
    { server: 'notes', tool: ['remmeber', 'save'], action: 'deny' },
    { tool: ['launch', 'drop*'], action: 'confirm' },
    { server: '*', action: 'allow' },
  ],
  guards: [{ tool: 'Load', mask: ['emails'] }],
  limits: [{ tool: 'progres', concurrent: 1 }],
};

let gateway;
beforeAll(async () => {
  gateway = await startGateway(config);
});
afterAll(stopAll);

test('check reports a restriction on a tool that no server lists, and fails for a likely typo', async () => {
  const { code, stderr } = await gateway.cli('check').catch((error) => error);
  const lines = stderr.split('\n').filter((line) => line.includes(' policy: '));
  expect(lines).toEqual(REPORTS.map((report) => `${report.includes('Did you') ? 'FAIL' : 'note'}  policy: ${report}`));
  expect(code).toBe(1);
});

test('the running gateway logs each once, when lists arrive and when a reload adds one', async () => {
  const logged = () => gateway.logs.map(({ msg }) => msg).filter((msg) => msg?.includes('names the tool'));
  await (await gateway.host()).request('tools/list');
  await expect.poll(() => logged().sort()).toEqual(REPORTS.toSorted());

  gateway.writeConfig({ ...config, limits: [...config.limits, { server: 'other', tool: 'recal', concurrent: 1 }] });
  await expect.poll(() => logged().slice(REPORTS.length)).toEqual([expect.stringContaining('Did you mean "recall"?')]);
});
