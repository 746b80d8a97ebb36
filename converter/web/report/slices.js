// The slices of time. Even ones cover all of it, and close-ups cover stalls and spikes a second
// time. A range is the index of its first edge and of its last. export/html/slices.c makes them.

/** @import { Profile } from "./data.js" */

/**
 * @typedef {[number, number]} Range
 * @typedef {[number, number]} Times in seconds from the start
 * @typedef {{step: number, between: (from: number, to: number) => number}} Series a value over time
 */

/**
 * The least range within `bounds` that has the times, as far as it reaches.
 * @param {Float64Array} edges
 * @param {Range} bounds
 * @param {Times} times
 * @returns {Range}
 */
function enclose(edges, [first, last], [from, to]) {
  const slack = (to - from) / 1e6;
  /** @param {number} time */
  const sliceAt = (time) => {
    let [low, high] = [first, last - 1];
    while (low < high) {
      const middle = (low + high) >> 1;
      if (edges[middle + 1] <= time) low = middle + 1;
      else high = middle;
    }
    return low;
  };
  return [sliceAt(from + slack), sliceAt(to - slack) + 1];
}

/**
 * @param {Profile} profile
 * @param {Times} times
 */
export function evenRange({ edges, slices }, times) {
  return enclose(edges, [0, slices], times);
}

/**
 * The range that comes closest to the times. Coarse slices are a last resort.
 * @param {Profile} profile
 * @param {Times} times
 * @param {boolean} mayCut whether half of them in a close-up will do
 */
export function rangeAround(profile, [from, to], mayCut = profile.isCoarse) {
  const { edges, closeUps } = profile;
  const needed = (to - from) * (mayCut ? 0.5 : 0.999999);
  const closeUp = closeUps.find(
    ([first, last]) => Math.min(edges[last], to) - Math.max(edges[first], from) > needed,
  );
  return enclose(edges, closeUp ?? [0, profile.slices], [from, to]);
}

/**
 * @param {Profile} profile
 * @param {Range} range
 * @returns {Times}
 */
export function timesOf({ edges }, [first, last]) {
  return [edges[first], edges[last]];
}

/**
 * By row: the part of its value that lies in the range.
 * @param {Profile} profile
 * @param {Float64Array} values by row
 * @param {Range | null} range
 */
export function valuesIn({ rows, edges, slices }, values, range) {
  const [first, last] = range ?? [-1, slices];
  const { count, slice, more } = rows;
  const parts = new Float64Array(count);
  for (let row = 0; row < count; row++) {
    const from = slice[row] - 1;
    const to = slice[row] + more[row];
    if (to <= first || from >= last) continue;
    parts[row] = values[row];
    if (from >= first && to <= last) continue;
    const rate = values[row] / (edges[to] - edges[from]);
    if (to > last) parts[row] = Math.round(rate * (edges[last] - edges[from]));
    if (from < first) parts[row] -= Math.round(rate * (edges[first] - edges[from]));
  }
  return parts;
}

/**
 * @param {Float64Array} values one for each step of time. They become running sums
 * @param {number} step
 * @param {(time: number) => number} place how many of the steps are before that time
 * @returns {Series}
 */
function makeSeries(values, step, place) {
  for (let i = 1; i < values.length; i++) values[i] += values[i - 1];
  /** @param {number} time */
  const before = (time) => {
    const at = Math.min(Math.max(Math.round(place(time) * 1e4) / 1e4, 0), values.length);
    const index = Math.min(Math.floor(at), values.length - 1);
    const earlier = index ? values[index - 1] : 0;
    return earlier + (values[index] - earlier) * (at - index);
  };
  return { step, between: (from, to) => before(to) - before(from) };
}

/**
 * @param {Profile} profile
 * @param {Float64Array} values by row
 * @param {(row: number) => unknown} counts
 */
export function overTime({ rows, edges, slices, sliceSeconds }, values, counts) {
  const sums = new Float64Array(slices);
  // Of the rows that last: how their number, and their value in a slice, change at each.
  const opened = new Int32Array(slices + 1);
  const gained = new Float64Array(slices + 1);
  for (let row = 0; row < rows.count; row++) {
    const index = rows.slice[row] - 1;
    if (index < 0 || index >= slices || !values[row] || !counts(row)) continue;
    const length = rows.more[row] + 1;
    opened[index]++;
    opened[index + length]--;
    gained[index] += values[row] / length;
    gained[index + length] -= values[row] / length;
  }
  for (let i = 0, open = 0, value = 0; i < slices; i++) {
    open += opened[i];
    sums[i] = value = open ? value + gained[i] : 0;
  }
  // The first slice and the last may be short.
  const last = slices - 1;
  return makeSeries(sums, sliceSeconds, (time) => {
    if (time < edges[1]) return time / edges[1];
    if (time > edges[last]) return last + (time - edges[last]) / (edges[slices] - edges[last]);
    return 1 + (time - edges[1]) / sliceSeconds;
  });
}

/**
 * The samples of all threads and stacks, if the file has them apart from the rows.
 * @param {Profile} profile
 */
export function pulseOverTime({ pulse, pulseCells: cells, finestSeconds }) {
  if (!cells) return null;
  const step = Math.max(cells.seconds, finestSeconds);
  return makeSeries(Float64Array.from(pulse), step, (time) => (time - cells.from) / cells.seconds);
}
