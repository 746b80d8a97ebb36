// The list of stalls. Choosing one shows its thread in its time.

import { byId, make, makeButton } from "./dom.js";
import { formatCount, formatDuration, shorten } from "./format.js";
import { abbreviate } from "./names.js";
import { rangeAround } from "./slices.js";
import { metricOf, shownTimes } from "./view.js";

/** @import { Clock } from "./clock.js" */
/** @import { Profile, Stall } from "./data.js" */
/** @import { Change, View } from "./view.js" */

/**
 * The thread and the range, as the view has them. The picker lists an only thread as its process.
 * @param {Profile} profile
 * @param {Stall} stall
 */
function viewOfStall(profile, { thread, from, to }) {
  const { threads } = profile;
  const { processKey } = threads[thread];
  const hasSiblings = threads.some((other, i) => i !== thread && other.processKey === processKey);
  return {
    thread: hasSiblings ? `t${thread}` : threads.length > 1 ? processKey : "",
    range: rangeAround(profile, [from, to], false).join("-"),
  };
}

/**
 * @param {string} text
 * @param {(Node | string)[]} children
 */
function stallCell(text, children = [text]) {
  const cell = make("span", "", ...children);
  cell.title = text;
  return cell;
}

/** @param {string} state */
export function stallColour(state) {
  return state === "running" ? "native" : state;
}

/**
 * @param {Profile} profile
 * @param {Stall} stall
 */
function stallCells({ threads }, stall) {
  const { from, to, isUnfinished, thread, state, name, waker, wakerName } = stall;
  const wakerText = [abbreviate(wakerName, 200), shorten(waker, 80)].filter(Boolean).join(" in ");
  return [
    make("span", ""), // the clock's
    stallCell(`${isUnfinished ? "≥ " : ""}${formatDuration(to - from)}`),
    stallCell(shorten(threads[thread].name, 200)),
    stallCell(state, [make("i", `swatch ${stallColour(state)}`), state]),
    stallCell(abbreviate(name, 200)),
    stallCell(wakerText),
  ];
}

export class StallList {
  /**
   * @param {Profile} profile
   * @param {() => View} view
   * @param {Change} change
   */
  constructor(profile, view, change) {
    const { stalls } = profile;
    this.profile = profile;
    this.view = view;
    this.change = change;
    this.views = stalls.map((stall) => viewOfStall(profile, stall));
    this.rows = stalls.map((stall, index) =>
      makeButton("stall", () => this.choose(index), ...stallCells(profile, stall)),
    );
    byId("stalls").hidden = false;
    byId("stalls").classList.toggle("no-wakers", !stalls.some(({ waker }) => waker));
    byId("stall-rows").append(...this.rows);
    byId("stall-rows").addEventListener("keydown", (event) => this.press(event));
  }

  /** @param {number} index */
  choose(index, run = "") {
    const { profile } = this;
    const view = this.view();
    const { from, to, state } = profile.stalls[index];
    const [left, right] = shownTimes(profile, view);
    const metric = metricOf(profile, view);
    // A metric that lacks the stall would show nothing, or something else.
    const wall = profile.metrics.find(({ isWall }) => isWall) ?? profile.defaultMetric;
    const hasIt = metric.isWall || (state === "running" && (metric.countsSamples || metric.isCpu));
    const changes = {
      metric: (hasIt ? metric : wall).name,
      zoom: "",
      window: from < right && to > left ? view.window : "",
    };
    this.change({ ...this.views[index], ...changes }, run);
  }

  /** @param {KeyboardEvent} event */
  press(event) {
    const step = { ArrowUp: -1, ArrowDown: 1 }[event.key];
    if (!step || event.altKey) return;
    event.preventDefault();
    let index = this.rows.findIndex((row) => row === event.target) + step;
    while (this.rows[index]?.hidden) index += step;
    if (!this.rows[index]) return;
    this.choose(index, "stalls");
    this.rows[index].focus();
  }

  /**
   * @param {View} view
   * @param {Clock} clock
   * @param {Uint8Array} sets by set of labels: whether it is picked
   */
  show({ thread, range }, clock, sets) {
    const { stalls, stallCount } = this.profile;
    const isListed = stalls.map(({ labels }) => sets[labels] === 1);
    const isCurrent = this.views.map(
      (one, index) => isListed[index] && one.thread === thread && one.range === range,
    );
    const listed = isListed.filter(Boolean).length;
    byId("stall-count").textContent =
      (listed < stalls.length ? `${formatCount(listed)} with these labels, of ` : "") +
      (stalls.length < stallCount ? `the ${formatCount(stalls.length)} longest of ` : "") +
      formatCount(stallCount);
    // The list is one stop for the Tab key.
    const stop = (isCurrent.includes(true) ? isCurrent : isListed).indexOf(true);
    this.rows.forEach((row, index) => {
      row.hidden = !isListed[index];
      row.children[0].textContent = clock.format(stalls[index].from, 3);
      row.setAttribute("aria-current", String(isCurrent[index]));
      row.tabIndex = index === stop ? 0 : -1;
    });
    byId("stall-zone").textContent = clock.zone;
  }
}
