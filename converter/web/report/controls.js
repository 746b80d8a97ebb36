// The toolbar, the buttons and the keys that work anywhere.

import { byId, inputById, make } from "./dom.js";
import { formatShare, shorten } from "./format.js";
import { exactPattern } from "./patterns.js";
import { metricOf, selectedOf } from "./view.js";

/** @import { Metric, Profile } from "./data.js" */
/** @import { Change, View } from "./view.js" */

const FILTER_FIELDS = /** @type {const} */ (["focus", "ignore", "hide"]);
const TEXT_FIELDS = /** @type {const} */ (["search", ...FILTER_FIELDS]);
const NO_FILTERS = { thread: "", range: "", focus: "", ignore: "", hide: "" };

/**
 * Options for each process and its threads, the costliest first.
 * @param {Profile} profile
 * @param {Metric} metric
 */
function threadOptions({ threads, rows }, metric) {
  const values = rows.values[metric.column];
  const costs = new Float64Array(threads.length);
  for (let row = 0; row < rows.count; row++) costs[rows.thread[row]] += values[row];
  const total = costs.reduce((a, b) => a + b, 0);
  /** @type {(text: string, cost: number, value: string) => HTMLOptionElement} */
  const option = (text, cost, value) => new Option(`${text} · ${formatShare(cost, total)}`, value);

  /** @type {Map<string, {name: string, cost: number, options: HTMLOptionElement[]}>} */
  const processes = new Map();
  for (const index of [...threads.keys()].sort((a, b) => costs[b] - costs[a])) {
    const { processKey, process, name } = threads[index];
    const entry = processes.get(processKey) ?? { name: process, cost: 0, options: [] };
    entry.cost += costs[index];
    entry.options.push(option(`\u2003${shorten(name, 80)}`, costs[index], `t${index}`));
    processes.set(processKey, entry);
  }
  return [...processes]
    .sort(([, a], [, b]) => b.cost - a.cost)
    .flatMap(([key, { name, cost, options }]) => [
      option(shorten(name, 80), cost, key),
      ...(options.length > 1 ? options : []),
    ]);
}

export class Controls {
  /** @type {Metric | null} the one that the threads' shares are of */
  metric = null;

  /**
   * @param {Profile} profile
   * @param {() => View} view
   * @param {Change} change
   */
  constructor(profile, view, change) {
    this.profile = profile;
    this.view = view;
    this.change = change;
    for (const { name } of profile.metrics) {
      const button = make("button", "", shorten(name, 30));
      button.setAttribute("value", name);
      byId("metric").append(button);
    }
    byId("thread").hidden = profile.threads.length < 2;
    byId("widths").hidden = !profile.noise;
    this.connectFields();
    this.connectButtons();
    addEventListener("keydown", (event) => this.press(event));
  }

  connectFields() {
    for (const key of TEXT_FIELDS)
      byId(key).addEventListener("input", () =>
        this.change({ [key]: inputById(key).value }, "replace"),
      );
    byId("thread").addEventListener("change", () =>
      this.change({ thread: inputById("thread").value }),
    );
    for (const key of ["metric", "direction", "widths"])
      for (const button of byId(key).querySelectorAll("button"))
        button.addEventListener("click", () => this.choose(key, button.value));
  }

  connectButtons() {
    /** @type {Record<string, () => void>} */
    const actions = {
      "reset-zoom": () => this.change({ zoom: "" }),
      "clear-range": () => this.change({ range: "" }),
      "clear-filters": () => this.change(NO_FILTERS),
      "open-quality": () => this.open("quality"),
      "open-help": () => this.open("help"),
      theme: () => this.switchTheme(),
    };
    for (const key of FILTER_FIELDS) actions[`${key}-selected`] = () => this.filterSelected(key);
    for (const [id, action] of Object.entries(actions)) byId(id).addEventListener("click", action);
    for (const dialog of document.querySelectorAll("dialog"))
      dialog.addEventListener("click", ({ target }) => {
        if (target === dialog || target === dialog.querySelector(".close")) dialog.close();
      });
  }

  /**
   * @param {string} key
   * @param {string} value
   */
  choose(key, value) {
    this.change(key === "direction" ? { direction: value, zoom: "" } : { [key]: value });
  }

  /**
   * Chooses the next of a group of buttons.
   * @param {string} key
   */
  cycle(key) {
    const buttons = [...byId(key).querySelectorAll("button")];
    const next = buttons.findIndex((button) => button.matches("[aria-pressed=true]")) + 1;
    this.choose(key, buttons[next % buttons.length].value);
  }

  /** @param {string} id */
  open(id) {
    /** @type {HTMLDialogElement} */ (byId(id)).showModal();
  }

  switchTheme() {
    const system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
    const next = (this.view().theme || system) === "dark" ? "light" : "dark";
    this.change({ theme: next === system ? "" : next }, "replace");
  }

  /**
   * Focus moves to the function. Ignore and hide gain it.
   * @param {"focus" | "ignore" | "hide"} key
   */
  filterSelected(key) {
    const view = this.view();
    const func = selectedOf(this.profile, view);
    if (!func) return;
    const pattern = exactPattern(this.profile.functions[func].distinct);
    if (key === "focus") this.change({ focus: pattern });
    else this.change({ [key]: view[key] ? `${view[key]}|${pattern}` : pattern, selected: "" });
  }

  /** Undoes one thing: the zoom, or else the search, the selection or the time range. */
  stepBack() {
    const view = this.view();
    const key = /** @type {const} */ (["zoom", "search", "selected", "range"]).find(
      (name) => view[name],
    );
    if (key) this.change({ [key]: "" });
  }

  /** @param {KeyboardEvent} event */
  press(event) {
    const { target, key } = event;
    const isCommand = event.ctrlKey || event.metaKey;
    if (event.altKey || (isCommand && key !== "f") || document.querySelector("dialog[open]"))
      return;
    if (!isCommand && target instanceof HTMLSelectElement) return;
    if (!isCommand && target instanceof HTMLInputElement) {
      if (key === "Escape") this.change({ [target.id]: "" }, "replace");
      if (key === "Escape" || key === "Enter") byId("graph").focus();
      return;
    }
    /** @type {Record<string, () => void>} */
    const actions = {
      "/": () => {
        byId("search").focus();
        inputById("search").select();
      },
      "?": () => this.open("help"),
      Escape: () => this.stepBack(),
      f: () => this.filterSelected("focus"),
      g: () => byId("graph").focus(),
      h: () => this.filterSelected("hide"),
      i: () => this.cycle("direction"),
      m: () => this.cycle("metric"),
      q: () => this.open("quality"),
      t: () => byId("table").focus(),
      x: () => this.filterSelected("ignore"),
    };
    const action = actions[isCommand ? "/" : key];
    if (!action) return;
    action();
    event.preventDefault();
  }

  /** @param {View} view */
  show(view) {
    const metric = metricOf(this.profile, view);
    const pressed = { metric: metric.name, direction: view.direction, widths: view.widths };
    for (const [key, value] of Object.entries(pressed))
      for (const button of byId(key).querySelectorAll("button"))
        button.setAttribute("aria-pressed", String(button.value === value));
    if (metric !== this.metric) {
      byId("thread").replaceChildren(new Option("All threads", ""));
      for (const option of threadOptions(this.profile, metric)) byId("thread").append(option);
    }
    this.metric = metric;
    for (const key of /** @type {const} */ (["thread", ...TEXT_FIELDS]))
      if (inputById(key).value !== view[key]) inputById(key).value = view[key];
    document.documentElement.dataset.theme = view.theme;
  }
}
