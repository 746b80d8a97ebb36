// Folds a series into the heat map's cells. A column is one second or several, from top to bottom.

import { roundSeconds } from "./clock.js";

/** @import { Clock } from "./clock.js" */
/** @import { Series, Times } from "./slices.js" */

const LEAST_COLUMN_WIDTH = 3;
const LEAST_ROWS = 5;
const ROW_COUNTS = [50, 25, 20, 10, LEAST_ROWS];
/** A longer cell shows its busiest stretch of this length, or else it would hide a spike. */
const PROBE_SECONDS = 0.2;
const BURST_STEP_SECONDS = 0.02;
const LONGEST_BURST_SECONDS = 10;
/** A cell is hot with this much more than the usual one. */
const HOT_RATIO = 1.5;

/**
 * Whether a series that long and that fine makes a map worth showing.
 * @param {number} seconds
 * @param {number} step
 */
export function canBeFolded(seconds, step) {
  return seconds >= 5 * Math.max(1, LEAST_ROWS * step);
}

/**
 * How long a column and a cell are.
 * @param {number} seconds that are shown
 * @param {number} width in pixels
 * @param {number} step of the series
 */
export function foldOf(seconds, width, step) {
  const least = Math.max(1, (LEAST_COLUMN_WIDTH * seconds) / width, 0.999 * LEAST_ROWS * step);
  const column = roundSeconds(least);
  const rows = ROW_COUNTS.find((count) => column / count >= 0.999 * step) ?? LEAST_ROWS;
  return { column, rows, cell: column / rows };
}

export class HeatGrid {
  /**
   * @param {Series} series
   * @param {Clock} clock
   * @param {Times} shown
   * @param {number} width in pixels
   */
  constructor(series, clock, [from, to], width) {
    const { column, rows, cell } = foldOf(to - from, width, series.step);
    this.series = series;
    this.column = column;
    this.rows = rows;
    this.cell = cell;
    this.probe = cell / Math.max(Math.floor(cell / Math.max(series.step, PROBE_SECONDS) + 1e-6), 1);
    this.start = clock.floor(from, column);
    /** In order of time: the value of each cell's busiest probe. */
    this.values = new Float64Array(Math.ceil((to - this.start) / column - 1e-6) * rows).map(
      (_, index) => this.busiest(index, this.probe).value,
    );
    const sorted = this.values.slice().sort();
    this.low = sorted[Math.floor(sorted.length / 10)];
    this.usual = sorted[sorted.length >> 1];
    this.peak = sorted[sorted.length - 1];
  }

  /** @param {number} time */
  indexAt(time) {
    const index = Math.floor((time - this.start) / this.cell + 1e-4);
    return Math.min(Math.max(index, 0), this.values.length - 1);
  }

  /**
   * @param {number} first a cell's index
   * @returns {Times}
   */
  timesOf(first, last = first) {
    return [this.start + first * this.cell, this.start + (last + 1) * this.cell];
  }

  /**
   * The stretch of that length which has most of the cell.
   * @param {number} index
   * @param {number} length
   */
  busiest(index, length) {
    const from = this.start + index * this.cell;
    const best = { time: from, value: 0 };
    for (let time = from; time + length / 2 < from + this.cell; time += length) {
      const value = this.series.between(time, time + length);
      if (value > best.value) Object.assign(best, { time, value });
    }
    return best;
  }

  /** @param {number} index */
  isHot(index) {
    return this.values[index] > HOT_RATIO * this.usual;
  }

  /**
   * The next cell, going round, that is nearer to the peak than to the usual. -1 if there is none.
   * @param {number} first
   */
  nextSpike(first) {
    const { values, usual, peak } = this;
    for (let step = 0; step < values.length; step++) {
      const index = (first + step) % values.length;
      if (this.isHot(index) && values[index] > (usual + peak) / 2) return index;
    }
    return -1;
  }

  /**
   * The whole burst of work that a hot cell belongs to, or else the cell.
   * @param {number} index
   * @returns {Times}
   */
  burstAt(index) {
    if (!this.isHot(index)) return this.timesOf(index);
    const { series, probe } = this;
    const step = Math.max(series.step, BURST_STEP_SECONDS, this.cell / 1000);
    const least = ((this.values[index] + this.usual) / 2) * (step / probe);
    const middle = this.busiest(index, step).time;
    /** @param {number} direction */
    const reach = (direction) => {
      let last = 0;
      // One quiet step may be the sampling's chance.
      for (let n = 1; n <= last + 2 && n * step < LONGEST_BURST_SECONDS; n++) {
        const time = middle + direction * n * step;
        if (series.between(time, time + step) >= least) last = n;
      }
      return last * step;
    };
    return [middle - reach(-1), middle + step + reach(1)];
  }
}
