// Numbers and places as text. Numbers read as common/base/units.c and wording/amounts.c write them.

/** @import { Metric } from "./data.js" */

const GROUPED = new Intl.NumberFormat("en-US", { maximumFractionDigits: 0 });

/** @type {Record<string, Record<string, number>>} by unit, the smallest first */
const MULTIPLES = {
  ns: { ns: 1, µs: 1e3, ms: 1e6, s: 1e9, min: 60e9, h: 3600e9 },
  bytes: { B: 1, KiB: 2 ** 10, MiB: 2 ** 20, GiB: 2 ** 30, TiB: 2 ** 40 },
};

/**
 * Sums of scaled values differ in their last bits with the order of adding.
 * @param {number} a
 * @param {number} b
 */
export function isSame(a, b) {
  return Math.abs(a - b) <= 1e-13 * Math.max(a, b);
}

/** @param {number} count */
export function formatCount(count) {
  return GROUPED.format(count);
}

/**
 * "1 row" or "2 rows".
 * @param {number} count
 * @param {string} one
 */
export function formatCounted(count, one, many = `${one}s`) {
  return `${formatCount(count)} ${Math.round(count) === 1 ? one : many}`;
}

/**
 * @param {number} value
 * @param {[name: string, size: number][]} multiples
 * @returns {string}
 */
function formatInMultiples(value, [[name, size], ...larger]) {
  const number = value / size;
  const text = number.toFixed(size === 1 || number >= 99.95 ? 0 : number >= 9.995 ? 1 : 2);
  if (!larger.length) return `${number < 999 ? text : formatCount(Number(text))} ${name}`;
  const roundsUpToNext = Number(text) * size >= larger[0][1];
  return roundsUpToNext ? formatInMultiples(value, larger) : `${text} ${name}`;
}

/**
 * "1.25 s", "512 KiB" or, for what is counted, "1,234".
 * @param {number} value
 * @param {Metric} metric
 */
export function formatValue(value, metric) {
  return Object.hasOwn(MULTIPLES, metric.unit) ? formatAmount(value, metric) : formatCount(value);
}

/**
 * The same, but a count says of what.
 * @param {number} value
 * @param {Metric} metric
 */
export function formatAmount(value, { unit, one = unit.replace(/s$/, ""), factor = 1 }) {
  if (!Object.hasOwn(MULTIPLES, unit)) return formatCounted(value, one, unit);
  return formatInMultiples(Math.round(value * factor), Object.entries(MULTIPLES[unit]));
}

/** @param {number} bytes */
export function formatBytes(bytes) {
  return formatInMultiples(bytes, Object.entries(MULTIPLES.bytes));
}

/** @param {number} seconds */
export function formatDuration(seconds) {
  return formatInMultiples(Math.round(seconds * 1e9), Object.entries(MULTIPLES.ns));
}

/**
 * Only all of the total is "100%", and only none of it "0%".
 * @param {number} part
 * @param {number} total
 */
export function formatShare(part, total) {
  if (!part || !total) return "0%";
  const isScaled = !Number.isInteger(part) || !Number.isInteger(total);
  if (part >= total || (isScaled && isSame(part, total))) return "100%";
  const percent = (100 * part) / total;
  return percent < 0.1 ? "<0.1%" : `${Math.min(percent, 99.9).toFixed(1)}%`;
}

/**
 * What rounds to nothing has no sign.
 * @param {number} change
 * @param {Metric} metric
 */
export function formatChange(change, metric) {
  const size = Math.abs(change);
  const sign = size * (metric.factor ?? 1) < 0.5 ? "" : change > 0 ? "+" : "-";
  return sign + formatValue(size, metric);
}

/**
 * @param {number} before
 * @param {number} after
 */
export function formatGrowth(before, after) {
  if (Math.abs(after - before) <= before / 2000) return "0.0%";
  if (!before || !after) return before ? "gone" : "new";
  const percent = Math.max((100 * Math.abs(after - before)) / before, 0.1);
  if (after < before) return `-${Math.min(percent, 99.9).toFixed(1)}%`;
  return `+${percent < 999.95 ? percent.toFixed(1) : formatCount(percent)}%`;
}

/**
 * A time from the start of a short recording: "2.5 s".
 * @param {number} seconds
 * @param {number} length of the recording
 */
export function formatOffset(seconds, length) {
  if (length < 0.001) return `${Number((seconds * 1e6).toFixed(3))} µs`;
  if (length < 1) return `${Number((seconds * 1000).toFixed(3))} ms`;
  return `${Number(seconds.toFixed(3))} s`;
}

/** @param {{file: string, line: number}} place */
export function formatPlace({ file, line }) {
  return file && line ? `${file}:${line}` : file;
}

/** @param {{file: string, line: number}} place */
export function formatShortPlace({ file, line }) {
  return `${file.slice(file.lastIndexOf("/") + 1) || "?"}:${line}`;
}

/** @param {string} kind */
export function formatKind(kind) {
  return kind === "jit" ? "JIT" : kind;
}

/**
 * @param {string} text
 * @param {number} most in characters
 */
export function shorten(text, most) {
  if (text.length <= most) return text;
  return `${text.slice(0, most - 1).replace(/[\ud800-\udbff]$/, "")}…`;
}
