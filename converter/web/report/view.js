// What the reader has chosen to see. It lives in the URL's fragment, so a link brings it back.

/** @import { Profile } from "./data.js" */

/**
 * @typedef {ReturnType<typeof defaultView>} View
 * @typedef {(changes: Partial<View>, run?: string) => void} Change
 *   Each is a step for the Back button. Changes in a row that name the same `run`, as typing does,
 *   are one step.
 */

/** The `run` of a change that is not yet final, or that came from the address. */
export const PREVIEW = "preview";

/** @param {Profile} profile */
export function defaultView(profile) {
  return {
    metric: profile.defaultMetric.name,
    thread: "", // a process's key, or "t" and an index of the threads
    where: "", // a line for each picked label, as KEY=VALUE; in the address, a parameter for each
    group: "", // a label's key, in place of the file's own grouping
    range: "", // the edges of the slices of time, as "3-10"
    window: "", // the seconds that the timeline shows, as "60_80.5"
    clock: "", // UTC, "local" or "elapsed"
    heat: "on",
    idle: "shown",
    wakers: profile.showsWakers ? "on" : "off",
    focus: "",
    ignore: "",
    hide: "",
    search: "",
    direction: profile.inverted ? "inverted" : "top-down",
    widths: "after", // in a comparison
    zoom: "", // the sites from the root to the box, hidden ones too, as "1.17.4"
    selected: "", // an index of the functions
    source: "", // the site of the line whose source is open
    sort: "", // a column of the table, after "-" for the other way round
    theme: "",
  };
}

/** @param {Profile} profile */
export function readFragment(profile) {
  const given = new URLSearchParams(location.hash.slice(1));
  given.set("where", given.getAll("where").join("\n"));
  const entries = Object.entries(defaultView(profile));
  return /** @type {View} */ (
    Object.fromEntries(entries.map(([key, value]) => [key, given.get(key) ?? value]))
  );
}

/** Keeps the browser's history. */
export class Steps {
  /** That of the newest step, while more may join it. */
  run = "";

  /** @param {Profile} profile */
  constructor(profile) {
    /** @type {Record<string, string>} */
    this.defaults = defaultView(profile);
    for (const type of ["popstate", "focusout"]) addEventListener(type, () => (this.run = ""));
  }

  /**
   * @param {View} view
   * @param {string} run
   */
  write(view, run) {
    const changed = Object.entries(view).filter(([key, value]) => value !== this.defaults[key]);
    const fragment = new URLSearchParams(
      changed.flatMap(([key, value]) => value.split("\n").map((line) => [key, line])),
    ).toString();
    if (run === PREVIEW || fragment === location.hash.slice(1)) return;
    const address = new URL(location.href);
    address.hash = fragment;
    history[run && run === this.run ? "replaceState" : "pushState"](null, "", address);
    this.run = run;
  }
}

/**
 * @param {Profile} profile
 * @param {View} view
 */
export function metricOf(profile, view) {
  return profile.metrics.find(({ name }) => name === view.metric) ?? profile.defaultMetric;
}

/**
 * @param {Profile} profile
 * @param {View} view
 * @returns {[number, number] | null}
 */
export function rangeOf(profile, view) {
  const [from, to] = view.range.split("-").map((text) => parseInt(text));
  const runs = [[0, profile.slices], ...profile.closeUps];
  return from < to && runs.some(([first, last]) => from >= first && to <= last) ? [from, to] : null;
}

/**
 * @param {Profile} profile
 * @param {View} view
 * @returns {[number, number]} in seconds from the start
 */
export function shownTimes({ seconds, finestSeconds }, view) {
  const [from, to] = view.window.split("_").map(Number);
  const end = Math.min(to, seconds);
  return from >= 0 && end - from >= finestSeconds ? [from, end] : [0, seconds];
}

/**
 * The selected function, or 0.
 * @param {Profile} profile
 * @param {View} view
 */
export function selectedOf(profile, view) {
  const index = Number(view.selected);
  return profile.functions[index]?.isGroup === false ? index : 0;
}
