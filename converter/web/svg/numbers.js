// Numbers as text, exactly as common/base/units.c and wording/amounts.c write them.

/**
 * @typedef {object} Unit
 * @property {"count" | "time" | "size"} kind
 * @property {number} factor  Turns a value into nanoseconds or bytes.
 * @property {string} one  The noun of a count.
 * @property {string} many
 */

/** @type {Record<"time" | "size", Record<string, number>>} */
const MULTIPLES = {
  time: { ns: 1, µs: 1e3, ms: 1e6, s: 1e9, min: 60e9, h: 3600e9 },
  size: { B: 1, KiB: 2 ** 10, MiB: 2 ** 20, GiB: 2 ** 30, TiB: 2 ** 40 },
};

/** @param {number} count */
function formatCount(count) {
  return Math.round(count).toLocaleString("en-US");
}

/**
 * @param {number} value
 * @param {[name: string, size: number][]} multiples
 * @returns {string}
 */
function formatQuantity(value, [[name, size], ...larger]) {
  const number = value / size;
  const digits = number.toFixed(size === 1 || number >= 99.95 ? 0 : number >= 9.995 ? 1 : 2);
  if (!larger.length) return `${number < 999 ? digits : formatCount(Number(digits))} ${name}`;
  // What counts is the rounded number: 999.7 ms is "1.00 s".
  const fillsNext = Number(digits) * size >= larger[0][1];
  return fillsNext ? formatQuantity(value, larger) : `${digits} ${name}`;
}

/**
 * "1.20 ms", "3.50 MiB" or "1 sample".
 * @param {number} value not negative
 * @param {Unit} unit
 */
export function formatAmount(value, { kind, factor, one, many }) {
  const whole = Math.round(value * factor);
  if (kind === "count") return `${formatCount(whole)} ${whole === 1 ? one : many}`;
  return formatQuantity(whole, Object.entries(MULTIPLES[kind]));
}

/**
 * Only all of the total is "100%", and only none of it "0%".
 * @param {number} part
 * @param {number} total
 */
export function formatShare(part, total) {
  if (!part || !total) return "0%";
  if (part >= total) return "100%";
  const percent = (100 * part) / total;
  return percent < 0.1 ? "<0.1%" : `${Math.min(percent, 99.9).toFixed(1)}%`;
}

/**
 * @param {number} before
 * @param {number} after
 */
export function formatGrowth(before, after) {
  if (Math.abs(after - before) <= before / 2000) return "0.0%";
  if (!before || !after) return before ? "gone" : "new";
  const exact = (100 * Math.abs(after - before)) / before;
  // Only what is gone has lost all.
  const percent = Math.min(Math.max(exact, 0.1), after < before ? 99.9 : 1e18);
  const number = percent < 999.95 ? percent.toFixed(1) : formatCount(percent);
  return `${after < before ? "-" : "+"}${number}%`;
}
