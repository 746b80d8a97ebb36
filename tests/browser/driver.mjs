// What the drivers share: an offline Chromium that notes all that a page should not do, and the loop
// that answers tests/e2e/readers.py.
import { createInterface } from "node:readline";

import { chromium } from "playwright-core";

/** @param {{width: number, height: number}} viewport */
export async function startPage(viewport) {
  const browser = await chromium.launch({ executablePath: process.argv[2] });
  const page = await browser.newPage({ offline: true, viewport, timezoneId: "Asia/Kolkata" });
  return { page, problems: watch(page) };
}

/**
 * Gives a list that grows by all that the page should not do.
 * @param {import("playwright-core").Page} page
 * @param {string} [expected] a text that marks an error as the driver's own
 */
export function watch(page, expected) {
  page.setDefaultTimeout(20000);

  /** @type {string[]} */
  const problems = [];
  page.on("pageerror", ({ message }) => {
    if (!expected || !message.includes(expected)) problems.push(`error: ${message}`);
  });
  page.on("console", (message) => problems.push(`console: ${message.text()}`));
  page.on("dialog", (dialog) => {
    problems.push(`dialog: ${dialog.message()}`);
    return dialog.dismiss();
  });
  page.on("request", (request) => {
    if (!request.isNavigationRequest()) problems.push(`request: ${request.url()}`);
  });
  return problems;
}

/**
 * Waits for the next paint, and gives its time since the page was opened.
 * @param {import("playwright-core").Page} page
 */
export function paintedAt(page) {
  return page.evaluate(
    () =>
      new Promise((done) => requestAnimationFrame(() => setTimeout(() => done(performance.now())))),
  );
}

/**
 * @param {import("playwright-core").Page} page
 * @param {string[]} problems
 * @param {Record<string, (...parameters: any[]) => Promise<unknown>>} actions
 * @param {() => object} describePage runs in the page
 */
export async function serve(page, problems, actions, describePage) {
  for await (const line of createInterface({ input: process.stdin })) {
    const [action, ...parameters] = JSON.parse(line);
    let shown = {};
    try {
      const result = await actions[action](...parameters);
      shown = { ...(await page.evaluate(describePage)), result };
    } catch (error) {
      problems.push(String(error));
    }
    console.log(JSON.stringify({ ...shown, problems: problems.splice(0) }));
  }
  await page.context().browser()?.close();
}
