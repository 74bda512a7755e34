import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { hasBrowser, startBrowser } from '../../support/browser.js';
import { stopAll } from '../../support/cleanup.js';
import { startMockServer } from '../../support/mock-server.js';
import { hasRedis } from '../../support/redis.js';
import { startTeam } from '../admin/team.js';
import { openConsole } from './operator.js';

afterAll(stopAll);

describe.skipIf(!hasBrowser || !hasRedis)('the console on the public port, behind two replicas', () => {
  let server, cluster, browser;

  async function signIn(user) {
    const ui = await openConsole(browser, cluster.url);
    await ui.page.goto(`${cluster.url}/console`);
    await ui.page.getByLabel('User').fill(user);
    await ui.press('Sign in');
    await ui.page.getByRole('button', { name: 'Sign out' }).waitFor();
    const links = (name) => ui.page.getByRole('navigation', { name }).getByRole('link').allInnerTexts();
    return { ...ui, links };
  }

  beforeAll(async () => {
    server = await startMockServer();
    const mcpServers = {
      orders: { url: server.url, headers: { 'x-api-key': 'first-key' }, owners: { groups: ['orders-team'] } },
      人事: { url: server.url, pin: true },
    };
    [{ cluster }, browser] = await Promise.all([startTeam({ mcpServers }, {}), startBrowser()]);
  });

  test('shows an owner their server alone, and lets them change its key and go back to the file', async () => {
    const { page, links, follow, field, press, sees, part, expectNoProblems } = await signIn('orders-team');
    expect(await links('Console')).toEqual(['Overview', 'Servers', 'Reviews', 'History', 'Usage', 'Connect']);
    await follow('Servers');
    await sees(/Servers\s+1 server\b/);
    await follow('orders');
    await expect.poll(() => part('Replicas').getByRole('term').count()).toBe(2);
    await follow('Settings');
    await field('Header x-api-key').fill('second-key');
    expect(await field('URL').count()).toBe(0);
    await press('Save');
    const host = await cluster.host('orders');
    const keySent = () => host.call('echo').then(() => server.received('echo').at(-1).headers['x-api-key']);
    await expect.poll(keySent).toBe('second-key');
    await press('Go back to the file');
    await expect.poll(keySent).toBe('first-key');
    await expectNoProblems();

    await press('Sign out');
    await page.getByRole('link', { name: 'Sign in' }).waitFor();
  });

  test('shows an auditor everything, and nothing that would change it', async () => {
    const { page, links, follow, sees, expectNoProblems } = await signIn('security');
    const buttons = () => page.getByRole('main').getByRole('button').allInnerTexts();
    await follow('Servers');
    await follow('人事');
    await page.getByRole('navigation', { name: 'Server' }).getByRole('link', { name: 'Review' }).click();
    await sees('echo');
    expect(await links('Server')).not.toContain('Settings');
    expect(await buttons()).toEqual(['Check again']);
    for (const [name, text] of Object.entries({ Keys: 'There are no keys', Revocations: 'No one is revoked' })) {
      await follow(name);
      await sees(text);
      expect(await buttons()).toEqual([]);
    }
    await expectNoProblems();
  });

  test('sends anyone else to the portal', async () => {
    const { sees, links } = await signIn('staff');
    await sees('Your servers and hosts are in the portal');
    expect(await links('Console')).toEqual([]);
  });
});
