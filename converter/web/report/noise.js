// In a comparison, tells a change from noise.

import { isSame } from "./format.js";

/** @import { Noise } from "./data.js" */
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
 * The table's verdicts are of the whole profile. A part of it gets the plain test of one cost.
 * @param {Noise} noise
 * @param {{before: number, after: number}} sides
 */
function isWithinChance(noise, { before, after }) {
  const quantum = noise.beforeQuantum + noise.afterQuantum;
  const cost = Math.max(before, after);
  const deviation = Math.sqrt(cost * quantum + (noise.spread * cost) ** 2);
  return Math.abs(after - before) <= Math.max(noise.threshold * deviation, noise.least);
}

/**
 * Whether a change in some part of a function's cost is noise. That is known only for the metric
 * that `stacktap diff` compared.
 * @param {Selection} selection
 * @param {number} func
 * @param {{before: number, after: number}} sides
 * @param {"self" | "total"} [part] by default, the verdict on either
 */
export function isNoise({ profile, metric, isFiltered }, func, sides, part) {
  const { isGroup, verdicts } = profile.functions[func];
  if (!profile.noise || !metric.isDefault) return false;
  if (isFiltered || isGroup)
    return !profile.noise.changed.length || isWithinChance(profile.noise, sides);
  const verdict = (part ? verdicts?.[part] : verdicts?.self || verdicts?.total) ?? 0;
  return verdict * (sides.after - sides.before) <= 0;
}
