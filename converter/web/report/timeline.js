// The strip that shows the metric over time, and in which a range is chosen.

import { atLeast } from "./bounds.js";
import { byId, freshContext, make, themeColours } from "./dom.js";
import { formatAmount } from "./format.js";
import { describeResident, traceResident } from "./resident.js";
import { evenRange, overTime, rangeAround, timesOf } from "./slices.js";
import { stallColour } from "./stalls.js";
import { stateOf } from "./states.js";
import { figure, hideTooltip, showTooltip } from "./tooltip.js";
import { PREVIEW } from "./view.js";

/** @import { Clock } from "./clock.js" */
/** @import { Profile, Sizes } from "./data.js" */
/** @import { Search, Selection } from "./selection.js" */
/** @import { Range, Series, Times } from "./slices.js" */
/** @import { Change } from "./view.js" */

/** @typedef {{clock: Clock, shown: Times, range: Range | null}} Sight */

const BARS_HEIGHT = 36;
const AXIS_HEIGHT = 16;
const LEAST_DRAG = 3;
const LEAST_BAR_WIDTH = 4;
const TICK_SPACING = 90;
const MARK_SIZE = 5;
const KEY_STEPS = 20;

export class Timeline {
  /** @type {{colour: string, series: Series}[]} the total, and then its parts from the bottom up */
  layers = [];
  /** @type {Sight | null} */
  sight = null;
  /** @type {Sizes | null} */
  resident = null;
  /** @type {Selection | null} */
  selection = null;
  /** @type {number | null} where a drag began */
  anchor = null;
  canvas = byId("timeline");

  /**
   * @param {Profile} profile
   * @param {Change} change
   */
  constructor(profile, change) {
    const { canvas } = this;
    this.profile = profile;
    this.change = change;
    canvas.addEventListener("pointerdown", (event) => {
      if (event.button) return;
      canvas.setPointerCapture(event.pointerId);
      this.anchor = event.offsetX;
    });
    canvas.addEventListener("pointermove", (event) => {
      if (this.anchor !== null) change({ range: this.draggedRange(event.offsetX) }, PREVIEW);
      this.describe(event);
    });
    canvas.addEventListener("pointerup", (event) => {
      if (this.anchor !== null) change({ range: this.draggedRange(event.offsetX) });
    });
    canvas.addEventListener("lostpointercapture", () => (this.anchor = null));
    canvas.addEventListener("pointerleave", hideTooltip);
    canvas.addEventListener("keydown", (event) => this.press(event));
    new ResizeObserver(() => this.draw()).observe(canvas);
  }

  get shown() {
    return this.sight?.shown ?? [0, this.profile.seconds];
  }

  /** @param {number} x */
  timeAt(x) {
    const [from, to] = this.shown;
    return from + Math.min(Math.max(x / this.canvas.clientWidth, 0), 1) * (to - from);
  }

  /** @param {number} time */
  placeOf(time) {
    const [from, to] = this.shown;
    return Math.round(((time - from) / (to - from)) * this.canvas.clientWidth);
  }

  /**
   * A click chooses all of the time again.
   * @param {number} x
   */
  draggedRange(x) {
    const anchor = this.anchor ?? x;
    if (Math.abs(x - anchor) < LEAST_DRAG) return "";
    const [from, to] = [Math.min(x, anchor), Math.max(x, anchor)].map((end) => this.timeAt(end));
    return rangeAround(this.profile, [from, to]).join("-");
  }

  /**
   * Arrows move the range, and with Shift its end.
   * @param {KeyboardEvent} event
   */
  press(event) {
    if (!["ArrowLeft", "ArrowRight"].includes(event.key) || event.altKey) return;
    const { profile } = this;
    const [first, last] = evenRange(profile, this.shown);
    const size = Math.ceil((last - first) / KEY_STEPS);
    const step = event.key === "ArrowLeft" ? -size : size;
    const range = this.sight?.range;
    const [from, to] = range ? evenRange(profile, timesOf(profile, range)) : [first - size, first];
    const resizes = event.shiftKey && range;
    const start = resizes ? from : Math.max(Math.min(from + step, last - (to - from)), first);
    const end = Math.max(Math.min(resizes ? to + step : start + to - from, last), start + 1);
    this.change({ range: `${start}-${end}` }, "timeline");
    event.preventDefault();
  }

  /** The times of each bar that is shown. A bar is one slice or several. */
  bars() {
    const { profile } = this;
    const [first, last] = evenRange(profile, this.shown);
    const width = Math.max(this.canvas.clientWidth, 1);
    const size = Math.ceil((LEAST_BAR_WIDTH * (last - first)) / width);
    return Array.from({ length: Math.ceil((last - first) / size) }, (_, bar) =>
      timesOf(profile, [first + bar * size, Math.min(first + (bar + 1) * size, profile.slices)]),
    );
  }

  /** @param {PointerEvent} event */
  describe({ offsetX, clientX, clientY }) {
    const { selection, profile, sight } = this;
    if (!selection || !sight) return;
    const dragged = this.anchor !== null && sight.range;
    const time = this.timeAt(offsetX);
    const bars = this.bars();
    const [from, to] = dragged
      ? timesOf(profile, dragged)
      : (bars.find(([, end]) => end > time) ?? bars[bars.length - 1]);
    const sum = dragged ? selection.total : this.layers[0].series.between(from, to);
    const gaps = profile.gaps.filter((gap) => gap.from < to && gap.to >= from);
    const resident = describeResident(this.resident, [from, to]);
    showTooltip(clientX, clientY, [
      make("div", "name", sight.clock.formatSpan([from, to])),
      ...gaps.slice(0, 3).map(({ text }) => make("div", "place", text)),
      figure("Total", atLeast(selection.doubtfulTotal > 0, formatAmount(sum, selection.metric))),
      ...(resident ? [figure("Resident", resident)] : []),
    ]);
  }

  /**
   * @param {Selection} selection
   * @param {Search} search
   */
  setData({ profile, values, otherValues, kept, waits }, { stacks }) {
    const { node, kind } = profile.rows;
    /** @type {(colour: string, of: Float64Array, counts: (row: number) => unknown) => void} */
    const add = (colour, of, counts) => {
      const series = overTime(profile, of, (row) => kept[row] && counts(row));
      this.layers.push({ colour, series });
    };
    this.layers = [];
    add(stacks ? "narrow" : "native", values, () => true);
    if (stacks) add("match", values, (row) => stacks[node[row]]);
    else
      for (const { state, name } of [...waits].reverse())
        add(name, otherValues, (row) => stateOf(kind[row]) === state);
  }

  /**
   * @param {Selection} selection
   * @param {Sight} sight
   * @param {Sizes | null} resident
   */
  show(selection, sight, resident) {
    this.resident = resident;
    this.selection = selection;
    this.sight = sight;
    this.draw();
  }

  /**
   * @param {CanvasRenderingContext2D} context
   * @param {(name: string) => string} colour
   */
  drawBars(context, colour) {
    const bars = this.bars();
    // The first bar and the last may be short. One sample in a sliver of time must not tower.
    const sums = bars.map(([from, to]) =>
      this.layers.map(
        ({ series }) => series.between(from, to) / Math.max(to - from, this.profile.finestSeconds),
      ),
    );
    const room = BARS_HEIGHT - (this.profile.stalls.length ? MARK_SIZE + 1 : 3);
    const scale = room / Math.max(...sums.map(([total]) => total));
    bars.forEach((times, bar) => {
      const [left, right] = times.map((time) => this.placeOf(time));
      let below = 0;
      sums[bar].forEach((sum, layer) => {
        const height = layer ? sum * scale : Math.max(sum * scale, 1);
        context.fillStyle = colour(this.layers[layer].colour);
        // A total too low to draw has the colour of what most of it is.
        const isRaised = !layer || sum > sums[bar][0] / 2;
        if (sum > 0 && right > left)
          context.fillRect(
            left,
            BARS_HEIGHT - below,
            right - left - 1,
            -Math.max(height, isRaised ? 1 : 0),
          );
        if (layer) below += height;
      });
    });
  }

  /**
   * A rim in the panel's colour sets the line off from the bars.
   * @param {CanvasRenderingContext2D} context
   * @param {(name: string) => string} colour
   */
  drawResident(context, colour) {
    if (!this.resident) return;
    const frame = { placeOf: this.placeOf.bind(this), top: MARK_SIZE + 2, bottom: BARS_HEIGHT - 1 };
    traceResident(context, this.resident, this.shown, frame);
    for (const [name, width] of Object.entries({ panel: 4, less: 2 })) {
      context.strokeStyle = colour(name);
      context.lineWidth = width;
      context.stroke();
    }
  }

  /**
   * The ticks and the gaps below the bars, and the stalls above them.
   * @param {CanvasRenderingContext2D} context
   * @param {(name: string) => string} colour
   * @param {Sight} sight
   */
  drawMarks(context, colour, { clock, shown }) {
    const width = this.canvas.clientWidth;
    context.fillStyle = colour("line");
    context.fillRect(0, BARS_HEIGHT, width, 1);
    context.fillStyle = colour("muted");
    context.font = `10px ${getComputedStyle(this.canvas).fontFamily}`;
    let free = 0;
    const spacing = (TICK_SPACING * (shown[1] - shown[0])) / width;
    for (const { time, label } of clock.ticks(shown, spacing)) {
      const x = this.placeOf(time);
      const end = x + 4 + context.measureText(label).width;
      context.fillRect(x, BARS_HEIGHT, 1, 5);
      if (x < free || end > width) continue;
      context.fillText(label, x + 4, BARS_HEIGHT + 13);
      free = end;
    }
    /** @type {(name: string, from: number, to: number, y: number, height: number) => void} */
    const mark = (name, from, to, y, height) => {
      const left = this.placeOf(from);
      context.fillStyle = colour(name);
      context.fillRect(left, y, Math.max(this.placeOf(to) - left, 2), height);
    };
    for (const { from, to } of this.profile.gaps) mark("bad", from, to, BARS_HEIGHT, 3);
    for (const { from, to, state, labels } of this.profile.stalls)
      if (this.selection?.owners.sets[labels]) mark(stallColour(state), from, to, 0, MARK_SIZE - 1);
  }

  draw() {
    const width = this.canvas.clientWidth;
    if (!this.sight || !width) return;
    const context = freshContext(this.canvas, width, BARS_HEIGHT + AXIS_HEIGHT);
    const colour = themeColours();
    this.drawBars(context, colour);
    this.drawResident(context, colour);
    this.drawMarks(context, colour, this.sight);
    if (!this.sight.range) return;

    const [left, right] = timesOf(this.profile, this.sight.range).map((t) => this.placeOf(t));
    context.fillStyle = colour("panel");
    context.globalAlpha = 0.7;
    context.fillRect(0, 0, Math.max(left, 0), BARS_HEIGHT);
    context.fillRect(right, 0, Math.max(width - right, 0), BARS_HEIGHT);
    context.globalAlpha = 1;
    context.strokeStyle = colour("accent");
    context.lineWidth = 2;
    context.strokeRect(left + 1, 1, Math.max(right - left - 2, 0), BARS_HEIGHT - 1);
  }
}
