// The heat map below the timeline, in which periodic work makes lines and a spike makes a spot.

import { byId, freshContext, make } from "./dom.js";
import { formatAmount, formatDuration } from "./format.js";
import { HeatGrid, canBeFolded, foldOf } from "./heat_grid.js";
import { HEAT_HEIGHT, paintHeat } from "./heat_paint.js";
import { overTime, pulseOverTime, rangeAround, timesOf } from "./slices.js";
import { KIND_IDLE, switchesOf } from "./states.js";
import { figure, hideTooltip, showTooltip } from "./tooltip.js";
import { PREVIEW } from "./view.js";

/** @import { Metric, Profile } from "./data.js" */
/** @import { Search, Selection } from "./selection.js" */
/** @import { Series, Times } from "./slices.js" */
/** @import { Sight } from "./timeline.js" */
/** @import { Change } from "./view.js" */

/** @typedef {{series: Series, metric: Metric, subject: string}} HeatSource */

/** How far a click may miss a hot cell, in pixels. */
const CLICK_REACH = 3;

/** @param {Profile} profile */
export function hasHeatMap({ slices, seconds, sliceSeconds, pulseCells }) {
  return slices > 0 && canBeFolded(seconds, pulseCells?.seconds ?? sliceSeconds);
}

export class HeatMap {
  /** @type {{followed: HeatSource, isNarrowed: boolean} | null} */
  data = null;
  /** @type {Sight | null} */
  sight = null;
  /** @type {{grid: HeatGrid, source: HeatSource, inputs: unknown[]} | null} */
  folded = null;
  /** @type {{index: number, x: number, y: number} | null} where a drag began */
  anchor = null;
  /** @type {{times: Times, range: string} | null} what was asked for, which a range may exceed */
  chosen = null;
  canvas = byId("heat-map");

  /**
   * @param {Profile} profile
   * @param {Change} change
   */
  constructor(profile, change) {
    const { canvas } = this;
    const series = pulseOverTime(profile);
    const metric = profile.metrics.find(({ countsSamples }) => countsSamples);
    this.profile = profile;
    this.change = change;
    this.pulse = series && metric && { series, metric, subject: `“${metric.name}” of all stacks` };
    canvas.addEventListener("pointerdown", (event) => {
      if (event.button) return;
      canvas.setPointerCapture(event.pointerId);
      this.anchor = { index: this.cellAt(event), x: event.offsetX, y: event.offsetY };
    });
    canvas.addEventListener("pointermove", (event) => {
      if (this.hasMoved(event)) this.choose(this.pointedTimes(event), PREVIEW);
      this.describe(event);
    });
    canvas.addEventListener("pointerup", (event) => {
      if (this.anchor) this.choose(this.pointedTimes(event));
    });
    canvas.addEventListener("lostpointercapture", () => (this.anchor = null));
    canvas.addEventListener("pointerleave", hideTooltip);
    canvas.addEventListener("keydown", (event) => this.press(event));
    new ResizeObserver(() => this.draw()).observe(canvas);
  }

  /** @param {{offsetX: number, offsetY: number}} point */
  cellAt({ offsetX, offsetY }) {
    if (!this.folded || !this.sight) return 0;
    const { grid } = this.folded;
    const [from, to] = this.sight.shown;
    const index = grid.indexAt(from + (offsetX / this.canvas.clientWidth) * (to - from));
    const row = Math.floor((offsetY / HEAT_HEIGHT) * grid.rows);
    return index - (index % grid.rows) + Math.min(Math.max(row, 0), grid.rows - 1);
  }

  /** @param {PointerEvent} event */
  hasMoved({ offsetX, offsetY }) {
    const { anchor } = this;
    return anchor && Math.hypot(offsetX - anchor.x, offsetY - anchor.y) >= CLICK_REACH;
  }

  /**
   * What a drag has passed, or what a click would choose.
   * @param {PointerEvent} event
   * @returns {Times}
   */
  pointedTimes(event) {
    if (!this.folded) return [0, 0];
    const { grid } = this.folded;
    let index = this.cellAt(event);
    if (this.anchor && this.hasMoved(event))
      return grid.timesOf(Math.min(index, this.anchor.index), Math.max(index, this.anchor.index));
    for (let x = -CLICK_REACH; x <= CLICK_REACH; x++) {
      for (let y = -CLICK_REACH; y <= CLICK_REACH; y++) {
        const near = this.cellAt({ offsetX: event.offsetX + x, offsetY: event.offsetY + y });
        if (grid.isHot(near) && grid.values[near] > grid.values[index]) index = near;
      }
    }
    return grid.burstAt(index);
  }

  /** @param {Times} times */
  choose(times, run = "") {
    this.chosen = { times, range: rangeAround(this.profile, times).join("-") };
    this.change({ range: this.chosen.range }, run);
  }

  /**
   * Arrows move by a cell or a column, with Shift only the end. Enter goes to the next spike.
   * @param {KeyboardEvent} event
   */
  press(event) {
    if (!this.folded || !this.sight || event.altKey) return;
    const { grid } = this.folded;
    const { range, shown } = this.sight;
    const isOwn = this.chosen && this.chosen.range === range?.join("-");
    const times = isOwn ? this.chosen?.times : range && timesOf(this.profile, range);
    const [first, last] = times ? [times[0], times[1] - grid.probe / 10] : [shown[0], shown[0]];
    const [from, to] = [grid.indexAt(first), grid.indexAt(last)];
    const step = { ArrowUp: -1, ArrowDown: 1, ArrowLeft: -grid.rows, ArrowRight: grid.rows }[
      event.key
    ];
    if (event.key === "Enter") {
      const spike = grid.nextSpike(times ? to + 1 : 0);
      if (spike >= 0) this.choose(grid.burstAt(spike), "heat");
    } else if (step) {
      const least = event.shiftKey ? from : grid.indexAt(0);
      const most = grid.indexAt(this.profile.seconds - grid.probe / 10);
      const moved = (event.shiftKey ? to : from) + (times ? step : 0);
      const end = Math.min(Math.max(moved, least), most);
      this.choose(grid.timesOf(event.shiftKey ? from : end, end), "heat");
    } else {
      return;
    }
    event.preventDefault();
  }

  /** @param {PointerEvent} event */
  describe(event) {
    if (!this.folded || !this.sight) return;
    const { series, metric } = this.folded.source;
    const times = this.pointedTimes(event);
    showTooltip(event.clientX, event.clientY, [
      make("div", "name", this.sight.clock.formatSpan(times)),
      figure("Total", formatAmount(series.between(...times), metric)),
    ]);
  }

  /**
   * Idle waits fill every moment that work leaves, so with them the map would be flat.
   * @param {Selection} selection
   * @param {Search} search
   */
  setData({ profile, metric, values, kept, isFiltered }, { stacks }) {
    const { node, kind } = profile.rows;
    const series = overTime(
      profile,
      values,
      (row) => kept[row] && !(kind[row] & KIND_IDLE) && (!stacks || stacks[node[row]]),
    );
    const limits = [
      stacks ? " that matches the search" : "",
      switchesOf(profile, metric).idle ? ", without idle waits" : "",
    ];
    this.data = {
      followed: { series, metric, subject: `“${metric.name}”${limits.join("")}` },
      isNarrowed: isFiltered || Boolean(stacks) || metric !== this.pulse?.metric,
    };
  }

  /** @param {Sight} sight */
  show(sight) {
    this.sight = sight;
    this.draw();
  }

  /**
   * Takes the rows, which follow the controls, unless they are too coarse for the cells.
   * @param {NonNullable<HeatMap["data"]>} data
   * @param {Sight} sight
   * @param {number} width
   */
  fold(data, { clock, shown }, width) {
    const inputs = [data, clock, ...shown, width];
    if (this.folded?.inputs.every((input, i) => input === inputs[i])) return this.folded.grid;
    const { pulse } = this;
    const { cell } = foldOf(shown[1] - shown[0], width, pulse?.series.step ?? 0);
    const follows = data.isNarrowed && data.followed.series.step <= cell;
    const source = pulse && !follows ? pulse : data.followed;
    const grid = new HeatGrid(source.series, clock, shown, width);
    const [column, length, probe] = [grid.column, grid.cell, grid.probe].map(formatDuration);
    byId("heat-caption").textContent = [
      `${source.subject}${source === pulse && data.isNarrowed ? ", whatever the controls say" : ""}.`,
      `A column is ${column} from top to bottom, and a cell`,
      length === probe ? `${length}.` : `the busiest ${probe} of its ${length}.`,
      `The hottest has ${formatAmount(grid.peak, source.metric)}.`,
    ].join(" ");
    this.folded = { grid, source, inputs };
    return grid;
  }

  draw() {
    const width = this.canvas.clientWidth;
    if (!this.data || !this.sight || !width) return;
    const { shown, range } = this.sight;
    const grid = this.fold(this.data, this.sight, width);
    const times = range && timesOf(this.profile, range);
    paintHeat(freshContext(this.canvas, width, HEAT_HEIGHT), grid, shown, times);
  }
}
