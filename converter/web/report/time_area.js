// The parts of the page that are about time, and the buttons between them.

import { Clock } from "./clock.js";
import { byId } from "./dom.js";
import { formatDuration } from "./format.js";
import { HeatMap, hasHeatMap } from "./heat_map.js";
import { describeResident, residentOf } from "./resident.js";
import { timesOf } from "./slices.js";
import { StallList } from "./stalls.js";
import { Timeline } from "./timeline.js";
import { rangeOf, shownTimes } from "./view.js";

/** @import { Profile } from "./data.js" */
/** @import { Search, Selection } from "./selection.js" */
/** @import { Sight } from "./timeline.js" */
/** @import { Change, View } from "./view.js" */

const LEAST_SLICES_SHOWN = 40;
const LEAST_COLUMNS_SHOWN = 20;

/**
 * Why the range may not be what was asked for.
 * @param {Selection} selection
 */
function describeLimits({ profile, metric, range }) {
  if (range && metric.lumpSeconds && metric.lumpSeconds > profile.sliceSeconds)
    return `“${metric.name}” is added up over ${formatDuration(metric.lumpSeconds)} at a time, so that much at each end of the range is an estimate.`;
  if (!range || !profile.isCoarse || range[1] > profile.slices) return "";
  return `Outside its spikes and longest stalls, this file knows times only to ${formatDuration(profile.sliceSeconds)}, so the range is whole slices of that length. For a finer one, convert again with --from and --to.`;
}

export class TimeArea {
  /**
   * @param {Profile} profile
   * @param {() => View} view
   * @param {Change} change
   */
  constructor(profile, view, change) {
    this.profile = profile;
    this.view = view;
    this.timeline = new Timeline(profile, change);
    this.heatMap = hasHeatMap(profile) ? new HeatMap(profile, change) : null;
    this.stalls = profile.stalls.length ? new StallList(profile, view, change) : null;
    const { choices } = new Clock(profile, "");
    byId("time").hidden = false;
    byId("heat").hidden = !this.heatMap;
    byId("clock").hidden = !choices.length;
    byId("clock").addEventListener("click", () =>
      change({ clock: choices[(choices.indexOf(view().clock) + 1) % choices.length] }),
    );
    byId("zoom-time").addEventListener("click", () => change({ window: this.closerWindow() }));
    byId("all-time").addEventListener("click", () => change({ window: "" }));
  }

  /** The range and some time around it, if that is much less than what is shown. Else "". */
  closerWindow() {
    const { profile } = this;
    const range = rangeOf(profile, this.view());
    if (!range) return "";
    const [from, to] = timesOf(profile, range);
    const [left, right] = shownTimes(profile, this.view());
    const least = this.heatMap ? LEAST_COLUMNS_SHOWN : LEAST_SLICES_SHOWN * profile.sliceSeconds;
    const length = Math.max(1.2 * (to - from), least);
    const start = Math.min(Math.max((from + to - length) / 2, 0), profile.seconds - length);
    if (length > 0.8 * (right - left)) return "";
    return [start, start + length].map((time) => Number(time.toFixed(9))).join("_");
  }

  /**
   * All that does not depend on the range.
   * @param {Selection} selection
   * @param {Search} search
   */
  setData(selection, search) {
    this.timeline.setData(selection, search);
    this.heatMap?.setData(selection, search);
  }

  /**
   * @param {Selection} selection
   * @param {Clock} clock
   */
  show(selection, clock) {
    const view = this.view();
    const sight = { clock, range: selection.range, shown: shownTimes(this.profile, view) };
    const showsHeat = Boolean(this.heatMap) && view.heat !== "off";
    byId("report").classList.toggle("with-heat", showsHeat);
    byId("heat-map").hidden = byId("heat-caption").hidden = !showsHeat;
    byId("clock").textContent = clock.zone || "From the start";
    byId("zoom-time").hidden = !this.closerWindow();
    byId("all-time").hidden = sight.shown[1] - sight.shown[0] === this.profile.seconds;
    byId("time-note").textContent = describeLimits(selection);
    this.timeline.show(selection, sight, this.showResident(sight));
    this.heatMap?.show(sight);
    this.stalls?.show(view, clock, selection.owners.sets);
  }

  /**
   * Writes the caption of the line, and gives its sizes.
   * @param {Sight} sight
   */
  showResident({ range, shown }) {
    const { profile } = this;
    const resident = residentOf(profile, this.view().thread);
    const sizes = describeResident(resident, range ? timesOf(profile, range) : shown);
    const isSum = profile.residentCount > 1 && !resident?.processKey;
    byId("resident").hidden = !sizes;
    byId("resident").textContent = `Resident${isSum ? ", all processes" : ""}: ${sizes}`;
    return resident;
  }

  draw() {
    this.timeline.draw();
    this.heatMap?.draw();
  }
}
