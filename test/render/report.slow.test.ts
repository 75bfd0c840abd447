import { existsSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { chromium } from 'playwright-core';
import { expect, onTestFinished, test } from 'vitest';
import { evalRows, Project } from '../support/project.js';

const executablePath = process.env.PATH.split(delimiter)
  .map((folder) => join(folder, 'chromium'))
  .find(existsSync);

const [GOOD, THIN, BAD] = [
  '</td><script>document.title="ran"</script>',
  'a | b `c` [d](x://e) @team #12 **f**',
  '"><img src=x onerror=document.title=1>&amp;',
];

async function view(format) {
  const rows = [
    [GOOD, 40, 40],
    [THIN, 10, 10],
    [BAD, 10, 40],
  ].map(([slice, passed, n], group) => evalRows(passed, n, (at) => ({ id: `${group}-${at}`, slice })));
  const project = Project.create().write({ 'out/evals.jsonl': rows.join('') });
  const { json } = await project.cli([
    'evaluate',
    '--pack',
    'core:evals/pass-rate-by-slice',
    '--evidence',
    'out/evals.jsonl',
  ]);
  const { code, stdout } = await project.cli(['report', json.report, '--format', format]);
  expect(code).toBe(0);
  expect(stdout).toContain(json.report);
  return stdout;
}

/** WCAG 2 relative luminance of a computed `rgb(r, g, b)`. */
const luminance = (colour) =>
  colour
    .match(/\d+/g)
    .map((byte) => (byte <= 10 ? byte / 255 / 12.92 : ((byte / 255 + 0.055) / 1.055) ** 2.4))
    .reduce((sum, value, at) => sum + value * [0.2126, 0.7152, 0.0722][at], 0);

test.skipIf(!executablePath)(
  'the page plots intervals worst first, in light and dark, with names as text',
  async () => {
    const html = await view('html');
    const browser = await chromium.launch({ executablePath });
    onTestFinished(() => browser.close());
    const page = await browser.newPage({ offline: true });
    const requests = [];
    page.on('request', (request) => requests.push(request.url()));
    await page.setContent(html);
    expect(await page.title()).toBe('Gatewright: ROLLBACK');
    expect(await page.locator('script, img, link, a').count()).toBe(0);
    const rows = await page.$$eval('tr:has(svg)', (found) =>
      found.map((row) => {
        const [limit, { left, right }] = [...row.querySelectorAll('line')].map((line) => line.getBoundingClientRect());
        let side = 'across';
        if (right < limit.left) side = 'below';
        if (left > limit.right) side = 'above';
        return [row.cells[0].textContent.split(' · ')[1], row.cells[1].textContent, side];
      }),
    );
    expect(rows).toEqual([
      [BAD, 'failed', 'below'],
      [THIN, 'not shown', 'across'],
      [GOOD, 'passed', 'above'],
    ]);
    for (const colorScheme of ['light', 'dark']) {
      await page.emulateMedia({ colorScheme });
      const ground = luminance(await page.$eval('body', (body) => globalThis.getComputedStyle(body).backgroundColor));
      expect(ground > 0.5).toBe(colorScheme === 'light');
      const inks = await page.$$eval('h1, p, th, td', (found) =>
        found.map((one) => globalThis.getComputedStyle(one).color),
      );
      for (const ink of inks.map(luminance))
        expect((Math.max(ink, ground) + 0.05) / (Math.min(ink, ground) + 0.05)).toBeGreaterThan(4.5);
    }
    await page.setViewportSize({ width: 375, height: 700 });
    expect(await page.evaluate(() => document.documentElement.scrollWidth)).toBe(375);
    expect(requests).toEqual([]);
  },
);

test('the Markdown table keeps its columns, worst first, and names make no markup, link or mention', async () => {
  const markdown = await view('markdown');
  const plain = markdown.replace(/\\./g, '?');
  expect(plain).not.toMatch(/[<>[\]]|@team|:\/\/|`c`|\*\*f/);
  const rows = plain
    .split('\n')
    .filter((line) => line.startsWith('|') && line.includes(' · '))
    .map((line) => line.split(/ ?\| ?/).slice(2));
  // Clopper-Pearson at 95%: 10 of 40 is 12.69% to 41.20%, and n of n starts at 0.025 ** (1 / n).
  expect(rows).toEqual([
    ['failed', 'Pass rate is 25% on 40 items, and 12.69% to 41.2% at 95% confidence; the limit is 80%', ''],
    ['not shown', expect.stringContaining('100% on 10 items, and 69.15% to 100%'), ''],
    ['passed', expect.stringContaining('100% on 40 items, and 91.19% to 100%'), ''],
  ]);
});
