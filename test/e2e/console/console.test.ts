import { readFileSync } from 'node:fs';
import { afterAll, afterEach, beforeAll, describe, expect, test } from 'vitest';
import { hasBrowser, startBrowser } from '../../support/browser.js';
import { stopAll } from '../../support/cleanup.js';
import { startCluster } from '../../support/cluster.js';
import { startMockServer, textResult, tool } from '../../support/mock-server.js';
import { ModernHost } from '../../support/modern-host.js';
import { freePort } from '../../support/ports.js';
import { documentOf, startRestService } from '../../support/rest-service.js';
import { MARKUP, openConsole } from './operator.js';

afterAll(stopAll);

describe.skipIf(!hasBrowser)('the console', () => {
  let wiki, crm, config, cluster, gateway, ui, page;
  let visit, press, follow, field, part, row, sees, seesOnReload, looksRight;
  const listed = async (name) => (await (await gateway.host(name)).request('tools/list')).result.tools;
  const put = (name, body) => gateway.admin(`/api/servers/${name}`, { method: 'PUT', body });
  const dialog = () => page.getByRole('dialog');

  beforeAll(async () => {
    wiki = await startMockServer({ tools: [tool('echo', { description: MARKUP }), tool('purge'), { name: MARKUP }] });
    const properties = { tenant: { type: 'string' }, limit: { type: 'integer', description: 'How many.' } };
    crm = await startMockServer({
      tools: [
        tool('find', { description: 'Finds customers.', inputSchema: { type: 'object', properties } }),
        tool('refund'),
      ],
      on: { refund: () => ({ ...textResult('No.'), isError: true }) },
    });
    config = {
      log: { arguments: true },
      guards: [{ name: 'scanner', server: 'guarded', url: `http://127.0.0.1:${await freePort()}/` }],
      rules: [
        { tool: 'purge', action: 'deny' },
        { tool: 'echo', when: "has(args.word) && args.word == 'secret'", action: 'deny' },
        { name: 'trial', tool: 'find', action: 'deny', dryRun: true },
        { name: 'hr-only', server: 'payroll', when: "'hr' in claims.groups", action: 'allow' },
        { server: 'payroll', action: 'deny' },
        { server: '*', action: 'allow' },
      ],
    };
    let browser;
    [cluster, browser] = await Promise.all([startCluster(config, { embedded: true }), startBrowser()]);
    [gateway] = cluster.replicas;
    ui = await openConsole(browser, gateway.adminUrl);
    ({ page, visit, press, follow, field, part, row, sees, seesOnReload, looksRight } = ui);
    page.on('request', (request) => {
      const url = request.url();
      if (!new RegExp(`^${gateway.adminUrl}/(console|assets/|api/)`).test(url))
        page.problems.push(`It asked for ${url}`);
    });
  });

  afterEach(() => ui.expectNoProblems());

  test('asks for the token, refuses a wrong one in plain words, and takes one in curly quotes', async () => {
    const enter = async (token) => {
      await field('Admin token').fill(token);
      await page.keyboard.press('Enter');
    };
    await page.goto(`${gateway.adminUrl}/console`);
    await enter('wrong');
    await sees('does not accept this token');
    await enter('a’b');
    await sees('a character that no token has');
    await looksRight('sign-in');
    await enter(`“${gateway.config.admin.token}”`);
    await sees('Add your first server');
    await looksRight('empty');
    await press('Sign out');
    await sees('Admin token');
    await page.reload();
    await sees('Admin token');
  });

  test('takes the token from its link, and clears it from the address', async () => {
    await page.goto(`${gateway.adminUrl}/console#token=stale`);
    await sees('does not accept the token');
    await page.goto(`${gateway.adminUrl}/console#token=${gateway.config.admin.token}`);
    await sees('Add your first server');
    expect(page.url()).toBe(`${gateway.adminUrl}/console`);
  });

  test('tests and adds a server by keyboard alone, and keeps what was typed after a mistake', async () => {
    const keys = async (...names) => {
      for (const name of names) await page.keyboard.press(name);
    };
    const type = async (...texts) => {
      for (const text of texts) {
        await page.keyboard.insertText(text);
        await keys('Tab');
      }
    };
    const activate = async (text) => {
      const hasFocus = () => page.evaluate((text) => document.activeElement.textContent === text, text);
      for (let stops = 0; stops < 15 && !(await hasFocus()); stops++) await keys('Tab');
      await keys('Enter');
    };
    await activate('Add a server');
    await field('Name').waitFor();
    await keys('Tab');
    await type('wiki', '', wiki.url, '', 'x-api-key');
    await keys('Space', 'Enter');
    await sees('Header 1 must be written as');
    await keys('Shift+Tab');
    await type(': hush');
    await keys('Enter');
    await sees('A modern server over http, with 2 tools');
    expect((await gateway.admin('/api/servers/wiki')).status).toBe(404);
    await activate('Add server');

    await sees(/Up[\s\S]*Modern · HTTP/);
    await follow('Tools');
    await sees(MARKUP, part('Tools'));
    await sees(MARKUP, part('Withheld'));
    await looksRight('tools');
    expect(wiki.requests.at(-1).headers['x-api-key']).toBe('hush');
    expect(await page.content()).not.toContain('hush');
  });

  test('approves only the definitions that were shown and chosen, and keeps choices when it checks again', async () => {
    await visit('servers/wiki?tab=review');
    await page.getByRole('checkbox', { name: 'purge' }).uncheck();
    await Promise.all([page.waitForResponse(/\/review$/), press('Check again')]);
    await sees('1 of 2 selected');
    wiki.tools[0] = tool('echo', { description: 'Echoes a word.' });
    await press('Approve selected');
    await sees(/Echoes a word[\s\S]*nothing was approved[\s\S]*0 of 2 selected/, part('Approval'));
    expect(await listed('wiki')).toEqual([]);

    await page.getByRole('checkbox', { name: 'echo' }).check();
    await press('Approve selected');
    await sees('Approved 1 definition.');
    expect(await listed('wiki')).toMatchObject([{ name: 'echo' }]);
  });

  test('keeps an open review current, and shows a change as a diff with invisible characters spelled out', async () => {
    wiki.tools[0] = tool('echo', { description: 'Echoes a\u200b file.' });
    await seesOnReload('file', part('Approval'));
    expect(await part('Approval').locator('mark').allInnerTexts()).toEqual([' word', '\\u200b file']);
    await looksRight('review');
    await press('Approve selected');
    await sees('Choose at least one');
    await press('Select all');
    await press('Approve selected');
    await sees('Nothing waits for approval');
  });

  test('filters a review of 300 changes, and selects what the filter finds', async () => {
    const usual = [...wiki.tools];
    wiki.tools.push(...Array.from({ length: 300 }, (_, index) => tool(`${index % 3 ? 'get' : 'drop'}_${index}`)));
    await seesOnReload('0 of 300 selected', part('Approval'));
    await follow('Reviews');
    await sees('300 definitions', row('wiki'));
    await looksRight('reviews');
    await follow('wiki');
    await field('Filter the changes').fill('get_');
    await press('Select 200');
    await press('Approve selected');
    await sees('Approved 200 definitions.');
    wiki.tools = usual;
  });

  test("changes a server's key and URL after a test, and keeps its approvals", async () => {
    const moved = await startMockServer({ tools: wiki.tools });
    await visit('servers/wiki?tab=settings');
    await field('URL').fill(`http://127.0.0.1:${await freePort()}/mcp`);
    await press('Test');
    await sees('ECONNREFUSED');
    await looksRight('settings');
    await field('URL').fill(moved.url);
    await field('Header x-api-key').fill('rotated');
    await press('Save');
    await sees('Saved.');
    expect((await (await gateway.host('wiki')).call('echo')).result.isError).toBeUndefined();
    expect(moved.received('echo')[0].headers['x-api-key']).toBe('rotated');
    expect(await field('Header x-api-key').inputValue()).toBe('');
  });

  test('keeps the name that a server is given, and asks for one in plain words', async () => {
    await visit('servers?add=server');
    await field('Name').fill(' ');
    await field('URL').fill(crm.url);
    await press('Add server');
    await sees('Give the server a name');
    await field('Name').fill('顧客');
    await press('Add server');
    await sees('顧客', page.getByRole('heading', { level: 1 }));
    await follow('Servers');
    await follow('顧客');
    await press('Remove');
    await press('Remove server');
    await sees(/Servers\s+1 server\b/);
  });

  test('adds a REST API with the operations that were chosen from its preview', async () => {
    const get = (operationId, summary) => ({ get: { operationId, summary, responses: {} } });
    const paths = { '/orders': get('listOrders', MARKUP), '/invoices': get('listInvoices'), '/dump': get('dumpAll') };
    const service = await startRestService(documentOf(paths, { servers: [{ url: '/' }] }));
    await follow('Add a server');
    await field('Name').fill('orders');
    await field('Kind').selectOption('openapi');
    await field('OpenAPI document').fill(service.documentUrl);
    await press('Test');
    await page.getByRole('checkbox', { name: 'dumpAll' }).uncheck();
    await sees(/2 of 3 tools\. The list costs about \d+ tokens[\s\S]*GET \/orders/);
    await looksRight('add');
    await press('Add server');
    await sees('Added orders');
    const names = async () => (await listed('orders')).map(({ name }) => name);
    expect(await names()).toEqual(['listOrders', 'listInvoices']);

    await follow('Tools');
    await follow('Choose tools');
    await page.getByRole('checkbox', { name: 'listInvoices' }).uncheck();
    await press('Save');
    await expect.poll(names).toEqual(['listOrders']);
  });

  test("edits a tool's overrides beside what the model will see", async () => {
    await put('crm', { url: crm.url });
    await visit('servers/crm?tab=tools');
    await follow('find');
    await field('Name').fill('find_customers');
    const tenant = page.getByRole('group', { name: 'tenant' });
    await tenant.getByLabel('Source').selectOption('value');
    await tenant.getByLabel('Value', { exact: true }).fill('acme');
    await press('Preview');
    await sees(/About \d+ tokens[\s\S]*find_customers/, part('What the model will see'));
    expect(await part('What the model will see').innerText()).not.toContain('tenant');
    expect(await listed('crm')).toMatchObject([{ name: 'find' }, {}]);
    await looksRight('overrides');
    await press('Save');
    await sees('Overridden');
    await (await gateway.host('crm')).call('find_customers');
    expect(crm.received('find')[0].params.arguments).toEqual({ tenant: 'acme' });
  });

  test('puts trouble first: the cause of a failure, a rejected config, and which tool fails for whom', async () => {
    await put('billing', { url: `http://127.0.0.1:${await freePort()}/mcp` });
    const host = await gateway.host('crm', { user: 'user-b' });
    cluster.writeConfig({ ...config, rulez: [] });
    for (let call = 0; call < 6; call++) await host.call('refund', { note: MARKUP });
    await follow('Overview');
    await seesOnReload(/config was rejected[\s\S]*rulez/, part('Needs attention'));
    await seesOnReload(/cannot be reached.*ECONNREFUSED/, part('Needs attention'));
    await seesOnReload(/refund\s+crm\s+user-b\s+6 of 6/, part('Failing tools'));
    await seesOnReload(/"crm" answers, but 6 of its last/, part('Needs attention'));
    const failing = await part('Failing tools').boundingBox();
    expect(failing.y + failing.height).toBeLessThan(800);

    const link = part('Failing tools').getByRole('link', { name: 'refund' });
    await link.focus();
    await seesOnReload(/Calls fail[\s\S]*[5-9]\d(\.\d)?%/, part('Busiest servers').getByRole('row', { name: 'crm' }));
    expect(await link.evaluate((element) => element === document.activeElement)).toBe(true);
    await sees(/\b[1-9]\d* calls/, page.getByRole('figure', { name: 'Rate' }));
    await looksRight('overview');
    cluster.writeConfig(config);
  });

  test('leads from a failing tool to its calls, down to one, and back with the filters kept', async () => {
    await follow('user-b', part('Failing tools'));
    await expect.poll(() => row('Tool error').count()).toBe(6);
    await looksRight('history');
    await row('Tool error').first().getByRole('link', { name: 'refund' }).click();
    await sees('injected', part('Arguments'));
    await looksRight('call');
    await page.goBack();
    expect([await field('Caller').inputValue(), await field('Outcome').inputValue()]).toEqual(['user-b', 'error']);
    await field('Caller').fill('nobody');
    await press('Filter');
    await sees('Nothing matches');
    await page.goBack();
    await expect.poll(() => field('Caller').inputValue()).toBe('user-b');
    await follow('Changes and sign-ins');
    await sees(/server\.changed/);
    await looksRight('events');
  });

  test('shows usage by tool as a chart, and gives it as CSV', async () => {
    await follow('Usage');
    await follow('Tool');
    await sees(/refund\s+crm\s+6\s+100%/);
    await sees(/8 calls\s+6 failed/, page.getByRole('figure', { name: 'Calls' }));
    await looksRight('usage');
    const [download] = await Promise.all([page.waitForEvent('download'), press('Download CSV')]);
    expect(readFileSync(await download.path(), 'utf8')).toMatch(/crm,refund,6,6/);
  });

  test('lists servers with those in trouble first, and finds one', async () => {
    await follow('Servers');
    await sees(/billing[\s\S]*cannot be reached[\s\S]*crm[\s\S]*orders/, part('All servers'));
    await looksRight('servers');
    await field('Find a server').fill('crm');
    await expect.poll(() => page.getByRole('row').count()).toBe(2);
    await follow('crm');
    await sees('refund', part('Failing tools'));
    await looksRight('server');
  });

  test('shows what a caller would see, with the rules of a hidden server and with dry runs', async () => {
    await Promise.all([put('payroll', { url: crm.url }), put('guarded', { url: crm.url })]);
    await follow('Access');
    await field('User').fill(MARKUP);
    await field('Groups').fill('sales');
    await press('Show access');
    await sees(/Hidden\s+Denied by rules\[0\]/, row('purge'));
    await sees(/whole server is hidden[\s\S]*hr-only[\s\S]*this is false: 'hr' in claims.groups/, part('payroll'));
    await sees('Dry runs that may apply: trial', part('crm'));
    await looksRight('access');
  });

  test('explains a call with the step that decides, and keeps the question over a reload', async () => {
    await follow('Explain echo');
    await sees('Allowed. Allowed by rules[5].', dialog());
    await field('Arguments').fill('{"word": "secret"}');
    await press('Explain the call');
    await sees('Stopped. Denied by rules[1].', dialog());
    await page.reload();
    await sees('Stopped. Denied by rules[1].', dialog());
    await looksRight('explain');
    await page.keyboard.press('Escape');
    await follow('Explain refund', part('guarded'));
    await sees(/Stopped\..*"scanner" could not check it/, dialog());
    await press('Close');
    await expect.poll(() => page.evaluate(() => document.activeElement.ariaLabel)).toBe('Explain refund');
    expect(await field('Groups').inputValue()).toBe('sales');
  });

  test("leaves the next page's address alone when a link leads away from an open dialog", async () => {
    await follow('Explain echo');
    await dialog().waitFor();
    await visit('history?server=crm');
    await sees('refund', part('Records'));
    expect(await field('Server').inputValue()).toBe('crm');
  });

  test('says what holds when a person is revoked twice, and when one of two revocations is lifted', async () => {
    const host = await gateway.host('wiki', { user: 'user-c@example.com' });
    const revoke = async (kind, reason) => {
      await press('Revoke access');
      await field('Known by').selectOption(kind);
      await field('Who').fill('user-c@example.com');
      await field('Reason').fill(reason);
      await press('Revoke');
      await dialog().waitFor({ state: 'detached' });
    };
    const lift = async (warning) => {
      await page.getByRole('button', { name: 'Lift' }).first().click();
      await sees(warning, dialog());
      await press('Lift revocation');
      await dialog().waitFor({ state: 'detached' });
    };
    await follow('Revocations');
    await revoke('subject', MARKUP);
    await revoke('subject', '');
    await sees('was already revoked');
    await sees(MARKUP, row('user-c'));
    await revoke('email', 'Left the company');
    await looksRight('revocations');

    await lift('stays shut out by 1 other revocation');
    expect((await host.call('echo')).status).toBe(401);
    await lift('can sign in again');
    await sees('No one is revoked');
    expect((await host.call('echo')).status).toBe(200);
  });

  test('makes a key that is shown once, and revokes it', async () => {
    await follow('Keys');
    await press('Make a key');
    await field('Name').fill(MARKUP);
    await field('Opens').selectOption('wiki');
    await press('Make key');
    const host = new ModernHost(cluster.endpoint('wiki'), { token: await dialog().locator('pre').innerText() });
    await press('Done');
    expect((await host.call('echo')).status).toBe(200);
    await sees(MARKUP, row('/mcp/wiki'));
    await looksRight('keys');
    await press('Revoke');
    await press('Revoke key');
    await sees('There are no keys');
    expect((await host.call('echo')).status).toBe(401);
  });

  test("keeps the chosen endpoint while servers come and go, and copies a host's snippet for it", async () => {
    await follow('Connect');
    await field('Endpoint').selectOption('wiki');
    await put('added', { url: crm.url });
    await seesOnReload('/mcp/added', field('Endpoint'));
    await page.reload();
    await press('Copy the text for Cursor');
    await sees('Copied');
    const copied = JSON.parse(await page.evaluate(() => navigator.clipboard.readText()));
    expect(copied).toEqual({ mcpServers: { wiki: { url: cluster.endpoint('wiki') } } });
    await looksRight('connect');
  });

  test('has a policy under which the browser refuses to parse text as markup', async () => {
    await expect(page.evaluate(() => document.body.insertAdjacentHTML('beforeend', '<p>'))).rejects.toThrow(
      'TrustedHTML',
    );
  });

  test('says when the gateway is gone, keeps what it showed, and recovers', async () => {
    await follow('Servers');
    await sees('wiki', part('All servers'));
    await gateway.kill('SIGKILL');
    await ui.returnToTab();
    await sees(/does not answer\. This is as of[\s\S]*wiki/);
    await looksRight('outage');
    await gateway.start();
    await ui.returnToTab();
    await expect.poll(() => page.getByRole('alert').count()).toBe(0);
  });
});
