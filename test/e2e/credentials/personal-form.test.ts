import { afterAll, expect, test } from 'vitest';
import { hasBrowser, startBrowser } from '../../support/browser.js';
import { stopAll } from '../../support/cleanup.js';
import { startGateway } from '../../support/gateway.js';
import { startMockServer } from '../../support/mock-server.js';
import { startProvider } from '../../support/provider.js';
import { flawsOf } from '../../support/web-page.js';
import { signIn } from './people.js';

afterAll(stopAll);

test.skipIf(!hasBrowser)(
  'a person enters, replaces and removes their values in a browser, through a change of secret',
  async () => {
    const [browser, provider, mock] = await Promise.all([startBrowser(), startProvider(), startMockServer()]);
    const headers = { 'x-user': '${personal:user}', 'x-token': '${personal:token}' };
    const personal = {
      user: { label: 'Jira user name', help: 'As in <b>your</b> profile.', secret: false },
      token: { label: 'Jira API token', help: 'https://id.example.com/tokens' },
    };
    const [old, next] = ['a', 'b'].map((letter) => letter.repeat(64));
    const config = {
      auth: { login: { ...provider.login, allow: { everyone: true } } },
      mcpServers: { jira: { url: mock.url, headers, personal } },
    };
    const gateway = await startGateway({ ...config, secret: old });
    const page = await browser.newPage();
    const click = (name, role = 'button') => page.getByRole(role, { name }).click();
    const sees = (name) => page.getByRole('heading', { name }).waitFor();
    const save = async (values) => {
      for (const [label, value] of Object.entries(values)) await page.getByLabel(label).fill(value);
      await click('Save');
    };
    const sent = async () => {
      await (await (await signIn(gateway, 'user-a')).host('jira')).call('echo');
      return mock.received('echo').at(-1).headers;
    };
    const open = async () => {
      await page.goto(`${gateway.url}/connections/jira`);
      if (!page.url().startsWith(gateway.url)) {
        await page.getByLabel('User').fill('user-a');
        await click('Sign in');
      }
    };

    await open();
    await sees('Connect jira');
    expect(await flawsOf(page, 'personal-form')).toEqual([]);
    await save({ 'user name': 'me', 'API token': 'tökén' });
    await page.getByText('not ASCII').waitFor();
    expect(await flawsOf(page, 'personal-problem')).toEqual([]);
    await save({ 'user name': 'me', 'API token': 'first-token' });
    await sees('jira is connected');
    expect(await flawsOf(page, 'personal-connected')).toEqual([]);

    await click('Replace your values', 'link');
    expect(await flawsOf(page, 'personal-replace')).toEqual([]);
    expect(await page.content()).not.toContain('first-token');
    await save({ 'API token': 'second-token' });
    await sees('jira is connected');

    await gateway.process.stop();
    gateway.writeConfig({ ...config, secret: [next, old] });
    await gateway.cli('reseal');
    gateway.writeConfig({ ...config, secret: next });
    await gateway.start();
    expect(await sent()).toMatchObject({ 'x-user': 'me', 'x-token': 'second-token' });

    await open();
    await click('Remove');
    await page.getByText('Not connected').waitFor();
  },
  60_000,
);
