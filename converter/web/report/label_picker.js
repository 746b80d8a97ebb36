// The dialog in which labels are picked, the chips that show the picks, and the choice of groups.

import { atLeast } from "./bounds.js";
import { byId, inputById, make, makeButton, withBar } from "./dom.js";
import { formatCount, formatGrowth, formatShare, formatValue, shorten } from "./format.js";
import { describeOther, picksOf, usefulKeys, whereOf } from "./labels.js";
import { costsOfLabel } from "./selection.js";

/** @import { Profile } from "./data.js" */
/** @import { LabelKey } from "./labels.js" */
/** @import { Selection } from "./selection.js" */
/** @import { Change, View } from "./view.js" */

/** @typedef {{text: string, name: string, size: number, cell: () => HTMLElement}} Value */

const LISTED_VALUES = 200;

/**
 * @param {LabelKey} key
 * @param {string} text
 */
function valueName({ name }, text) {
  return text || `(no ${name})`;
}

/**
 * @param {Selection} selection
 * @param {number[]} sides one cost, or in a comparison two
 * @param {number} total
 */
function valueCell({ metric, doubtful }, sides, total) {
  const amounts = sides.map((cost) => atLeast(Boolean(doubtful), formatValue(cost, metric)));
  const aside =
    sides.length > 1
      ? make("span", "", formatGrowth(sides[0], sides[1]))
      : withBar(make("span", "", formatShare(sides[0], total)), sides[0] / total);
  return make("span", "cost", make("span", "", amounts.join(" → ")), aside);
}

/**
 * The first stands for having none.
 * @param {Selection} selection
 * @param {LabelKey} key
 * @returns {Value[]}
 */
function valuesOf(selection, key) {
  const costs = costsOfLabel(selection, key);
  const total = costs[0].reduce((a, b) => a + b);
  return [0, ...key.values].map((value) => {
    const text = selection.profile.labels.texts[value];
    const sides = costs.map((side) => side[value]);
    const cell = () => valueCell(selection, sides, total);
    return { text, name: valueName(key, text), size: Math.max(...sides), cell };
  });
}

export class LabelPicker {
  /** @type {Selection | null} */
  selection = null;
  /** @type {Value[]} of the key that is shown */
  values = [];
  /** @type {string[]} the values that the search leaves, the costliest first */
  found = [];
  dialog = /** @type {HTMLDialogElement} */ (byId("labels"));

  /**
   * @param {Profile} profile
   * @param {() => View} view
   * @param {Change} change
   */
  constructor(profile, view, change) {
    const { grouping, isGroupedByLabel } = profile;
    this.profile = profile;
    this.view = view;
    this.change = change;
    this.keys = usefulKeys(profile);
    this.key = this.keys[0];
    const groups = this.keys
      .filter(({ name }) => !isGroupedByLabel || name !== grouping)
      .map(({ name }) => new Option(`By ${shorten(name, 80)}`, name));
    byId("group").append(new Option(grouping ? `By ${grouping}` : "No groups", ""), ...groups);
    byId("group").hidden = !groups.length;
    byId("open-labels").hidden = !this.keys.length;
    byId("label-keys").append(
      ...this.keys.map((key) => makeButton("", () => this.turnTo(key), shorten(key.name, 30))),
    );
    byId("open-labels").addEventListener("click", () => this.open());
    byId("label-search").addEventListener("input", () => this.listValues());
    byId("pick-found").addEventListener("click", () =>
      this.pick([...this.picked(), ...this.found]),
    );
    byId("pick-none").addEventListener("click", () => this.pick([]));
    this.dialog.addEventListener("keydown", (event) => this.press(event));
  }

  open() {
    const { left, bottom } = byId("open-labels").getBoundingClientRect();
    this.dialog.style.setProperty("--left", `${left}px`);
    this.dialog.style.setProperty("--top", `${Math.max(bottom, 0) + 6}px`);
    this.dialog.showModal();
    this.turnTo(this.key);
  }

  /** @param {LabelKey} key */
  turnTo(key) {
    this.key = key;
    inputById("label-search").value = "";
    byId("label-search").focus();
    [...byId("label-keys").children].forEach((button, index) =>
      button.setAttribute("aria-pressed", String(this.keys[index] === key)),
    );
    this.weighValues();
    byId("label-values").scrollTo(0, 0);
  }

  picked() {
    const picks = picksOf(this.profile, this.view().where);
    return picks.find(({ key }) => key === this.key)?.texts ?? new Set();
  }

  /** @param {string[]} texts all that the key is to have */
  pick(texts, key = this.key) {
    const others = picksOf(this.profile, this.view().where).filter(
      (pick) => pick.key.name !== key.name,
    );
    this.change({ where: whereOf([...others, { key, texts: new Set(texts) }]) });
  }

  /** @param {string} text */
  toggle(text) {
    const texts = this.picked();
    if (!texts.delete(text)) texts.add(text);
    this.pick([...texts]);
  }

  /** @param {KeyboardEvent} event */
  press(event) {
    const search = inputById("label-search");
    const stops = [search, ...byId("label-values").querySelectorAll("button")];
    const at = stops.findIndex((stop) => stop === event.target);
    const step = { ArrowUp: -1, ArrowDown: 1 }[event.key];
    const turn = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
    const { keys } = this;
    if (event.altKey) return;
    if (step) stops[at + step]?.focus();
    else if (turn && (at || !search.value))
      this.turnTo(keys[(keys.indexOf(this.key) + turn + keys.length) % keys.length]);
    else if (event.key === "Enter" && !at && this.found.length) this.toggle(this.found[0]);
    else return;
    event.preventDefault();
  }

  /** A value's cost follows every filter but its own key's, so that a pick moves no row. */
  weighValues() {
    if (!this.selection || !this.dialog.open) return;
    this.values = valuesOf(this.selection, this.key);
    this.listValues();
  }

  listValues() {
    const { key } = this;
    const picked = this.picked();
    const sought = inputById("label-search").value.toLowerCase();
    /** @param {Value} value */
    const isSought = ({ name }) => Number(name.toLowerCase() === sought);
    const found = this.values
      .filter(({ text, size }) => text || size || picked.has(text))
      .filter(({ name }) => name.toLowerCase().includes(sought))
      .sort((a, b) => isSought(b) - isSought(a) || b.size - a.size);
    const listsPicks = picked.size < LISTED_VALUES;
    const rows = found
      .filter(({ text }, index) => index < LISTED_VALUES || (listsPicks && picked.has(text)))
      .map(({ text, name, cell }) => {
        const label = make("span", "function", make("span", "", shorten(name, 200)));
        const row = makeButton("row", () => this.toggle(text), label, cell());
        label.title = text;
        row.role = "checkbox";
        row.ariaChecked = String(picked.has(text));
        return row;
      });
    const list = byId("label-values");
    const focused = [...list.children].findIndex((row) => row === document.activeElement);
    list.replaceChildren(...rows);
    rows[focused]?.focus({ preventScroll: true });

    const unlisted = found.length - rows.length;
    const more = unlisted ? `${formatCount(unlisted)} more: type to find them.` : "";
    this.found = found.map(({ text }) => text);
    byId("label-note").textContent =
      `${found.length ? more : "No value has that text."} ${describeOther(this.profile, key)}`.trim();
    byId("pick-found").textContent = `Pick these ${formatCount(found.length)}`;
    byId("pick-found").hidden = !sought || found.length < 2;
    byId("pick-none").hidden = !picked.size;
  }

  /** @param {Selection} selection */
  show(selection) {
    this.selection = selection;
    const groups = /** @type {HTMLSelectElement} */ (byId("group"));
    groups.value = this.view().group;
    groups.selectedIndex = Math.max(groups.selectedIndex, 0);
    byId("picks").replaceChildren(
      ...selection.picks.map(({ key, texts }) => {
        const names = [...texts].map((text) => shorten(valueName(key, text), 80));
        const what = names.length > 3 ? `${formatCount(names.length)} values` : names.join(", ");
        const text = make("span", "", `${shorten(key.name, 30)}: ${what}`);
        const chip = makeButton("chip", () => this.pick([], key), text, "×");
        chip.title = shorten(`Clear ${names.join(", ")}`, 1000);
        return chip;
      }),
    );
    this.weighValues();
  }
}
