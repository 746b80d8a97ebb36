// Drives a flame graph as a user does. Reads one action a line, as JSON, and answers each with what
// the page then shows. Usage: node flame_graph.mjs CHROMIUM
import { pathToFileURL } from "node:url";

import { paintedAt, serve, startPage } from "./driver.mjs";

const { page, problems } = await startPage({ width: 1248, height: 700 });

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
  /** Gives the milliseconds until it is painted. */
  async open(path) {
    await page.goto(pathToFileURL(path).href);
    return paintedAt(page);
  },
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
  async screenshot(path) {
    await page.screenshot({ path });
  },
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

await serve(page, problems, actions, describePage);
