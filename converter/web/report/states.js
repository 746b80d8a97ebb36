// What a row's kind says of a wait, and the colours that follow from a box's waits.

/** @import { Metric, Profile } from "./data.js" */

/** @typedef {[state: string, value: number][]} Waits "waiting" is for an unknown state */

/** export/html/rows.c has the same bit. Those below it are an index of the states. */
export const KIND_IDLE = 8;

/** @param {number} kind */
export function stateOf(kind) {
  return kind % KIND_IDLE;
}

/**
 * The states of the rows that are kept, in order.
 * @param {Profile} profile
 * @param {Float64Array} waiting by row
 * @param {Uint8Array} kept by row
 */
export function statesIn({ rows, states }, waiting, kept) {
  let found = 0;
  for (let row = 0; row < rows.count; row++)
    if (kept[row] && waiting[row]) found |= 1 << stateOf(rows.kind[row]);
  return [...states.keys()].filter((state) => found & (1 << state));
}

/**
 * Whether the metric has anything for each of the switches.
 * @param {Profile} profile
 * @param {Metric} metric
 */
export function switchesOf({ rows }, metric) {
  const values = rows.values[metric.column];
  return {
    idle: values.some((value, row) => value && rows.kind[row] & KIND_IDLE),
    wakers: values.some((value, row) => value && rows.woken[row] !== rows.node[row]),
  };
}

/**
 * The colour of a box that only waits: a state's, if all of its time is in that one. Else "".
 * @param {Waits} waits
 * @param {number} total
 */
export function waitColour(waits, total) {
  if (waits.reduce((sum, [, value]) => sum + value, 0) < total) return "";
  return waits.length === 1 ? waits[0][0] : "waiting";
}

/**
 * The colour of a state's part of a box.
 * @param {string} state
 */
export function barColour(state) {
  return state === "waiting" ? "wait-bar" : state;
}
