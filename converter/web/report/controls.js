// The toolbar, the buttons and the keys that work anywhere.

import { byId, inputById, make } from "./dom.js";
import { shorten } from "./format.js";
import { compilePattern, exactPattern } from "./patterns.js";
import { switchesOf } from "./states.js";
import { metricOf, selectedOf } from "./view.js";

/** @import { Profile } from "./data.js" */
/** @import { Graph } from "./graph.js" */
/** @import { Change, View } from "./view.js" */

const FILTER_FIELDS = /** @type {const} */ (["focus", "ignore", "hide"]);
const TEXT_FIELDS = /** @type {const} */ (["search", ...FILTER_FIELDS]);
const NO_FILTERS = {
  thread: "",
  where: "",
  range: "",
  focus: "",
  ignore: "",
  hide: "",
  idle: "shown",
};
/** Each one's value when it is on, and when it is off. */
const SWITCHES = { idle: ["hidden", "shown"], wakers: ["on", "off"], heat: ["on", "off"] };
const SWITCH_KEYS = /** @type {(keyof typeof SWITCHES)[]} */ (Object.keys(SWITCHES));

export class Controls {
  /**
   * @param {Profile} profile
   * @param {() => View} view
   * @param {Change} change
   * @param {Graph} graph
   */
  constructor(profile, view, change, graph) {
    this.profile = profile;
    this.view = view;
    this.change = change;
    this.graph = graph;
    this.switches = new Map(profile.metrics.map((metric) => [metric, switchesOf(profile, metric)]));
    for (const { name } of profile.metrics) {
      const button = make("button", "", shorten(name, 30));
      button.setAttribute("value", name);
      byId("metric").append(button);
    }
    byId("widths").hidden = !profile.qualityBefore;
    this.connectFields();
    this.connectButtons();
    addEventListener("keydown", (event) => this.press(event));
  }

  connectFields() {
    for (const key of TEXT_FIELDS)
      byId(key).addEventListener("input", () => this.change({ [key]: inputById(key).value }, key));
    byId("thread").addEventListener("change", () =>
      this.change({ thread: inputById("thread").value }),
    );
    byId("group").addEventListener("change", () => this.choose("group", inputById("group").value));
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
      "holds-source": () => {
        this.open("quality");
        byId("findings").lastElementChild?.scrollIntoView();
      },
      "open-help": () => this.open("help"),
      theme: () => this.switchTheme(),
    };
    for (const key of FILTER_FIELDS)
      actions[`${key}-selected`] = () => this.filterBy(key, selectedOf(this.profile, this.view()));
    for (const key of SWITCH_KEYS)
      actions[key] = () =>
        this.change({ [key]: SWITCHES[key][Number(this.view()[key] === SWITCHES[key][0])] });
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
    const movesBoxes = key === "direction" || key === "group";
    this.change({ [key]: value, ...(movesBoxes && { zoom: "" }) });
  }

  cycleGroup() {
    const { options, selectedIndex } = /** @type {HTMLSelectElement} */ (byId("group"));
    if (options.length > 1)
      this.choose("group", options[(selectedIndex + 1) % options.length].value);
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

  /**
   * Clicks the first of the buttons that is shown.
   * @param {string[]} ids
   */
  click(...ids) {
    ids
      .map(byId)
      .find((button) => button.checkVisibility())
      ?.click();
  }

  /** @param {string} id */
  open(id) {
    /** @type {HTMLDialogElement} */ (byId(id)).showModal();
  }

  switchTheme() {
    const system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
    const next = (this.view().theme || system) === "dark" ? "light" : "dark";
    this.change({ theme: next === system ? "" : next });
  }

  /**
   * Focus moves to the function. Ignore and hide gain it.
   * @param {"focus" | "ignore" | "hide"} key
   * @param {number} func 0 for none
   */
  filterBy(key, func) {
    if (!func) return;
    const view = this.view();
    const pattern = exactPattern(this.profile.functions[func].distinct);
    const earlier = key === "focus" ? "" : compilePattern(this.profile, view[key]).source;
    const leaves = key !== "focus" && func === selectedOf(this.profile, view);
    this.change({
      [key]: earlier ? `${earlier}|${pattern}` : pattern,
      selected: leaves ? "" : view.selected,
    });
  }

  /** Undoes one thing: the zoom, or else the search, the selection, the range or the window. */
  stepBack() {
    const view = this.view();
    const key = /** @type {const} */ (["zoom", "search", "selected", "range", "window"]).find(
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
      if (key === "Escape") this.change({ [target.id]: "" });
      if (key === "Escape" || key === "Enter") byId("graph").focus();
      return;
    }
    const outlined = this.graph.pointedFunction() ?? selectedOf(this.profile, this.view());
    /** @type {Record<string, () => void>} */
    const actions = {
      "/": () => {
        byId("search").focus();
        inputById("search").select();
      },
      "?": () => this.open("help"),
      Escape: () => this.stepBack(),
      b: () => this.cycleGroup(),
      c: () => this.click("open-source"),
      d: () => this.click("idle"),
      f: () => this.filterBy("focus", outlined),
      g: () => byId("graph").focus(),
      h: () => this.filterBy("hide", outlined),
      i: () => this.cycle("direction"),
      l: () => this.click("open-labels"),
      m: () => this.cycle("metric"),
      q: () => this.open("quality"),
      s: () => [...byId("stalls").querySelectorAll("button")].find((row) => !row.tabIndex)?.focus(),
      t: () => byId("table").focus(),
      w: () => this.click("wakers"),
      x: () => this.filterBy("ignore", outlined),
      z: () => this.click("zoom-time", "all-time"),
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
    for (const key of /** @type {const} */ (["thread", ...TEXT_FIELDS]))
      if (inputById(key).value !== view[key]) inputById(key).value = view[key];
    for (const key of SWITCH_KEYS)
      byId(key).setAttribute("aria-checked", String(view[key] === SWITCHES[key][0]));
    for (const [id, applies] of Object.entries(this.switches.get(metric) ?? {}))
      byId(id).hidden = !applies;
    document.documentElement.dataset.theme = view.theme;
  }
}
