import { expect, onTestFinished, test, vi } from 'vitest';
import { statusOf } from '../../src/policy/approvals/approval-request.ts';
import { Approvals } from '../../src/policy/approvals/approvals.ts';
import { replica } from '../support/state.js';

const [LEADS, LEGAL] = [{ groups: ['leads'] }, { groups: ['legal'] }];
const person = (key, group) => ({ key, subject: key, isAmong: ({ groups }) => groups.includes(group) });

async function ask(approvals, caller, digest, ...approvers) {
  const needs = approvers.map((people) => ({ rule: 'r', approvers: people }));
  const draft = {
    digest,
    proposal: { name: 'x', arguments: '{}' },
    requester: { key: caller, aliases: [] },
    needs,
    ttlMs: 60_000,
  };
  return (await approvals.request(caller, draft)).request;
}

test("a person's queue holds what waits for them, and reads no one else's requests", async () => {
  const state = await replica();
  const approvals = new Approvals(state);
  const lead = person('lead', 'leads');
  const queue = async () => (await approvals.waitingFor(lead, [LEADS, LEGAL])).map(({ digest }) => digest).sort();
  const first = await ask(approvals, 'a', 'release', LEADS);
  const both = await ask(approvals, 'b', 'contract', LEADS, LEGAL);
  await Promise.all([ask(approvals, 'c', 'legal only', LEGAL), ask(approvals, 'd', "d's own")]);
  await Promise.all([ask(approvals, 'lead', 'own'), ask(approvals, 'lead', 'for another lead', LEADS)]);
  const reads = vi.spyOn(state.vault, 'get');
  expect(await queue()).toEqual(['contract', 'own', 'release']);
  expect(reads.mock.calls.map(([key]) => key.split(':')[1]).sort()).toEqual(['a', 'b', 'lead']);

  await Promise.all([approvals.answer(first.id, lead, false, 'No'), approvals.answer(both.id, lead, true)]);
  expect(await queue()).toEqual(['own']);
  expect(await approvals.madeBy('a')).toMatchObject([{ state: 'declined', answer: { by: 'lead', reason: 'No' } }]);
});

test('an approval expires unused, and its request can be looked up for a day', async () => {
  const approvals = new Approvals(await replica());
  const { id } = await ask(approvals, 'a', 'release', LEADS);
  await approvals.answer(id, person('lead', 'leads'), true);
  onTestFinished(() => void vi.useRealTimers());
  vi.setSystemTime(Date.now() + 61_000);
  expect([await approvals.spend(id), (await approvals.madeBy('a')).map(statusOf)]).toEqual([false, ['expired']]);
  vi.setSystemTime(Date.now() + 86_400_000);
  expect(await approvals.madeBy('a')).toEqual([]);
});

test('a caller with 64 requests waiting for others is refused another, and loses none', async () => {
  const approvals = new Approvals(await replica());
  for (let i = 0; i < 64; i++) await ask(approvals, 'a', `release ${i}`, LEADS);
  await expect(ask(approvals, 'a', 'one more', LEADS)).rejects.toThrow('Too many');
  expect(await approvals.madeBy('a')).toHaveLength(64);
});
