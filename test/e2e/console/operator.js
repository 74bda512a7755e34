import { expect } from 'vitest';
import { flawsOf } from '../../support/web-page.js';

export const MARKUP = '<img src=x onerror=alert(1)><b id="injected">';

/** A page of the console at `origin`, with the steps that tests take on it. */
export async function openConsole(browser, origin) {
  const page = await browser.newPage({
    viewport: { width: 1240, height: 800 },
    permissions: ['clipboard-read', 'clipboard-write'],
  });
  page.setDefaultTimeout(15_000);
  page.on('pageerror', (error) => page.problems.push(error.stack));
  const textOf = (within = page.locator('body')) => within.innerText();
  /** Pages reload when their tab is shown again, which spares tests the wait for the next poll. */
  const returnToTab = () => page.evaluate(() => document.dispatchEvent(new Event('visibilitychange')));
  return {
    page,
    returnToTab,
    visit: (place) => page.goto(`${origin}/console#/${place}`),
    press: (name) => page.getByRole('button', { name, exact: true }).click(),
    follow: (name, within = page) => within.getByRole('link', { name, exact: true }).click(),
    field: (label) => page.getByLabel(label, { exact: true }),
    part: (name) => page.getByRole('region', { name, exact: true }),
    row: (name) => page.getByRole('row', { name }),
    sees: (text, within) => expect.poll(() => textOf(within)).toMatch(text),
    seesOnReload: (text, within) =>
      expect
        .poll(async () => (await returnToTab()) && (await within.count()) && textOf(within), { interval: 400 })
        .toMatch(text),
    looksRight: async (name) => expect(await flawsOf(page, `console-${name}`)).toEqual([]),
    async expectNoProblems() {
      expect(page.problems.splice(0)).toEqual([]);
      expect(await page.locator('#injected').count()).toBe(0);
    },
  };
}
