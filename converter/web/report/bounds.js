// Which figures of a pruned report may be too low. None is ever too high: a view has only the
// stacks that are known to pass its filters.

import { lineageOf } from "./boxes.js";
import { exactPattern } from "./patterns.js";

/** @import { Box, BoxTree } from "./boxes.js" */
/** @import { Profile } from "./data.js" */
/** @import { Pattern } from "./patterns.js" */
/** @import { Selection } from "./selection.js" */

/** Where pruned stacks have a function. export/html/parts.h has the same bits. */
const INSIDE_PRUNED = 1;
const BELOW_PRUNED = 2;

/**
 * Whether a [pruned] frame may stand for a function that matches.
 * @param {Profile} profile
 * @param {Pattern} pattern
 */
export function mayMatchPruned({ functions, lacksNames }, { matches, source }) {
  if (!matches) return false;
  const matched = functions.filter((_, func) => matches[func]);
  if (matched.some(({ pruning }) => pruning & INSIDE_PRUNED)) return true;
  if (!lacksNames) return false;
  // What picks only whole names from this file cannot match one that it lacks.
  const picks = new Set(matched.map(({ distinct }) => exactPattern(distinct)));
  return source.split(/(?<=\$)\|(?=\^)/).some((pick) => !picks.has(pick));
}

/**
 * @param {Selection} selection
 * @param {number} func
 * @param {"self" | "total" | "calls"} figure the last is what it costs under certain callers
 */
export function mayBeMore(selection, func, figure) {
  const { profile, doubtfulTotal, prunedTotal, prunedSelf, patterns } = selection;
  const { pruning } = profile.functions[func];
  if (doubtfulTotal || !prunedTotal) return doubtfulTotal > 0;
  if (figure === "calls") return (pruning & (INSIDE_PRUNED | BELOW_PRUNED)) !== 0;
  if (figure === "total") return (pruning & INSIDE_PRUNED) !== 0;
  return prunedSelf > 0 && Boolean(pruning & INSIDE_PRUNED || patterns.hide.matches);
}

/**
 * @param {BoxTree} tree
 * @param {Box} box
 */
export function boxMayBeMore({ selection, isInverted }, box) {
  const { sites, functions } = selection.profile;
  if (!isInverted) return mayBeMore(selection, sites[box.site].func, "calls");
  const [leaf = 0, ...callers] = lineageOf(box)
    .map(({ site }) => sites[site].func)
    .filter((func) => !functions[func].isGroup);
  if (!leaf) return selection.doubtfulTotal > 0;
  return (
    mayBeMore(selection, leaf, "self") ||
    (callers.length > 0 && [leaf, ...callers].some((func) => mayBeMore(selection, func, "calls")))
  );
}

/**
 * @param {boolean} isBound
 * @param {string} figure
 */
export function atLeast(isBound, figure) {
  return isBound ? `≥ ${figure}` : figure;
}
