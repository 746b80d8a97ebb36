// Times as text: on the clock in UTC or in the reader's zone, or from the start of the recording.

import { formatDuration, formatOffset } from "./format.js";

/** @import { Profile } from "./data.js" */

const DAY = 86400;
/** An input that begins before 2001 counts from a boot, or from its own start. */
const LEAST_UNIX_SECOND = 1e9;

/**
 * A round number of seconds, no less than `least`.
 * @param {number} least
 */
export function roundSeconds(least) {
  const onClock = [20, 30, 60, 120, 300, 600, 1200, 1800, 3600, 7200, 21600, 43200, DAY];
  const unit = least > DAY ? DAY : 1;
  const power = unit * 10 ** Math.floor(Math.log10(least / unit));
  const steps = least > 10 && least <= DAY ? onClock : [1, 2, 5, 10].map((n) => n * power);
  return steps.find((step) => step >= least) ?? least;
}

/** @param {number} offset from UTC, in seconds */
function nameZone(offset) {
  const distance = new Date(1000 * Math.abs(offset)).toISOString().slice(11, 16);
  return offset ? `UTC${offset > 0 ? "+" : "-"}${distance}` : "UTC";
}

export class Clock {
  /**
   * @param {Profile} profile
   * @param {string} choice "" for UTC, "local" or "elapsed"
   */
  constructor({ startSecond, startFraction, seconds }, choice) {
    // The zone's offset at the start holds throughout, and is what its name says.
    const local = -60 * new Date(1000 * startSecond).getTimezoneOffset();
    const isKnown = startSecond >= LEAST_UNIX_SECOND && seconds >= 1;
    const offset = choice === "local" ? local : 0;
    this.choices = isKnown ? ["", ...(local ? ["local"] : []), "elapsed"] : [];
    this.zone = isKnown && choice !== "elapsed" ? nameZone(offset) : "";
    this.seconds = seconds;
    this.midnight = Math.floor((startSecond + offset) / DAY) * DAY;
    /** What it shows at the start: seconds since midnight, or 0. */
    this.start = this.zone ? startSecond + offset - this.midnight + startFraction : 0;
  }

  /**
   * @param {number} time in seconds from the start
   * @param {number} digits of a second
   */
  format(time, digits, withDate = this.start + this.seconds > DAY) {
    if (!this.zone && this.seconds < 600) return formatOffset(time, this.seconds);
    // Cut off, as a clock does. What is added makes up for the error of the sum.
    const [whole, rest] = (Math.max(this.start + time, 0) + 1e-9).toFixed(10).split(".");
    const fraction = rest.slice(0, digits);
    const text = new Date(1000 * (this.midnight + Number(whole))).toISOString();
    const hours = this.zone ? text.slice(11, 13) : Math.floor(Number(whole) / 3600);
    const date = this.zone && withDate ? `${text.slice(5, 10)} ` : "";
    return `${date}${hours}${text.slice(13, 19)}${fraction ? `.${fraction}` : ""}`;
  }

  /** @param {[number, number]} times */
  formatSpan([from, to]) {
    const digits = to - from < 0.005 ? 6 : to - from < 600 ? 3 : 0;
    const ends = `${this.format(from, digits)} – ${this.format(to, digits)} ${this.zone}`;
    return `${ends.trim()} (${formatDuration(to - from)})`;
  }

  /**
   * The last multiple of `step` on this clock that is not after the time.
   * @param {number} time
   * @param {number} step
   */
  floor(time, step) {
    return Math.floor((this.start + time) / step + 1e-7) * step - this.start;
  }

  /**
   * Round times, at least `least` apart, with their labels. The first has the zone.
   * @param {[number, number]} times
   * @param {number} least
   */
  ticks([from, to], least) {
    const step = roundSeconds(least);
    const digits = Math.max(-Math.floor(Math.log10(step) + 1e-9), 0);
    const ticks = [];
    for (let time = this.floor(from - step / 1000, step) + step; time < to; time += step) {
      const label = this.format(time, digits);
      ticks.push({ time, label: ticks.length ? label : `${label} ${this.zone}`.trim() });
    }
    return ticks;
  }
}
