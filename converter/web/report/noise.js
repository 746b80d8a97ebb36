// In a comparison, tells a change from noise, as profile/difference.c does.

import { isSame } from "./format.js";

/** @import { Selection } from "./selection.js" */

/**
 * The two sides, from what belongs to the selection's `main` and `other`.
 * @param {Selection} selection
 * @param {number} main
 * @param {number} other
 */
export function sidesOf({ showsBefore }, main, other) {
  if (isSame(main, other)) return { before: main, after: main };
  return showsBefore ? { before: main, after: other } : { before: other, after: main };
}

/**
 * Noise is known only for the metric that `stacktap diff` compared.
 * @param {Selection} selection
 * @param {number} main
 * @param {number} other
 */
export function isNoise(selection, main, other) {
  const { noise } = selection.profile;
  if (!noise || !selection.metric.isDefault) return false;
  if (!noise.changed.length) return true;
  const { before, after } = sidesOf(selection, main, other);
  const quantum = noise.beforeQuantum + noise.afterQuantum;
  const weighted = quantum && (before * noise.afterQuantum + after * noise.beforeQuantum) / quantum;
  const cost = Math.max((before + after) / 2, weighted);
  const deviation = Math.sqrt(cost * quantum + (noise.spread * cost) ** 2);
  return Math.abs(after - before) <= Math.max(noise.threshold * deviation, noise.least);
}

/**
 * Without filters, a function has the verdict that it has in the terminal's table.
 * @param {Selection} selection
 * @param {import("./costs.js").Sides} costs
 * @param {"self" | "total"} part
 * @param {number} func
 */
export function isFunctionNoise(selection, { main, other }, part, func) {
  const { profile, metric, isFiltered } = selection;
  if (metric.isDefault && !isFiltered) return !profile.functions[func].verdicts?.[part];
  return isNoise(selection, main[part][func], other?.[part][func] ?? 0);
}
