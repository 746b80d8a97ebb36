// Drives a report as a user does. Reads one action a line, as JSON, and answers each with what the
// page then shows. Usage: node report.mjs CHROMIUM
import { pathToFileURL } from "node:url";

import { paintedAt, serve, startPage } from "./driver.mjs";

const ROW_HEIGHT = 18;
const { page, problems } = await startPage({ width: 1280, height: 800 });

/**
 * A point of a canvas, in the window.
 * @param {string} id
 * @param {number} share of its width
 * @param {number} y
 * @returns {Promise<[number, number]>}
 */
async function pointOf(id, share, y) {
  const {
    x,
    y: top,
    width,
  } = await page.evaluate(
    (name) => document.getElementById(name)?.getBoundingClientRect().toJSON(),
    id,
  );
  return [x + share * width, top + y];
}

/** @type {(row: number, share: number) => Promise<[number, number]>} */
const inGraph = (row, share) => pointOf("flames", share, (row + 0.5) * ROW_HEIGHT);
const loaded = () => page.locator("#report:visible, #loading.error").waitFor();

/**
 * Runs in the page. Moves a pointer along each row, and lists what the tooltip says of each box.
 * @param {number} rowHeight
 */
function sweepGraph(rowHeight) {
  const canvas = /** @type {HTMLElement} */ (document.getElementById("flames"));
  const tooltip = /** @type {HTMLElement} */ (document.getElementById("tooltip"));
  const { x, y, width, height } = canvas.getBoundingClientRect();
  /** @type {[string, string, number][][]} each box's name, total and width in percent */
  const rows = [];
  for (let clientY = y + rowHeight / 2; clientY < y + height; clientY += rowHeight) {
    /** @type {[string, string, number][]} */
    const row = [];
    let last = null;
    for (let percent = 0.5; percent < 100; percent++) {
      const clientX = x + (percent * width) / 100;
      canvas.dispatchEvent(new PointerEvent("pointermove", { clientX, clientY }));
      const name = tooltip.firstElementChild;
      if (tooltip.hidden || !name) continue;
      if (name !== last)
        row.push([name.textContent, tooltip.querySelector("b")?.textContent ?? "", 0]);
      row[row.length - 1][2]++;
      last = name;
    }
    if (!row.length) break;
    rows.push(row);
  }
  canvas.dispatchEvent(new PointerEvent("pointerleave"));
  return rows;
}

/**
 * Runs in the page. The names of the theme's colours that a pixel has, however strongly.
 * @param {[string, number, number]} place a canvas, a share of its width, and y
 */
function namePixel([id, share, y]) {
  const canvas = /** @type {HTMLCanvasElement} */ (document.getElementById(id));
  const copy = new OffscreenCanvas(1, 1).getContext("2d");
  copy?.drawImage(canvas, -Math.floor(share * canvas.width), -y);
  const pixel = copy?.getImageData(0, 0, 1, 1).data ?? [];
  const probe = /** @type {HTMLElement} */ (document.getElementById("probe"));
  const names = "group native inlined kernel jit interpreted waiting wait-bar truncated pruned";
  const ofTime = "runnable throttled io lock sleep heat-high less";
  return `${names} match narrow slower faster bad ${ofTime}`.split(" ").filter((name) => {
    probe.style.color = `var(--${name})`;
    const parts = getComputedStyle(probe).color.match(/\d+/g) ?? [];
    return pixel[3] && parts.every((part, i) => Math.abs(Number(part) - pixel[i]) < 4);
  });
}

/**
 * Runs in the page. Has a canvas drawn again, and gives the texts that it draws.
 * @param {boolean} ofAxis
 */
function listLabels(ofAxis) {
  const { prototype } = CanvasRenderingContext2D;
  const { fillText } = prototype;
  /** @type {string[]} */
  const labels = [];
  prototype.fillText = function (text, ...place) {
    if (ofAxis === (this.canvas.id === "timeline")) labels.push(text);
    fillText.call(this, text, ...place);
  };
  if (ofAxis) document.getElementById("theme")?.click();
  else document.getElementById("graph")?.dispatchEvent(new Event("scroll"));
  prototype.fillText = fillText;
  return labels;
}

/**
 * Runs in the page.
 * @param {Element[]} elements
 */
function readInSight(elements) {
  return elements
    .filter((one) => {
      const { left, right, top, bottom } = one.getBoundingClientRect();
      const ends = [left + 1, right - 1].map((x) =>
        document.elementFromPoint(x, (top + bottom) / 2),
      );
      return ends.every((end) => one.contains(end)) && one.scrollWidth <= one.clientWidth;
    })
    .map((one) => one.textContent);
}

/** Runs in the page. The milliseconds from the next click until its result is painted. */
function timeNextClick() {
  const measured = new Promise((done) => {
    /** @param {Event} event */
    const wait = ({ timeStamp }) =>
      requestAnimationFrame(() => setTimeout(() => done(performance.now() - timeStamp)));
    addEventListener("click", wait, { once: true, capture: true });
  });
  return { measured };
}

/**
 * The milliseconds that `work` reports, and those of CPU that the page's thread used for it.
 * @param {() => Promise<unknown>} work
 */
async function withCpuTime(work) {
  const session = await page.context().newCDPSession(page);
  const threadTime = async () => {
    const { metrics } = await session.send("Performance.getMetrics");
    return 1000 * (metrics.find(({ name }) => name === "ThreadTime")?.value ?? NaN);
  };
  await session.send("Performance.enable");
  const before = await threadTime();
  const times = { wall: await work(), cpu: (await threadTime()) - before };
  await session.detach();
  return times;
}

/** @type {Record<string, (...parameters: any[]) => Promise<unknown>>} */
const actions = {
  async open(path, fragment = "") {
    await page.goto("about:blank");
    await page.mouse.move(0, 0);
    await page.goto(pathToFileURL(path).href + fragment);
    await loaded();
    await paintedAt(page);
  },
  async back() {
    await page.goBack();
  },
  async forward() {
    await page.goForward();
  },
  doubleClick: (selector) => page.locator(selector).first().dblclick(),
  doubleZoom: async (row, share) => page.mouse.dblclick(...(await inGraph(row, share))),
  scroll: (selector, top) => page.locator(selector).evaluate((one, y) => one.scrollTo(0, y), top),
  labels: () => page.evaluate(listLabels, false),
  /** It changes the theme. */
  axis: () => page.evaluate(listLabels, true),
  /** The texts of the elements that are neither scrolled away nor cut short. */
  inSight: (selector) => page.locator(selector).evaluateAll(readInSight),
  rightEdges: (selector) =>
    page
      .locator(selector)
      .evaluateAll((list) => list.map((one) => one.getBoundingClientRect().right)),
  click: (selector) => page.locator(selector).first().click(),
  fill: (selector, text) => page.locator(selector).fill(text),
  choose: (selector, index) => page.locator(selector).selectOption({ index }),
  async press(...keys) {
    for (const key of keys) await page.keyboard.press(key);
  },
  type: (text) => page.keyboard.type(text),
  hover: async (row, share) => page.mouse.move(...(await inGraph(row, share))),
  zoom: async (row, share) => page.mouse.click(...(await inGraph(row, share))),
  async timeZoom(row, share) {
    const point = await inGraph(row, share);
    await page.mouse.move(...point);
    const timer = await page.evaluateHandle(timeNextClick);
    return withCpuTime(async () => {
      await page.mouse.click(...point);
      return timer.evaluate(({ measured }) => measured);
    });
  },
  timeReload: () =>
    withCpuTime(async () => {
      await page.reload();
      await loaded();
      return paintedAt(page);
    }),
  /** Leaves the button down, until `release`. */
  async drag(from, to) {
    await page.mouse.move(...(await pointOf("timeline", from, 20)));
    await page.mouse.down();
    await page.mouse.move(...(await pointOf("timeline", to, 20)));
  },
  /** Points are a share of the width, and y. One of them makes a click. */
  async dragInHeatMap(from, to = from) {
    await page.mouse.move(...(await pointOf("heat-map", from[0], from[1])));
    await page.mouse.down();
    await page.mouse.move(...(await pointOf("heat-map", to[0], to[1])));
    await page.mouse.up();
  },
  async dragDivider(pixels) {
    const [x, y] = await pointOf("divider", 0.5, 5);
    await page.mouse.move(x, y);
    await page.mouse.down();
    await page.mouse.move(x, y + pixels);
    await page.mouse.up();
  },
  release: () => page.mouse.up(),
  async scrollToEnd() {
    await page.locator("#graph").evaluate((graph) => {
      for (let top = -1; top !== graph.scrollTop; graph.dispatchEvent(new Event("scroll"))) {
        top = graph.scrollTop;
        graph.scrollTop = graph.scrollHeight;
      }
    });
    return page.locator("#graph").evaluate((graph) => graph.scrollHeight);
  },
  boxes: () => page.evaluate(sweepGraph, ROW_HEIGHT),
  colours: (id, points) =>
    Promise.all(
      points.map((/** @type {[number, number]} */ point) =>
        page.evaluate(namePixel, /** @type {[string, number, number]} */ ([id, ...point])),
      ),
    ),
  async resize(width, height) {
    await page.setViewportSize({ width, height });
    await paintedAt(page);
  },
  async scheme(colorScheme) {
    await page.emulateMedia({ colorScheme });
    await paintedAt(page); // the page hears of it in this frame, and draws in the next
    await paintedAt(page);
  },
  /** Has the page load a data URL, which needs no network, and gives the rule that barred it. */
  async tryFetch() {
    const rule = await page.evaluate(
      () =>
        new Promise((done) => {
          addEventListener("securitypolicyviolation", (event) => done(event.effectiveDirective));
          fetch("data:,").then(() => done("none"), String);
        }),
    );
    await paintedAt(page);
    problems.splice(
      0,
      Infinity,
      ...problems.filter((text) => !text.includes("Content Security Policy")),
    );
    return rule;
  },
  async screenshot(path, fullPage = false) {
    await page.screenshot({ path, fullPage, caret: "initial" });
  },
};

/** Runs in the page. Only what a reader can see counts. */
function describePage() {
  /** @param {string} selector */
  const all = (selector) =>
    [...document.querySelectorAll(selector)].filter((one) => one.checkVisibility());
  /** @param {Node} node */
  const isShown = (node) =>
    node instanceof HTMLOptionElement || (node instanceof Element && node.checkVisibility());
  /** @type {(node: Node) => string[]} */
  const pieces = (node) => {
    if (node instanceof Text) return [node.data];
    if (!isShown(node)) return [];
    const parts = [...node.childNodes].flatMap(pieces);
    return node instanceof Element && node.matches(".function") ? [parts.join("")] : parts;
  };
  /** @param {string} selector */
  const rows = (selector) => all(selector).map((one) => pieces(one).filter((text) => text.trim()));
  /** @param {string} selector */
  const texts = (selector) => all(selector).map((one) => one.textContent);
  const ids = `loading title summary rule filters verdict total matched range empty-cause reset-zoom
    more earlier above table-heading heat-caption time-note clock stall-count label-note
    holds-source open-source source-path source-doubts source-note line-notes`;
  const fields = /** @type {HTMLInputElement[]} */ (all("input"));
  const tip = all("#tooltip")[0]?.getBoundingClientRect();

  return {
    ...Object.fromEntries(ids.split(/\s+/).map((id) => [id, texts(`#${id}`)[0] ?? null])),
    fragment: location.hash,
    focused: document.activeElement?.id,
    ground: getComputedStyle(document.documentElement).backgroundColor,
    fits:
      document.documentElement.scrollWidth <= innerWidth &&
      !(tip && (tip.right > innerWidth || tip.bottom > innerHeight)),
    graphHeight: all("#graph")[0]?.clientHeight,
    hasTimeline: all("#timeline").length > 0,
    pressed: texts("[aria-pressed=true]"),
    switches: Object.fromEntries(all("[role=switch]").map((s) => [s.id, s.ariaChecked === "true"])),
    stalls: rows("button.stall"),
    currentStall: texts("button.stall[aria-current=true] > :first-child"),
    metrics: texts("#metric button"),
    threads: all("#thread").flatMap(pieces),
    groups: all("#group").flatMap(pieces),
    picks: texts("#picks span"),
    labelKeys: texts("#label-keys button"),
    labelValues: rows("#label-values > *"),
    checked: texts("#label-values [aria-checked=true] .function"),
    fields: Object.fromEntries(fields.map(({ id, value }) => [id, value])),
    invalid: all("[aria-invalid=true]").map(({ id }) => id),
    notices: texts("#notices p"),
    legend: texts("#legend li"),
    tooltip: rows("#tooltip > *").map((row) => row.join(" ")),
    sorted: all("[aria-sort]").map(
      (cell) => `${cell.textContent} ${cell.getAttribute("aria-sort")}`,
    ),
    table: rows("#functions tr"),
    current: texts("#functions [aria-current] .function"),
    selected: rows("#function-name, #function-place, #details .costs").map((row) => row.join(" ")),
    callers: rows("#callers > *"),
    callees: rows("#callees > *"),
    lines: rows("#lines > *"),
    source: all("#source-lines > *").map((row) =>
      [...row.children].map((cell) => (cell.firstElementChild ?? cell).textContent),
    ),
    dialog: rows("dialog h2, dialog dl > div, dialog li").map((row) => row.join(" ")),
  };
}

await serve(page, problems, actions, describePage);
