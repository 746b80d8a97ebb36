// Drives a flame graph as a user does. Reads one action a line, as JSON, and answers each with what
// the page then shows. Usage: node flame_graph.mjs CHROMIUM
import { createInterface } from "node:readline";
import { pathToFileURL } from "node:url";

import { chromium } from "playwright-core";

const browser = await chromium.launch({ executablePath: process.argv[2] });
const page = await browser.newPage({ offline: true, viewport: { width: 1248, height: 700 } });
page.setDefaultTimeout(20000);

/** @type {string[]} */
const problems = [];
page.on("pageerror", (error) => problems.push(`error: ${error.message}`));
page.on("console", (message) => problems.push(`console: ${message.text()}`));
page.on("dialog", (dialog) => {
  problems.push(`dialog: ${dialog.message()}`);
  return dialog.dismiss();
});
page.on("request", (request) => {
  if (!request.isNavigationRequest()) problems.push(`request: ${request.url()}`);
});

/**
 * @param {string} label
 * @param {number} index
 */
function box(label, index) {
  const escaped = label.replace(/["\\]/g, "\\$&");
  return page.locator(`#frames g[aria-label="${escaped}"]`).nth(index);
}

/** @type {Record<string, (...parameters: any[]) => Promise<unknown>>} */
const actions = {
  open: (path) => page.goto(pathToFileURL(path).href),
  click: (label, index = 0) => box(label, index).click(),
  hover: (label, index = 0) => box(label, index).hover(),
  reset: () => page.locator("#reset").click(),
  press: (key) => page.keyboard.press(key),
  type: (text) => page.keyboard.type(text),
  async search(text) {
    await page.locator("#search").click({ clickCount: 3 });
    await page.keyboard.insertText(text);
  },
  async resize(width, height) {
    await page.setViewportSize({ width, height });
    await page.evaluate(() => new Promise(requestAnimationFrame));
  },
  screenshot: (path) => page.screenshot({ path }),
};

/** Runs in the page. */
function describePage() {
  /** @param {string} id */
  const element = (id) => /** @type {HTMLElement} */ (document.getElementById(id));
  const tooltip = element("tooltip");
  const tip = tooltip.getBoundingClientRect();
  return {
    heading: element("heading").textContent,
    status: element("status").textContent,
    canReset: getComputedStyle(element("reset")).visibility === "visible",
    tooltip: tooltip.hidden ? null : [...tooltip.children].map((line) => line.textContent),
    tooltipFits:
      tip.left >= 0 && tip.top >= 0 && tip.right <= innerWidth && tip.bottom <= innerHeight,
    boxes: [...element("frames").children].map((group) => {
      const [rect, ...others] = /** @type {SVGGraphicsElement[]} */ ([...group.children]);
      const text = others.find((child) => child.tagName === "text");
      const { x, y, width } = rect.getBBox();
      return {
        label: group.getAttribute("aria-label"),
        marks: [...group.classList],
        colour: rect.classList[0],
        x,
        y,
        width,
        text: text?.textContent ?? "",
        textWidth: text?.getBBox().width ?? 0,
      };
    }),
  };
}

for await (const line of createInterface({ input: process.stdin })) {
  const [action, ...parameters] = JSON.parse(line);
  let shown = {};
  try {
    await actions[action](...parameters);
    shown = await page.evaluate(describePage);
  } catch (error) {
    problems.push(String(error));
  }
  console.log(JSON.stringify({ ...shown, problems: problems.splice(0) }));
}
await browser.close();
