import { afterAll, beforeAll, expect, test } from 'vitest';
import { hasBrowser, screenshot, startBrowser } from '../../support/browser.js';
import { stopAll } from '../../support/cleanup.js';
import { startCluster } from '../../support/cluster.js';
import { startIssuer } from '../../support/issuer.js';
import { LegacyHost } from '../../support/legacy-host.js';
import { startMockServer, tool } from '../../support/mock-server.js';
import { startProvider } from '../../support/provider.js';
import { hasRedis } from '../../support/redis.js';
import { formOf } from '../../support/visitor.js';
import { linkIn, signIn, textOf } from '../credentials/people.js';

const FORMS = { capabilities: { elicitation: {} } };
const rules = [
  { tool: 'release', action: 'confirm' },
  {
    name: 'releases',
    tool: 'release',
    action: 'confirm',
    approvers: { groups: ['leads'] },
    message: 'This ships to customers.',
  },
  {
    name: 'audited',
    tool: 'release',
    when: 'has(args.audited)',
    action: 'confirm',
    approvers: { emails: ['auditor@example.com'] },
  },
  { action: 'allow' },
];

let deploy, chat, issuer, cluster, caller, lead, auditor, host;

beforeAll(async () => {
  const release = tool('release', {
    description: 'Ships a version.',
    inputSchema: { type: 'object', properties: { env: { default: 'prod' } } },
  });
  deploy = await startMockServer({ tools: [release] });
  // The first announcement fails, and is sent again.
  chat = await startMockServer({
    on: { '*': ({ response }) => void response.writeHead(chat.requests.length === 1 ? 503 : 200).end() },
  });
  const provider = await startProvider();
  provider.people = { caller: { groups: ['leads'] }, lead: { groups: ['leads'] } };
  issuer = await startIssuer();
  const auth = { login: { ...provider.login, allow: { everyone: true } }, issuers: [{ issuer: issuer.url }] };
  const config = { auth, mcpServers: { deploy: { url: deploy.url } }, rules, approvals: { webhook: chat.url } };
  cluster = await startCluster(config, { embedded: !hasRedis });
  issuer.audience = cluster.url;
  [caller, lead, auditor] = await Promise.all(['caller', 'lead', 'auditor'].map((user) => signIn(cluster, user)));
  host = await caller.host('deploy');
});
afterAll(stopAll);

const runsOf = (version) =>
  deploy.received('release').filter(({ params }) => params.arguments.version === version).length;
const post = async ({ visitor }, link, fields, page) =>
  visitor.go(link, formOf(page ?? (await visitor.go(link)), fields));

test('a call waits for someone else, who is told once, with a link and no arguments', async () => {
  const args = { version: 'private-1' };
  const links = await Promise.all([1, 2, 3, 4].map(async () => linkIn(await host.call('release', args, FORMS))));
  const [link] = links;
  expect(new Set(links).size).toBe(1);
  await expect.poll(() => cluster.metric('portico_approval_webhooks_total', { outcome: 'delivered' })).toBe(1);
  expect(chat.requests).toHaveLength(2);
  const { text } = chat.requests[1];
  expect(JSON.parse(text)).toMatchObject({
    text: expect.stringContaining(link),
    url: link,
    server: 'deploy',
    name: 'release',
  });
  expect(text).not.toContain('private-1');

  // The caller is one of the leads, and the auditor is none.
  const own = await post(caller, link, { answer: 'approve' });
  expect(own.text).toContain('Someone else has to approve');
  expect((await auditor.visitor.go(link)).status).toBe(404);
  expect(linkIn(await host.call('release', args))).toBe(link);
  expect(runsOf('private-1')).toBe(0);
});

test('an approval is for one call with those arguments, among concurrent calls of both eras on any replica', async () => {
  const args = { version: '2' };
  const legacy = await LegacyHost.connect(cluster.endpoint('deploy'), { token: caller.token, ...FORMS });
  const link = linkIn(await legacy.call('release', args));
  const page = await lead.visitor.go(link);
  const clicks = await Promise.all([1, 2].map(() => post(lead, link, { answer: 'approve' }, page)));
  for (const { text } of clicks) expect(text).toContain('<h1>Approved');

  expect(linkIn(await host.call('release', { version: '2', force: true }))).not.toBe(link);
  await Promise.all(Array.from({ length: 12 }, (_, i) => (i % 3 ? host : legacy).call('release', args)));
  expect(runsOf('2')).toBe(1);
  expect((await caller.visitor.go(link)).text).toMatch(/lead@example.com approved it.*was sent/s);
  const approvals = () =>
    cluster.audit.filter(({ event, approval }) => event === 'call.approved' && link.endsWith(approval));
  await expect.poll(approvals).toMatchObject([{ email: 'lead@example.com', caller: { email: 'caller@example.com' } }]);
});

test('the caller learns of a refusal and its reason, and repeating the call asks no one again', async () => {
  const args = { version: '3' };
  const link = linkIn(await host.call('release', args));
  const page = await lead.visitor.go(link);
  await post(lead, link, { answer: 'decline', reason: 'Not during the <freeze>' }, page);
  expect((await post(lead, link, { answer: 'approve' }, page)).text).toContain('Not during the &lt;freeze&gt;');
  for (const _ of [1, 2])
    expect(textOf(await host.call('release', args))).toMatch(/lead@example.com.*Not during the <freeze>/);
  expect(runsOf('3')).toBe(0);
});

test('each rule that names approvers needs one of its own', async () => {
  const args = { version: '4', audited: true };
  const link = linkIn(await host.call('release', args));
  await post(lead, link, { answer: 'approve' });
  expect(linkIn(await host.call('release', args))).toBe(link);
  await post(auditor, link, { answer: 'approve' });
  expect(JSON.parse(textOf(await host.call('release', args)))).toEqual(args);
});

test("a machine's call can be approved, and a person's by nobody with their address", async () => {
  const hostOf = async (claims) => cluster.host('deploy', { token: await issuer.token(claims) });
  const [machine, sameLead] = [
    await hostOf({ sub: 'ci', client_id: 'ci' }),
    await hostOf({ sub: 'x', email: 'Lead@example.com' }),
  ];
  const args = { version: '5' };
  expect((await lead.visitor.go(linkIn(await sameLead.call('release', args)))).status).toBe(404);
  await post(lead, linkIn(await machine.call('release', args)), { answer: 'approve' });
  expect(JSON.parse(textOf(await machine.call('release', args)))).toEqual(args);
});

test('the caller can withdraw an approved call', async () => {
  const link = linkIn(await host.call('release', { version: '6' }));
  await post(lead, link, { answer: 'approve' });
  await post(caller, link, { answer: 'decline' });
  expect(textOf(await host.call('release', { version: '6' }))).toContain('withdrawn');
});

test.skipIf(!hasBrowser)('in a browser, Enter in the field for a reason declines', async () => {
  const args = { version: '7', notes: 'Fixes the "export" button.\nAdds <b>CSV</b>.', regions: ['eu', 'us'] };
  const page = await (await startBrowser()).newPage();
  await page.goto(linkIn(await host.call('release', args)));
  await page.getByRole('textbox').fill('lead');
  await page.keyboard.press('Enter');
  await page.getByLabel('Reason').fill('Wait for the review');
  await screenshot(page, 'approval-by-second-person');
  await page.keyboard.press('Enter');
  await page.getByRole('heading', { name: 'Declined' }).waitFor();
  await screenshot(page, 'approval-declined');
  expect(textOf(await host.call('release', args))).toContain('Wait for the review');
});
