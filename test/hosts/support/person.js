import { startBrowser } from '../../support/browser.js';

const ONWARD = /^(Allow|Approve|Continue|Sign in)\b/;

/** Someone with a browser. `visit` opens a link and agrees to everything, signing in as `user-a` wherever asked to. */
export async function startPerson() {
  const browser = await startBrowser();
  return (gateway) => {
    const opening = browser.newPage({ ignoreHTTPSErrors: true });
    return {
      /** Resolves with the text of the last page. */
      async visit(url) {
        const page = await opening;
        await page.goto(url);
        const onward = page.getByRole('button', { name: ONWARD }).first();
        const [user, code] = [page.getByLabel('User', { exact: true }), page.locator('#code')];
        for (let step = 0; step < 8 && (await onward.count()); step++) {
          if (await user.count()) await user.fill('user-a');
          if (await code.count()) await code.fill((await gateway.cli('code', '--user', 'user-a')).stdout.trim());
          await Promise.all([page.waitForEvent('load'), onward.click()]);
        }
        return page.locator('body').innerText();
      },
    };
  };
}
