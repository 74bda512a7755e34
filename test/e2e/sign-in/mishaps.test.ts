import { afterAll, afterEach, beforeAll, describe, expect, test } from 'vitest';
import { hasBrowser, screenshot, startBrowser } from '../../support/browser.js';
import { stopAll } from '../../support/cleanup.js';
import { startGateway } from '../../support/gateway.js';
import { startMockServer } from '../../support/mock-server.js';
import { OAuthHost } from '../../support/oauth-host.js';
import { startProvider } from '../../support/provider.js';
import { formOf, Visitor } from '../../support/visitor.js';

afterAll(stopAll);

const twice = (action) => Promise.all([action(), action()]);
const linkTo = (page, label) => {
  const href = new RegExp(`href="([^"]*)">${label}<`).exec(page.text)[1].replaceAll('&amp;', '&');
  return new URL(href, page.url).href;
};

describe('with one-time codes', () => {
  let gateway, host;
  beforeAll(async () => {
    gateway = await startGateway();
    host = await OAuthHost.register(gateway);
  });
  const newCode = async () => (await gateway.cli('code')).stdout.trim();

  test('a double click on Allow is one click, and a late one does not send the code again', async () => {
    const [visitor, code] = [new Visitor(), await newCode()];
    const page = await visitor.go(host.authorizationUrl());
    const allow = () => visitor.submit(page, { decision: 'allow', code });
    const [first, second] = await twice(allow);
    expect(second.leftFor.href).toBe(first.leftFor.href);
    expect((await host.redeem(first.leftFor.searchParams.get('code'))).status).toBe(200);
    expect(await allow()).toMatchObject({ status: 200, text: expect.stringContaining('This sign-in is finished') });
    await expect.poll(() => gateway.audit.filter(({ event }) => event === 'grant.created')).toHaveLength(1);
  });

  test('a double click on Deny or on Sign in is one click', async () => {
    const [visitor, code] = [new Visitor(), await newCode()];
    const page = await visitor.go(host.authorizationUrl());
    await visitor.submit(page, { decision: 'deny' });
    expect((await visitor.submit(page, { decision: 'deny' })).leftFor.searchParams.get('error')).toBe('access_denied');
    const form = await visitor.go(`${gateway.url}/connections`);
    for (const end of await twice(() => visitor.submit(form, { code })))
      expect(end.text).toContain('Signed in as admin');
  });

  test('two sign-ins that a new browser opens at the same instant both finish', async () => {
    const visitor = new Visitor();
    for (const page of await twice(() => visitor.go(host.authorizationUrl()))) {
      const { leftFor } = await visitor.submit(page, { decision: 'allow', code: await newCode() });
      expect(leftFor.searchParams.has('code')).toBe(true);
    }
  });

  test('a form that is sent after the sign-in has lapsed leads back through signing in', async () => {
    const visitor = new Visitor();
    const form = await visitor.go(`${gateway.url}/connections`);
    const referer = `${gateway.url}/connections?connected=a`;
    const page = await visitor.go(`${gateway.url}/connections/crm/disconnect`, formOf(form, {}, { referer }));
    expect([page.status, linkTo(page, 'Try again')]).toEqual([403, referer]);
    expect(linkTo(await visitor.go(`${gateway.url}/oauth/consent/gone`), 'Go to the portal')).toBe(`${gateway.url}/`);
  });

  test.skipIf(!hasBrowser)('on a small phone, a mistyped code shows its error and has the focus', async () => {
    const page = await (await startBrowser()).newPage({ viewport: { width: 390, height: 720 } });
    await page.goto(host.authorizationUrl());
    await page.getByLabel('One-time code').fill('not-the-code');
    await page.keyboard.press('Enter');
    await page.locator('#code[aria-invalid=true]:focus').waitFor();
    const isInView = ({ y, height }) => y >= 0 && y + height <= 720;
    for (const shown of [page.getByRole('alert'), page.getByLabel('One-time code')]) {
      await expect.poll(async () => isInView(await shown.boundingBox())).toBe(true);
    }
    await screenshot(page, 'wrong-code-phone');
  });
});

describe('with a provider', () => {
  let provider, gateway, host;
  beforeAll(async () => {
    const { url } = await startMockServer();
    provider = await startProvider();
    const login = { ...provider.login, allow: { emails: ['user-a@example.com'] } };
    gateway = await startGateway({ auth: { login }, mcpServers: { wiki: { url } } });
    host = await OAuthHost.register(gateway);
  });
  afterEach(() => Object.assign(provider, { intercept: undefined }));

  const allowAgain = async (visitor, url) => visitor.submit(await visitor.go(url), { decision: 'allow' });

  test("the provider's answer may arrive twice", async () => {
    const visitor = new Visitor();
    const atProvider = await allowAgain(visitor, host.authorizationUrl());
    let step = await visitor.request(atProvider.url, formOf(undefined, { user: 'user-a' }));
    while (!step.headers.location.includes('/oauth/callback')) step = await visitor.request(step.headers.location);
    const [first, second] = await twice(() => visitor.go(step.headers.location));
    expect(second.leftFor.href).toBe(first.leftFor.href);
    expect((await host.redeem(first.leftFor.searchParams.get('code'))).status).toBe(200);
  });

  test('someone in the wrong account is offered another, and the provider is told to ask', async () => {
    const visitor = new Visitor();
    const refusal = await host.authorize({ user: 'user-b', visitor });
    const consent = await visitor.go(linkTo(refusal, 'Use another account'));
    const { headers } = await visitor.request(consent.url, formOf(consent, { decision: 'allow' }));
    expect(new URL(headers.location).searchParams.get('prompt')).toContain('login');
    expect((await visitor.go(linkTo(refusal, 'Return to the application'))).leftFor.href).toContain('access_denied');
  });

  test("after a provider's 500, trying again finishes the host's request", async () => {
    const visitor = new Visitor();
    provider.intercept = (url) => (url === '/token' ? [500, {}] : undefined);
    const failure = await host.authorize({ visitor });
    expect(failure.status).toBe(503);
    provider.intercept = undefined;
    expect((await allowAgain(visitor, linkTo(failure, 'Try again'))).leftFor.searchParams.has('code')).toBe(true);
  });

  test('a mistyped endpoint gets no grant, and only someone who has signed in learns that it is not there', async () => {
    const visitor = new Visitor();
    const resource = gateway.endpoint('wikki');
    expect((await visitor.go(host.authorizationUrl({ resource }))).status).toBe(200);
    const page = await host.authorize({ resource, visitor });
    expect(page).toMatchObject({ status: 404, text: expect.stringContaining(`Nothing is served at ${resource}`) });
    expect((await visitor.go(linkTo(page, 'Return to the application'))).leftFor.href).toContain('invalid_target');
  });
});
