// Says what is under the pointer, or under the keyboard's cursor.

import { atLeast, boxMayBeMore, mayBeMore } from "./bounds.js";
import { byId, make } from "./dom.js";
import { formatAmount, formatChange, formatCount, formatGrowth, formatKind } from "./format.js";
import { formatPlace, formatShare, formatShortPlace, shorten } from "./format.js";
import { abbreviate } from "./names.js";
import { labelOf } from "./paint.js";
import { canBeJudged, judgePart, sidesOf, verdictWord } from "./verdicts.js";

/** @import { Box, BoxTree } from "./boxes.js" */
/** @import { Tile } from "./layout.js" */
/** @import { Selection } from "./selection.js" */

const POINTER_GAP = 14;
const WAKER_NOTE =
  "The thread that ended the wait, with its stack at that moment. The time is the wait's.";

/** @type {Record<string, string>} */
const KIND_NOTES = {
  pruned: "Frames that were left out to keep this file small. Their cost is all here.",
  truncated: "The outer callers of these stacks are unknown.",
};

/**
 * @param {string} name
 * @param {string} value
 */
export function figure(name, value, aside = "") {
  return make(
    "div",
    "figure",
    make("span", "", name),
    make("b", "", value),
    make("span", "", aside),
  );
}

/**
 * @param {Selection} selection
 * @param {string} name
 * @param {number} value
 * @param {boolean} isBound
 */
function shareFigure({ metric, total }, name, value, isBound) {
  return figure(name, atLeast(isBound, formatAmount(value, metric)), formatShare(value, total));
}

/**
 * @param {Selection} selection
 * @param {Box} box
 * @param {boolean} isBound
 */
function comparisonFigures(selection, box, isBound) {
  const { before, after } = sidesOf(selection, box.value, box.other);
  const { func } = selection.profile.sites[box.site];
  const { direction, isAlone } = judgePart(selection, func, { before, after });
  const doubt = isAlone ? "unlike the function in all" : "within noise";
  const remark = direction ? verdictWord(selection, func, direction) : doubt;
  return [
    figure("Before", atLeast(isBound, formatAmount(before, selection.metric))),
    figure("After", atLeast(isBound, formatAmount(after, selection.metric))),
    figure("Change", formatChange(after - before, selection.metric), formatGrowth(before, after)),
    ...(canBeJudged(selection, func) ? [figure("Verdict", remark)] : []),
  ];
}

/**
 * @param {BoxTree} tree
 * @param {Box} box
 */
function describeBox(tree, box) {
  const { selection } = tree;
  const { profile, isComparison } = selection;
  const { func, kind } = profile.sites[box.site];
  const code = profile.functions[func];
  const { self, hottest, hottestTotal } = tree.inspect(box);
  const origin = KIND_NOTES[kind] ?? [formatKind(kind), code.module].filter(Boolean).join(" · ");
  const parts = [make("div", "name", labelOf(profile, box, 600))];
  const isBound = boxMayBeMore(tree, box);
  const isSelfBound = isBound || mayBeMore(selection, func, "self");

  if (kind !== "group") parts.push(make("div", "place", origin));
  if (code.marksWaker) parts.push(make("div", "place", WAKER_NOTE));
  if (code.file) parts.push(make("div", "place", shorten(formatPlace(code), 300)));
  if (isComparison) parts.push(...comparisonFigures(selection, box, isBound));
  else parts.push(shareFigure(selection, "Total", box.value, isBound));
  if (!isComparison && !code.isGroup && (self || !tree.isInverted))
    parts.push(shareFigure(selection, "Self", self, isSelfBound));
  for (const [state, value] of tree.waitsOf(box))
    parts.push(shareFigure(selection, state === "waiting" ? "Waiting" : state, value, isBound));
  if (kind === "span" && box.value > self && !tree.isInverted)
    parts.push(make("div", "place", "Total counts parallel spans below it in full."));
  if (hottest.line)
    parts.push(
      figure("Top line", formatShortPlace(hottest), formatShare(hottestTotal, selection.total)),
    );
  return parts;
}

/**
 * @param {BoxTree} tree
 * @param {Tile} tile
 */
export function describeTile(tree, { box, run }) {
  if (!run) return describeBox(tree, box);
  const { functions, sites } = tree.selection.profile;
  const isBound =
    boxMayBeMore(tree, box) ||
    run.sites.some((site) => mayBeMore(tree.selection, sites[site].func, "calls"));
  const firstName = abbreviate(functions[sites[run.sites[0]].func].name, 600);
  return [
    make(
      "div",
      "name",
      run.sites.length > 1 ? `${formatCount(run.sites.length)} narrow frames` : firstName,
    ),
    make("div", "place", "Click to zoom in on the box above."),
    shareFigure(tree.selection, "Total", run.value, isBound),
  ];
}

/**
 * Shows the tooltip beside a point of the window.
 * @param {number} x
 * @param {number} y
 * @param {HTMLElement[]} [contents] if they have changed
 */
export function showTooltip(x, y, contents) {
  const tooltip = byId("tooltip");
  if (contents) tooltip.replaceChildren(...contents);
  tooltip.hidden = false;
  const { width, height } = tooltip.getBoundingClientRect();
  const left = Math.min(x + POINTER_GAP, document.documentElement.clientWidth - width - 8);
  const fitsBelow = y + POINTER_GAP + height < innerHeight;
  const top = fitsBelow ? y + POINTER_GAP : y - POINTER_GAP - height;
  tooltip.style.translate = `${Math.round(Math.max(left, 0))}px ${Math.round(Math.max(top, 0))}px`;
}

export function hideTooltip() {
  byId("tooltip").hidden = true;
}
