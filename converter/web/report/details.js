// The selected function: its costs, callers, callees and hot lines.

import { keysInUse, neighbourCosts } from "./costs.js";
import { byId, make, makeButton } from "./dom.js";
import { formatCount, formatKind, formatPlace, formatShortPlace, shorten } from "./format.js";
import { isFunctionNoise } from "./noise.js";
import { changeCell, costCell, functionLabel } from "./table.js";

/** @import { Sides } from "./costs.js" */
/** @import { Selection } from "./selection.js" */
/** @import { Change } from "./view.js" */

const LISTED = 30;

/**
 * @param {Selection} selection
 * @param {Sides} sides
 * @param {"self" | "total"} part
 * @param {number} key
 * @param {number} whole what a full bar stands for
 */
function sidesCell(selection, { main, other }, part, key, whole) {
  if (other) return changeCell(selection, main[part][key], other[part][key]);
  return costCell(selection, main[part][key], whole);
}

/**
 * @param {string} id
 * @param {Sides} sides
 * @param {(key: number) => HTMLElement} makeRow
 * @param {string} whenEmpty
 */
function showList(id, sides, makeRow, whenEmpty) {
  const { main, other } = sides;
  /** @param {number} key */
  const size = (key) => Math.abs(main.total[key] - (other?.total[key] ?? 0));
  const keys = keysInUse(sides).sort((a, b) => size(b) - size(a));
  const rows = keys.slice(0, LISTED).map(makeRow);
  if (keys.length > LISTED)
    rows.push(make("p", "aside", `and ${formatCount(keys.length - LISTED)} more`));
  byId(id).replaceChildren(...(rows.length ? rows : [make("p", "aside", whenEmpty)]));
}

/**
 * @param {Selection} selection
 * @param {Sides} costs of all functions
 * @param {number} func 0 for none
 * @param {Change} change
 */
export function showDetails(selection, costs, func, change) {
  const { functions, sites } = selection.profile;
  byId("no-details").hidden = func !== 0;
  byId("details").hidden = func === 0;
  if (!func) return;

  const code = functions[func];
  const whole = costs.main.total[func];
  const { callers, callees, lines } = neighbourCosts(selection, func);
  /** @param {Sides} sides */
  const neighbour = (sides) => (/** @type {number} */ key) => {
    const choose = () => {
      change({ selected: String(key) });
      byId("details").focus({ preventScroll: true });
    };
    return makeButton(
      "row",
      choose,
      sidesCell(selection, sides, "total", key, whole),
      functionLabel(functions[key]),
    );
  };
  /** @param {number} key */
  const line = (key) => {
    const label = make("span", "function", formatShortPlace(sites[key]));
    const self = sidesCell(selection, lines, "self", key, whole);
    label.title = formatPlace(sites[key]);
    return make("div", "row", sidesCell(selection, lines, "total", key, whole), label, self);
  };

  const place = code.line ? formatShortPlace(code) : code.file;
  byId("function-name").textContent = shorten(code.distinct, 2000);
  byId("function-place").textContent = [formatKind(code.kind), code.module, place]
    .filter(Boolean)
    .join(" · ");
  byId("function-place").title = formatPlace(code);
  for (const part of /** @type {const} */ (["total", "self"])) {
    const value = costs.main[part][func];
    const cell = costs.other
      ? changeCell(
          selection,
          value,
          costs.other[part][func],
          isFunctionNoise(selection, costs, part, func),
        )
      : costCell(selection, value);
    byId(`function-${part}`).replaceChildren(cell);
  }
  showList("callers", callers, neighbour(callers), "None");
  showList("callees", callees, neighbour(callees), "None");
  showList("lines", lines, line, "No line is known.");
}
