// The selected function: its costs, callers, callees and hot lines.

import { mayBeMore } from "./bounds.js";
import { changeCell, costCell, functionLabel } from "./cells.js";
import { keysInUse, neighbourCosts } from "./costs.js";
import { byId, make, makeButton } from "./dom.js";
import { formatCount, formatKind, formatPlace, formatShortPlace } from "./format.js";
import { abbreviate } from "./names.js";
import { surveySource } from "./source.js";
import { judgeFunction, judgePart, sidesOf } from "./verdicts.js";

/** @import { Sides } from "./costs.js" */
/** @import { Selection } from "./selection.js" */
/** @import { Change } from "./view.js" */

const LISTED = 30;

/**
 * Gives a function that makes the cell for a key of `sides`. `func` is whose cost that is a part of.
 * @param {Selection} selection
 * @param {Sides} sides
 * @param {number} whole what a full bar stands for
 * @param {boolean} [isOfCalls] whether each is what a function costs under one caller
 * @returns {(part: "self" | "total", key: number, func: number) => HTMLElement}
 */
function cellMaker(selection, { main, other }, whole, isOfCalls = false) {
  return (part, key, func) => {
    const isBound = mayBeMore(selection, func, isOfCalls ? "calls" : part);
    if (!other) return costCell(selection, main[part][key], isBound, whole);
    const pair = sidesOf(selection, main[part][key], other[part][key]);
    const { direction } = judgePart(selection, func, pair);
    return changeCell(selection, { ...pair, direction, isPartial: isBound });
  };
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
  const [callerCell, calleeCell, lineCell] = [callers, callees, lines].map((sides) =>
    cellMaker(selection, sides, whole, sides !== lines),
  );
  /** @type {(key: number, cell: HTMLElement) => HTMLElement} */
  const neighbour = (key, cell) => {
    /** @param {MouseEvent} event */
    const choose = ({ detail }) => {
      if (detail > 1) return; // the first click of the two has put another row here
      change({ selected: String(key) });
      byId("details").focus({ preventScroll: true });
    };
    return makeButton("row", choose, cell, functionLabel(functions[key]));
  };
  const { readable, notes } = surveySource(selection, lines);
  /** @param {number} key */
  const showSource = (key) => change({ source: String(key) });
  /** @param {number} key */
  const line = (key) => {
    const label = make("span", "function", make("span", "own", formatShortPlace(sites[key])));
    label.title = formatPlace(sites[key]);
    const cells = [label, lineCell("total", key, func), lineCell("self", key, func)];
    return readable.includes(key)
      ? makeButton("row", () => showSource(key), ...cells)
      : make("div", "row", ...cells);
  };

  const place = code.line ? formatShortPlace(code) : code.file;
  /** @param {"self" | "total"} part */
  const ownCell = (part) =>
    selection.isComparison
      ? changeCell(selection, judgeFunction(selection, costs, func, part))
      : cellMaker(selection, costs, selection.total)(part, func, func);
  byId("function-name").textContent = abbreviate(code.distinct, 200);
  byId("function-name").title = abbreviate(code.distinct, 2000);
  byId("function-place").textContent = [formatKind(code.kind), code.module, place]
    .filter(Boolean)
    .join(" · ");
  byId("function-place").title = formatPlace(code);
  byId("function-total").replaceChildren(ownCell("total"));
  byId("function-self").replaceChildren(ownCell("self"));
  showList("callers", callers, (key) => neighbour(key, callerCell("total", key, func)), "None");
  showList("callees", callees, (key) => neighbour(key, calleeCell("total", key, key)), "None");
  showList("lines", lines, line, "No line is known.");
  byId("line-notes").replaceChildren(...notes.map((note) => make("p", "aside", note)));
  byId("open-source").hidden = !readable.length;
  byId("open-source").onclick = () => showSource(readable[0]);
  byId("hot-lines").hidden = code.kind === "span";
}
