// Replaces the SVG's picture by one that fills the window, zooms and can be searched.
// It is embedded in a CDATA section. Names from the profile are only ever set as text.

import { NARROW_SITE, childrenToDraw, fillOf, readBoxes, sum } from "./svg/boxes.js";
import { fitLabel } from "./svg/labels.js";
import { formatAmount, formatGrowth, formatShare } from "./svg/numbers.js";
import { HTML, SVG, append, buildPage, byId } from "./svg/page.js";
import { findSites, markMatches } from "./svg/search.js";

/** @import { Box, Change, Data } from "./svg/boxes.js" */

const MIN_BOX_WIDTH = 0.5;
const MIN_COLUMNS = 3;
const TOOLTIP_WIDTH = 560; // as in flame_graph.css
const HINT = "Click a frame to zoom, Esc to reset";
const BAD_PATTERN = "Not a regular expression, nor part of a name";

class FlameGraph {
  /** @param {Data} data */
  constructor(data) {
    this.data = data;
    this.boxes = readBoxes(data);
    this.root = this.boxes[0];
    this.zoomed = this.root;
    this.searching = false;
    /** @type {WeakMap<Element, Box>} */
    this.drawn = new WeakMap();

    buildPage();
    this.listen();
    this.search("");
  }

  listen() {
    const frames = byId("frames");
    const input = /** @type {HTMLInputElement} */ (byId("search"));
    const hideTooltip = () => (byId("tooltip").hidden = true);
    frames.addEventListener("click", (event) => {
      // By the second click of a double click, another frame may be under the pointer.
      if (event.detail < 2) this.zoom(this.boxAt(event) ?? this.zoomed);
    });
    frames.addEventListener("mousemove", (event) => this.showTooltip(event));
    frames.addEventListener("mouseleave", hideTooltip);
    byId("page").addEventListener("wheel", hideTooltip, { passive: true });
    byId("reset").addEventListener("click", () => this.zoom(this.root));
    input.addEventListener("input", () => this.search(input.value));
    window.addEventListener("resize", () => this.draw());
    window.addEventListener("keydown", (event) => {
      const isFind = event.key === "f" && (event.ctrlKey || event.metaKey);
      if (isFind || (event.key === "/" && event.target !== input)) {
        event.preventDefault();
        input.focus();
        input.select();
      } else if (event.key === "Escape") {
        input.value = "";
        this.search("");
        if (this.zoomed !== this.root) this.zoom(this.root);
      }
    });
  }

  /** @param {Event} event */
  boxAt(event) {
    const group = /** @type {Element} */ (event.target).closest("g");
    return group ? this.drawn.get(group) : undefined;
  }

  /** @param {Box} box */
  zoom(box) {
    this.zoomed = box;
    if (box === this.root) byId("page").scrollTop = 0;
    this.draw();
  }

  /** @param {string} text */
  search(text) {
    const sites = text ? findSites(this.data.sites, text) : null;
    const isPartial = markMatches(this.boxes, sites ?? new Set());
    this.searching = sites !== null;
    byId("search").setAttribute("aria-invalid", String(text !== "" && !sites));
    byId("status").classList.toggle("result", text !== "");
    byId("status").textContent = sites ? this.describeMatch(isPartial) : text ? BAD_PATTERN : HINT;
    this.draw();
  }

  /** @param {boolean} isPartial */
  describeMatch(isPartial) {
    const { matched, total } = this.root;
    const amount = this.root.change ? "" : ` (${this.formatValue(matched)})`;
    const figures = formatShare(matched, total) + amount;
    if (!isPartial) return `Matched ${figures}`;
    return `Matched at least ${figures}; what was pruned is not searched`;
  }

  /** @param {number} value */
  formatValue(value) {
    return formatAmount(value, this.data.unit);
  }

  draw() {
    const { margin, row } = this.data.layout;
    const page = byId("page");
    const graph = byId("graph");
    const frames = byId("frames");
    frames.replaceChildren();
    byId("tooltip").hidden = true;
    byId("reset").toggleAttribute("disabled", this.zoomed === this.root);

    const width = Math.max(page.clientWidth - 2 * margin, 1);
    const scale = width / this.zoomed.total;
    const callers = [];
    for (let box = this.zoomed.parent; box; box = box.parent) callers.push(box);
    callers.reverse().forEach((box, depth) => {
      this.drawBox(frames, box, margin, depth, width).classList.add("caller");
    });

    let rows = 0;
    const pending = [{ box: this.zoomed, x: margin, depth: callers.length }];
    for (const { box, x, depth } of pending) {
      this.drawBox(frames, box, x, depth, box === this.zoomed ? width : box.total * scale);
      rows = depth + 1;
      if (box.site === NARROW_SITE && box !== this.zoomed) continue;
      let childX = x;
      for (const child of childrenToDraw(box, MIN_BOX_WIDTH / scale)) {
        pending.push({ box: child, x: childX, depth: depth + 1 });
        childX += child.total * scale;
      }
    }
    // A page that got shorter would scroll, and take the clicked frame from under the pointer.
    const { top } = graph.getBoundingClientRect();
    const needed = rows * row + margin;
    const height = Math.max(needed, page.scrollTop ? page.clientHeight - top : 0);
    graph.setAttribute("height", String(height));
    // On screen the style sheet overrides this. It is for print, and for an embedding page.
    document.documentElement.setAttribute("height", String(top + page.scrollTop + needed));
  }

  /**
   * @param {Element} frames
   * @param {Box} box
   * @param {number} x
   * @param {number} depth
   * @param {number} fullWidth
   */
  drawBox(frames, box, x, depth, fullWidth) {
    const { row, inset, baseline, waitBar, column } = this.data.layout;
    const [label, , shade] = box.site;
    const y = depth * row;
    const width = fullWidth - Math.min(1, fullWidth / 4);
    const fill = fillOf(box);
    const isDark = this.data.states.indexOf(fill) > 0 && !box.change?.[2];
    const group = append(frames, SVG, "g", { "aria-label": label });

    const colour = box.change?.[2] || `${fill} s${isDark ? 0 : shade}`;
    append(group, SVG, "rect", { class: colour, x, y, width, height: row - 1, rx: 2 });
    const bar = { x, y: y + row - 1 - waitBar, width: 0, height: waitBar };
    for (const [state, value] of box.waits) {
      if (state === fill && value === box.total) continue;
      bar.x += bar.width;
      bar.width = (width * value) / box.total;
      append(group, SVG, "rect", { class: state === "waiting" ? "wait-bar" : state, ...bar });
    }
    const columns = Math.floor((fullWidth - 2 * inset) / column);
    const place = { x: x + inset, y: y + baseline, ...(isDark && { class: "on-state" }) };
    if (columns >= MIN_COLUMNS) append(group, SVG, "text", place, fitLabel(label, columns));
    if (this.searching) {
      const holdsMatch = box.site === NARROW_SITE && box.matched > 0;
      group.classList.add(box.isMatch ? "match" : holdsMatch ? "holds-match" : "miss");
    }
    this.drawn.set(group, box);
    return group;
  }

  /**
   * @param {HTMLElement} tooltip
   * @param {Box} box
   */
  fillTooltip(tooltip, box) {
    const [label, kind, , module, place] = box.site;
    const isCode = kind !== "group" && kind !== "pruned";
    const facts = [isCode && kind.replace("jit", "JIT"), module, place].filter(Boolean);
    /** @type {(name: string, value: number) => void} */
    const addFigure = (name, value) => {
      const line = append(tooltip, HTML, "div", { class: "figure" });
      append(line, HTML, "span", {}, name);
      line.append(` ${this.formatValue(value)}, ${formatShare(value, this.root.total)}`);
    };

    tooltip.replaceChildren();
    // The name gets about half of a small window, so that the figures stay in it.
    const { column, row } = this.data.layout;
    const room = (Math.min(window.innerWidth, TOOLTIP_WIDTH) * window.innerHeight) / 2;
    const fitted = fitLabel(label, Math.ceil(room / column / row));
    append(tooltip, HTML, "div", { class: "name" }, fitted);
    if (facts.length) append(tooltip, HTML, "div", { class: "place" }, facts.join(" · "));
    if (this.root.change) return box.change && this.addChange(tooltip, box.change);
    addFigure("Total", box.total);
    if (isCode && !this.data.inverted) addFigure("Self", box.total - sum(box.children, "total"));
    for (const [state, value] of box.waits)
      addFigure(state === "waiting" ? "Waiting" : state, value);
  }

  /**
   * @param {HTMLElement} tooltip
   * @param {Change} change
   */
  addChange(tooltip, [before, after, , remark]) {
    const growth = formatGrowth(before, after);
    for (const [name, text] of [
      ["Before", this.formatValue(before)],
      ["After", this.formatValue(after)],
      ["Change", remark ? `${growth}, ${remark}` : growth],
    ]) {
      const line = append(tooltip, HTML, "div", { class: "figure" });
      append(line, HTML, "span", {}, name);
      line.append(` ${text}`);
    }
  }

  /** @param {MouseEvent} event */
  showTooltip(event) {
    const box = this.boxAt(event);
    const tooltip = byId("tooltip");
    tooltip.hidden = !box;
    if (!box) return;
    this.fillTooltip(tooltip, box);

    const { width, height } = tooltip.getBoundingClientRect();
    const below = event.clientY + 18;
    const x = Math.min(event.clientX + 12, byId("page").clientWidth - width - 4);
    const y = below + height <= window.innerHeight ? below : event.clientY - height - 10;
    tooltip.style.left = `${Math.max(x, 0)}px`;
    tooltip.style.top = `${Math.max(y, 0)}px`;
  }
}

new FlameGraph(JSON.parse(byId("data").textContent ?? ""));
