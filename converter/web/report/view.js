// What the reader has chosen to see. It lives in the URL's fragment, so a link brings it back.

/** @import { Profile } from "./data.js" */

/**
 * @typedef {ReturnType<typeof defaultView>} View
 * @typedef {(changes: Partial<View>, history?: "push" | "replace" | "none") => void} Change
 */

/** @param {Profile} profile */
export function defaultView(profile) {
  return {
    metric: profile.defaultMetric.name,
    thread: "", // a process's key, or "t" and an index of the threads
    range: "", // the first slice of time and the one after the last, as "3-10"
    focus: "",
    ignore: "",
    hide: "",
    search: "",
    direction: profile.inverted ? "inverted" : "top-down",
    widths: "after", // in a comparison
    zoom: "", // the sites from the root to the box, as "1.17.4"
    selected: "", // an index of the functions
    sort: "", // a column of the table, after "-" for the other way round
    theme: "",
  };
}

/** @param {Profile} profile */
export function readFragment(profile) {
  const given = new URLSearchParams(location.hash.slice(1));
  const entries = Object.entries(defaultView(profile));
  return /** @type {View} */ (
    Object.fromEntries(entries.map(([key, value]) => [key, given.get(key) ?? value]))
  );
}

/**
 * @param {Profile} profile
 * @param {View} view
 * @param {boolean} isStep whether the browser's Back button should undo it
 */
export function writeFragment(profile, view, isStep) {
  /** @type {Record<string, string>} */
  const defaults = defaultView(profile);
  const changed = Object.entries(view).filter(([key, value]) => value !== defaults[key]);
  const fragment = new URLSearchParams(changed).toString();
  if (fragment === location.hash.slice(1)) return;
  const address = new URL(location.href);
  address.hash = fragment;
  history[isStep ? "pushState" : "replaceState"](null, "", address);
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
  return from < to && to <= profile.slices ? [from, to] : null;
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
