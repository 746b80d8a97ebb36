// Drives any page in an installed Firefox, over WebDriver BiDi. Reads one action a line, as JSON,
// and answers each with its result. Usage: node firefox.mjs FIREFOX
import { createHash } from "node:crypto";
import { pathToFileURL } from "node:url";

import playwright from "playwright-core";

import { paintedAt, serve, watch } from "./driver.mjs";

// No telemetry, no updates and no other use of the network.
const PREFERENCES = {
  "app.normandy.enabled": false,
  "app.update.disabledForTesting": true,
  "browser.region.network.url": "",
  "browser.region.update.enabled": false,
  "browser.safebrowsing.update.enabled": false,
  "datareporting.healthreport.uploadEnabled": false,
  "datareporting.policy.dataSubmissionEnabled": false,
  "datareporting.usage.uploadEnabled": false,
  "dom.push.connection.enabled": false,
  "extensions.systemAddon.update.enabled": false,
  "extensions.update.enabled": false,
  "media.gmp-manager.updateEnabled": false,
  "network.captive-portal-service.enabled": false,
  "network.connectivity-service.enabled": false,
  "network.dns.disabled": true,
  "network.proxy.type": 0,
  "network.trr.mode": 5,
  "services.settings.server": "data:,#remote-settings-dummy/v1",
  "toolkit.telemetry.enabled": false,
  "toolkit.telemetry.server": "",
};

// Playwright's `firefox` needs a patched build. This one has no types yet.
/** @type {import("playwright-core").BrowserType} */
const firefox = /** @type {any} */ (playwright)._bidiFirefox;
const browser = await firefox.launch({
  executablePath: process.argv[2],
  firefoxUserPrefs: PREFERENCES,
  // With this, Firefox ends rather than connect to another host.
  env: { ...process.env, MOZ_DISABLE_NONLOCAL_CONNECTIONS: "1" },
});
const page = await browser.newPage({ viewport: { width: 1280, height: 800 } });
// Playwright adds this style for a screenshot, and the report's policy rightly refuses it.
const problems = watch(page, createHash("sha256").update("body {}").digest("base64"));

/**
 * Runs in the page. The share of a picture that has a warm colour, as native code does.
 * @param {string} png in base64
 */
async function colouredShare(png) {
  const bytes = Uint8Array.from(atob(png), (character) => character.charCodeAt(0));
  const image = await createImageBitmap(new Blob([bytes]));
  const context = new OffscreenCanvas(image.width, image.height).getContext("2d");
  context?.drawImage(image, 0, 0);
  const pixels = context?.getImageData(0, 0, image.width, image.height).data ?? [];
  let coloured = 0;
  for (let i = 0; i < pixels.length; i += 4) coloured += Number(pixels[i] - pixels[i + 2] > 60);
  return coloured / (pixels.length / 4);
}

/** @type {Record<string, (...parameters: any[]) => Promise<unknown>>} */
const actions = {
  async open(path, graph) {
    await page.goto(pathToFileURL(path).href);
    await page.locator(graph).waitFor();
    await paintedAt(page);
  },
  area: (selector) => page.locator(selector).evaluate((e) => e.getBoundingClientRect().toJSON()),
  /** Gives the tooltip's text, if one is shown. */
  async point(x, y) {
    await page.mouse.move(x, y, { steps: 2 });
    await paintedAt(page);
    return (await page.locator("#tooltip:visible").allTextContents()).join();
  },
  click: (x, y) => page.mouse.click(x, y).then(() => paintedAt(page)),
  clickOn: (selector) => page.locator(selector).first().click(),
  press: (key) => page.keyboard.press(key),
  async type(selector, text) {
    await page.locator(selector).click();
    await page.keyboard.type(text);
  },
  /** Turns the wheel, and waits until the element has come into the window. */
  async wheel(pixels, selector) {
    await page.mouse.wheel(0, pixels);
    await page.waitForFunction(
      (name) => Number(document.querySelector(name)?.getBoundingClientRect().bottom) < innerHeight,
      selector,
    );
  },
  /** Waits until the element shows the text. */
  see: (selector, text) => page.locator(selector, { hasText: text }).waitFor(),
  async coloured(clip) {
    const png = await page.screenshot({ clip });
    return page.evaluate(colouredShare, png.toString("base64"));
  },
  screenshot: (path) => page.screenshot({ path }).then(() => {}),
};

await serve(page, problems, actions, () => ({}));
