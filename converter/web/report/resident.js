// The line of resident memory over the timeline. export/html/resident.c writes its data.

import { formatBytes } from "./format.js";

/** @import { Profile, Sizes } from "./data.js" */
/** @import { Times } from "./slices.js" */

/**
 * Those of the chosen process, or of the chosen thread's.
 * @param {Profile} profile
 * @param {string} choice of threads
 */
export function residentOf({ resident, threads }, choice) {
  const key = /^t\d+$/.test(choice) ? threads[Number(choice.slice(1))]?.processKey : choice;
  return resident.find(({ processKey }) => processKey === key) ?? null;
}

/**
 * The stretches within the times in which the size is known.
 * @param {Sizes} resident
 * @param {Times} times
 */
function residentSteps({ times, sizes }, [from, to]) {
  return sizes
    .map((size, i) => ({
      size,
      from: Math.max(times[i], from),
      to: Math.min(times[i + 1] ?? Infinity, to),
    }))
    .filter((step) => step.size && step.from <= step.to);
}

/**
 * "12.0 MiB", or the least and the most of that time. "" if it is not known.
 * @param {Sizes | null} resident
 * @param {Times} times
 */
export function describeResident(resident, times) {
  const sizes = resident ? residentSteps(resident, times).map(({ size }) => size) : [];
  if (!sizes.length) return "";
  const [least, most] = [Math.min(...sizes), Math.max(...sizes)].map(formatBytes);
  return least === most ? most : `${least} to ${most}`;
}

/**
 * Its foot is at 0 bytes, so that a small change looks small.
 * @param {CanvasRenderingContext2D} context
 * @param {Sizes} resident
 * @param {Times} shown
 * @param {{placeOf: (time: number) => number, top: number, bottom: number}} frame
 */
export function traceResident(context, resident, shown, { placeOf, top, bottom }) {
  const steps = residentSteps(resident, shown);
  const scale = (bottom - top) / Math.max(...steps.map(({ size }) => size));
  context.beginPath();
  steps.forEach(({ size, from, to }, i) => {
    const y = Math.round(bottom - size * scale);
    if (steps[i - 1]?.to === from) context.lineTo(placeOf(from), y);
    else context.moveTo(placeOf(from), y);
    context.lineTo(placeOf(to), y);
  });
}
