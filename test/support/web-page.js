import { readFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { screenshot } from './browser.js';

const AXE = readFileSync(createRequire(import.meta.url).resolve('axe-core/axe.min.js'), 'utf8');
const PHONE = { width: 360, height: 720 };

async function seriousFindings(page, runOnly) {
  const { violations } = await page.evaluate((runOnly) => axe.run({ runOnly, resultTypes: ['violations'] }), runOnly);
  return violations
    .filter(({ impact }) => impact === 'serious' || impact === 'critical')
    .flatMap(({ id, nodes }) => nodes.map(({ html }) => `${id}: ${html}`));
}

/**
 * What is wrong with the page as it stands: axe's serious findings in both themes, and whether it is wider than a phone.
 * When `SCREENSHOTS` names a folder, it also saves the page there under `name`.
 */
export async function flawsOf(page, name) {
  if (!(await page.evaluate(() => 'axe' in window))) await page.evaluate(AXE);
  await page.emulateMedia({ colorScheme: 'dark', reducedMotion: 'reduce' });
  const flaws = await seriousFindings(page, ['color-contrast']);
  await page.emulateMedia({ colorScheme: 'light' });
  flaws.push(...(await seriousFindings(page)));
  await screenshot(page, name);

  const before = page.viewportSize();
  await page.setViewportSize(PHONE);
  const width = await page.evaluate(async () => {
    await new Promise((resolve) => requestAnimationFrame(() => requestAnimationFrame(resolve)));
    return document.documentElement.scrollWidth;
  });
  if (width > PHONE.width) flaws.push(`It is ${width} px wide on a phone.`);
  await screenshot(page, `${name}-phone`);
  await page.setViewportSize(before);
  return flaws;
}
