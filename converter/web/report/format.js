// Numbers and places as text.

/** @import { Metric } from "./data.js" */

const GROUPED = new Intl.NumberFormat("en-US", { maximumFractionDigits: 0 });

/** @type {Record<string, [number, string][]>} */
const MULTIPLES = {
  ns: [
    [3600e9, "h"],
    [60e9, "min"],
    [1e9, "s"],
    [1e6, "ms"],
    [1e3, "µs"],
  ],
  bytes: [
    [2 ** 40, "TiB"],
    [2 ** 30, "GiB"],
    [2 ** 20, "MiB"],
    [2 ** 10, "KiB"],
  ],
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
  return count < 10 && !Number.isInteger(count) ? count.toFixed(1) : GROUPED.format(count);
}

/**
 * "1.25 s", "512 KiB" or, for what is counted, "1,234".
 * @param {number} value
 * @param {Metric} metric
 */
export function formatValue(value, { unit }) {
  if (!value || !Object.hasOwn(MULTIPLES, unit)) return formatCount(value);
  const [size, name] = MULTIPLES[unit].find(([least]) => value >= least) ?? [1, unit];
  const number = value / size;
  return `${number.toFixed(size === 1 || number >= 99.95 ? 0 : number >= 9.995 ? 1 : 2)} ${name}`;
}

/**
 * The same, but a count says of what.
 * @param {number} value
 * @param {Metric} metric
 */
export function formatAmount(value, metric) {
  const text = formatValue(value, metric);
  if (value && Object.hasOwn(MULTIPLES, metric.unit)) return text;
  return `${text} ${value === 1 ? metric.unit.replace(/^(sample|call)s$/, "$1") : metric.unit}`;
}

/**
 * Only all of the total is "100%", and only none of it "0%".
 * @param {number} part
 * @param {number} total
 */
export function formatShare(part, total) {
  if (!part || !total) return "0%";
  if (isSame(part, total)) return "100%";
  const percent = (100 * part) / total;
  return percent < 0.05 ? "<0.1%" : `${Math.min(percent, 99.9).toFixed(1)}%`;
}

/**
 * @param {number} change
 * @param {Metric} metric
 */
export function formatChange(change, metric) {
  return (change > 0 ? "+" : change < 0 ? "−" : "") + formatValue(Math.abs(change), metric);
}

/**
 * @param {number} before
 * @param {number} after
 */
export function formatGrowth(before, after) {
  if (before === after) return "";
  if (!before || !after) return before ? "gone" : "new";
  const percent = (100 * Math.abs(after - before)) / before;
  return `${after > before ? "+" : "−"}${percent.toFixed(percent < 100 ? 1 : 0)}%`;
}

/**
 * A time from the start: "2.5 s", or "1:02:03" in a long recording.
 * @param {number} seconds
 * @param {number} length of the recording
 */
export function formatOffset(seconds, length) {
  if (length < 1) return `${Number((seconds * 1000).toFixed(3))} ms`;
  if (length < 600) return `${Number(seconds.toFixed(3))} s`;
  const whole = Math.round(seconds);
  const [minutes, rest] = [Math.floor(whole / 60) % 60, whole % 60].map((n) => `0${n}`.slice(-2));
  return `${Math.floor(whole / 3600)}:${minutes}:${rest}`;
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
