import { afterAll, afterEach, beforeAll, describe, expect, test } from 'vitest';
import { hasBrowser, startBrowser } from '../../support/browser.js';
import { stopAll } from '../../support/cleanup.js';
import { startGateway } from '../../support/gateway.js';
import { startIssuer } from '../../support/issuer.js';
import { OAuthHost } from '../../support/oauth-host.js';
import { flawsOf } from '../../support/web-page.js';
import { MARKUP, startSetting } from './setting.js';

const viewport = { width: 1200, height: 760 };

describe.skipIf(!hasBrowser)('the portal', { timeout: 40_000 }, () => {
  let browser, cluster, orders, page;

  beforeAll(async () => {
    [browser, { cluster, orders }] = await Promise.all([startBrowser(), startSetting()]);
    page = await browser.newPage({ viewport });
  });
  afterEach(() => expect(page.problems).toEqual([]));
  afterAll(stopAll);

  const press = (name, on = page) => on.getByRole('button', { name, exact: true }).click();
  const follow = (name, on = page) => on.getByRole('link', { name, exact: true }).first().click();
  const sees = (text, on = page) => on.getByRole('main').getByText(text).first().waitFor();
  const visit = (place) => page.goto(`${cluster.url}/#${place}`);
  const isSound = async (name, on = page) => expect(await flawsOf(on, `portal-${name}`)).toEqual([]);

  async function signIn(on, user) {
    await follow('Sign in', on);
    await on.getByLabel('User').fill(user);
    await press('Sign in', on);
  }

  /** The test's page has a context of its own, in which a link may still open a tab. */
  async function inNewTab(link, work) {
    const [tab] = await Promise.all([page.waitForEvent('popup'), follow(link)]);
    await work(tab);
    await tab.close();
  }

  test("someone who opens an endpoint's URL signs in, and learns how to add it to their host", async () => {
    const url = cluster.endpoint('sales');
    await page.goto(url);
    await sees('Sign in to see');
    await isSound('welcome');
    await signIn(page, 'user-a');
    await sees(`claude mcp add --transport http sales ${url}`);
    const linkOf = async (host) =>
      new URL(await page.getByRole('link', { name: `Add to ${host}` }).getAttribute('href'));
    expect(JSON.parse(decodeURIComponent((await linkOf('VS Code')).search.slice(1)))).toEqual({
      name: 'sales',
      type: 'http',
      url,
    });
    expect(JSON.parse(atob((await linkOf('Cursor')).searchParams.get('config')))).toEqual({ url });
    await isSound('connect');

    await page.getByLabel('Server or group').selectOption('wiki');
    await page.reload();
    await sees(`claude mcp add --transport http wiki ${cluster.endpoint('wiki')}`);
    await visit('/connect?endpoint=payroll');
    await sees('You have no server or group of this name.');
  });

  test('the first page is small, and names only what the person may use', async () => {
    const sizes = [];
    const weigh = (request) => sizes.push(request.sizes());
    await visit('/');
    // Routing turns the browser's cache off.
    await page.route('**/unused', () => {});
    page.on('requestfinished', weigh);
    await page.reload();
    await sees('4 tools');
    page.off('requestfinished', weigh);
    const bytes = (await Promise.all(sizes)).reduce((sum, { responseBodySize }) => sum + responseBodySize, 0);
    expect(bytes).toBeGreaterThan(10_000);
    expect(bytes).toBeLessThan(150_000);
    await sees('Connect your account');
    expect(await page.locator('body').innerText()).not.toMatch(/payroll|finance|Console/);
    await isSound('servers');
  });

  test('a tool is found and tried by keyboard alone, from a form made from its schema', async () => {
    const tabTo = async (locator) => {
      await locator.waitFor();
      for (let presses = 0; !(await locator.evaluate((element) => element === document.activeElement)); presses++) {
        expect(presses).toBeLessThan(30);
        await page.keyboard.press('Tab');
      }
    };
    await tabTo(page.getByRole('link', { name: 'Tools', exact: true }));
    await page.keyboard.press('Enter');
    await sees('6 tools');
    await isSound('tools');
    await tabTo(page.getByRole('searchbox'));
    await page.keyboard.type('new ord');
    await sees(/^1 tool$/);
    await tabTo(page.getByRole('link', { name: 'create_order' }));
    await page.keyboard.press('Enter');
    for (const [label, text] of [
      ['customer (required)', 'C-1042'],
      ['quantity', '9007199254740993'],
      ['shipping', 'e'],
      ['gift', 'f'],
      ['tags', '["trial"]'],
    ]) {
      await tabTo(page.getByLabel(label, { exact: true }));
      await page.keyboard.type(text);
    }
    await tabTo(page.getByRole('button', { name: 'Run' }));
    await page.keyboard.press('Enter');
    await sees('Done');
    expect(orders.received('create_order')[0].text.replace(/\s/g, '')).toContain(
      '{"customer":"C-1042","quantity":9007199254740993,"shipping":"express","gift":false,"tags":["trial"]}',
    );
    await isSound('try');

    await page.reload();
    expect(await page.getByLabel('customer').inputValue()).toBe('C-1042');
    await page.goBack();
    expect(await page.getByRole('searchbox').inputValue()).toBe('new ord');
  });

  test('a person searches the skills that they may use', async () => {
    await follow('Skills');
    await sees('2 skills');
    await isSound('skills');
    await page.getByRole('searchbox').fill('salar');
    await sees('No skill has these words.');
    await page.getByRole('searchbox').fill('trav');
    await sees(/^1 skill$/);
  });

  test('a mistake in the arguments is named, and a refused call is explained among the calls', async () => {
    await visit('/tools/orders/create_order');
    await page.getByLabel('quantity').fill('1,5');
    await press('Run');
    await sees('“quantity” must be a number');

    await visit('/tools/orders/find_orders');
    await sees('It takes no arguments.');
    await press('JSON');
    await page.getByLabel('Arguments, as JSON').fill('{“everything”: true}');
    await press('Run');
    await sees('Use straight quotes');
    await page.getByLabel('Arguments, as JSON').fill('{"everything": true}');
    await press('Run');
    await sees('Failed');
    await follow('Calls');
    await sees("The gateway's rules do not allow this call.");
    await sees('Portico portal');
    await isSound('calls');
  });

  test('markup in a name, a description, an argument or a result is shown as text', async () => {
    await visit('/tools?endpoint=wiki');
    await sees(`About ${MARKUP}`);
    await follow(`odd${MARKUP}`);
    await page.getByLabel(MARKUP).fill(`typed ${MARKUP}`);
    await press('Run');
    await page.getByRole('region', { name: 'Result' }).getByText(`typed ${MARKUP}`).first().waitFor();
    expect(await page.locator('main img').count()).toBe(0);
    await follow('Calls');
    await sees(`odd${MARKUP}`);
    expect(await page.locator('main img').count()).toBe(0);
  });

  test('a call that needs confirmation leads to its page, and then runs once', async () => {
    await visit('/tools/orders/cancel_order');
    await press('Run');
    await sees('Needs approval');
    await isSound('needs-approval');
    await inNewTab('Open the request', async (tab) => {
      await press('Approve', tab);
      await sees('It will run once', tab);
    });
    expect(orders.received('cancel_order')).toHaveLength(0);
    await press('Run');
    await sees('Done');
    expect(orders.received('cancel_order')).toHaveLength(1);
  });

  test('an approver finds what waits for them, and the caller sees what became of it', async () => {
    await visit('/tools/orders/refund');
    await press('Run');
    await sees('Needs approval');

    const approver = await browser.newPage({ viewport });
    await approver.goto(`${cluster.url}/#/approvals`);
    await signIn(approver, 'security');
    await sees('user-a@example.com', approver);
    await isSound('approvals-waiting', approver);
    await follow('Review refund', approver);
    await approver.getByLabel('a reason').fill(`Too late ${MARKUP}`);
    await isSound('approval-page', approver);
    await press('Decline', approver);
    await sees('The call did not run.', approver);
    await follow('Portico', approver);
    await follow('Approvals', approver);
    await sees('Nothing waits for your approval.', approver);
    await approver.close();

    await visit('/approvals');
    await sees(`security@example.com: Too late ${MARKUP}`);
    await sees('Approved and run');
    await isSound('approvals');
  });

  test('a person connects and disconnects an account, and signs out a host', async () => {
    const host = await OAuthHost.register(cluster, { client_name: `Editor ${MARKUP}` });
    const { access_token: token } = await host.signIn({ user: 'user-a' });
    await follow('Accounts');
    await follow('Connect your account');
    await press('Continue');
    await page.getByRole('heading', { name: 'crm is connected' }).waitFor();
    await follow('Portico');
    await follow('crm');
    await follow('whoami');
    await press('Run');
    await sees('Done');

    await follow('Accounts');
    await sees('Connected on');
    await sees(`Editor ${MARKUP}`);
    await isSound('accounts');
    await press('Disconnect crm');
    await press('Disconnect');
    await page.getByRole('row', { name: 'crm Not connected' }).waitFor();

    expect(await host.statusWith(token, 'wiki')).toBe(200);
    await press(`Sign out Editor ${MARKUP}`);
    await press('Sign out', page.getByRole('dialog'));
    await sees('No host is signed in as you.');
    expect(await host.statusWith(token, 'wiki')).toBe(401);
  });

  test('a person enters a key of their own, uses it, and removes it', async () => {
    await follow('Enter your keys');
    await page.getByLabel('API key').fill('key-of-user-a');
    await press('Save');
    await page.getByRole('heading', { name: 'tracker is connected' }).waitFor();
    await visit('/tools/tracker/whoami');
    await press('Run');
    await sees('Done');
    await follow('Accounts');
    await press('Disconnect tracker');
    await press('Disconnect');
    await sees('Enter your keys');
  });

  test('a page that cannot load says so and can try again, and signing out ends the session', async () => {
    await page.route('**/api/me/tools?*', (route) => route.abort(), { times: 1 });
    await follow('Tools');
    await sees('The gateway does not answer.');
    await press('Try again');
    await sees('6 tools');
    await press('Sign out');
    await sees('Sign in to see');
    await page.reload();
    await sees('Sign in to see');
  });

  test('someone signs in with a one-time code, on a gateway with no provider', async () => {
    const gateway = await startGateway({ mcpServers: { orders: { url: orders.url } } });
    await page.goto(gateway.url);
    await follow('Sign in');
    await page.locator('#code').fill((await gateway.cli('code', '--user', 'user-b')).stdout.trim());
    await page.keyboard.press('Enter');
    await follow('orders');
    await follow('find_orders');
    await press('Run');
    await sees('Done');
  });

  test('a gateway at which no browser can sign in says how to use it', async () => {
    const gateway = await startGateway({ auth: { issuers: [{ issuer: (await startIssuer()).url }] } });
    await page.goto(gateway.endpoint('wiki'));
    await sees('This is an MCP gateway');
    await sees(gateway.endpoint('wiki'));
    await isSound('no-sign-in');
  });
});
