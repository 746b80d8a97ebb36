// A function's source with the cost of each line, if the file was made with --source.
// export/html/excerpts.c chooses the lines.

import { mayBeMore } from "./bounds.js";
import { costCell } from "./cells.js";
import { keysInUse, neighbourCosts } from "./costs.js";
import { byId, make } from "./dom.js";
import { formatAmount, shorten } from "./format.js";
import { abbreviate } from "./names.js";

/** @import { Costs, Sides } from "./costs.js" */
/** @import { Profile, Site } from "./data.js" */
/** @import { Selection } from "./selection.js" */
/** @import { Change, View } from "./view.js" */

const WITHOUT_SOURCE = "To read these lines here, convert with --source.";
const TOO_COLD =
  "This file has the source only of its hottest functions and lines. stacktap annotate shows any.";
const MIXED_BUILDS = "Several builds of this function ran, and their lines may differ.";
const OF_AFTER =
  "The source and the costs are After's, since Before's lines may have had other numbers.";

/**
 * The lines of the site's file, and why they are missing or doubtful.
 * @param {Profile} profile
 * @param {Site} site
 */
function sourceOf({ source }, site) {
  const excerpt = source?.excerpts[site.excerpt - 1];
  const file = excerpt && source.files[excerpt.file];
  const doubts = [excerpt?.remark, file && excerpt.mixesBuilds && MIXED_BUILDS];
  return { file, doubts: doubts.flatMap((doubt) => doubt || []) };
}

/**
 * Of a comparison's two sides, the one whose source the file has.
 * @param {Selection} selection
 * @param {Sides} sides
 */
function laterSide({ showsBefore }, { main, other }) {
  return showsBefore && other ? other : main;
}

/**
 * Which of a function's lines can be opened, the hottest first, and what to say of them all.
 * @param {Selection} selection
 * @param {Sides} lines by site
 */
export function surveySource(selection, lines) {
  const { profile } = selection;
  const { total, self } = laterSide(selection, lines);
  const used = keysInUse(lines).sort((a, b) => total[b] - total[a] || self[b] - self[a]);
  if (!profile.source) return { readable: [], notes: used.length ? [WITHOUT_SOURCE] : [] };
  const notes = new Set();
  const readable = used.filter((key) => {
    const site = profile.sites[key];
    const { file, doubts } = sourceOf(profile, site);
    const isThere = file?.lines.some(([number]) => number === site.line);
    if (!total[key]) notes.add("A line that only Before has cannot be shown.");
    else for (const note of doubts.length || isThere ? doubts : [TOO_COLD]) notes.add(note);
    return total[key] && isThere;
  });
  return { readable, notes: /** @type {string[]} */ ([...notes]) };
}

/**
 * A row for each line that has a cost, or is near one that the function has in any view.
 * @param {Selection} selection
 * @param {Site} chosen
 * @param {Costs} costs by site
 * @param {Map<number, string>} texts by number
 */
function sourceRows(selection, chosen, costs, texts) {
  const { sites, functions, source } = selection.profile;
  const { func } = chosen;
  const reach = source?.context ?? 0;
  const numbers = new Set(functions[func].file === chosen.file ? [functions[func].line] : []);
  /** @type {Map<number, number>} */
  const keys = new Map();
  sites.forEach(({ excerpt, line }, key) => {
    if (excerpt !== chosen.excerpt) return;
    if (costs.total[key]) keys.set(line, key);
    for (let number = line - reach; number <= line + reach; number++) numbers.add(number);
  });
  const shown = [...numbers].filter((n) => texts.has(n) || keys.has(n)).sort((a, b) => a - b);
  const most = [...keys.values()].reduce((a, key) => Math.max(a, costs.total[key]), 0);
  const after = { ...selection, total: laterSide(selection, selection).total[0] };
  /** @type {(part: "self" | "total", key: number) => HTMLElement} */
  const cell = (part, key) =>
    costs[part][key]
      ? costCell(after, costs[part][key], mayBeMore(selection, func, part), most)
      : make("span", "cost");

  return shown.map((number, index) => {
    const key = keys.get(number) ?? 0;
    const text = texts.get(number);
    const code =
      text === undefined ? make("i", "aside", "not in this file") : make("code", "", text);
    const row = make(
      "div",
      "source-line",
      cell("total", key),
      cell("self", key),
      make("span", "aside", String(number)),
      code,
    );
    row.classList.toggle("after-gap", index > 0 && shown[index - 1] < number - 1);
    if (number === chosen.line) row.ariaCurrent = "true";
    return row;
  });
}

export class SourceView {
  dialog = /** @type {HTMLDialogElement} */ (byId("source"));

  /**
   * @param {() => View} view
   * @param {Change} change
   */
  constructor(view, change) {
    // The event comes late, when the dialog may be open again.
    this.dialog.addEventListener("close", () => {
      if (view().source && !this.dialog.open) change({ source: "" });
    });
  }

  /**
   * @param {Selection} selection
   * @param {number} key the site of the line to show; 0 for none
   */
  show(selection, key) {
    const { profile, metric, isComparison } = selection;
    const site = profile.sites[key] ?? profile.sites[0];
    const { file, doubts } = sourceOf(profile, site);
    if (!file) {
      this.dialog.close();
      return;
    }
    const costs = laterSide(selection, neighbourCosts(selection, site.func).lines);
    const total = formatAmount(laterSide(selection, selection).total[0], metric);
    const shares = `Costs are in “${metric.name}”, and shares are of the ${total} in this view.`;
    byId("source-heading").textContent = abbreviate(profile.functions[site.func].distinct, 200);
    byId("source-path").textContent = shorten(file.path, 400);
    byId("source-doubts").replaceChildren(...doubts.map((doubt) => make("p", "", doubt)));
    byId("source-note").textContent = isComparison ? `${OF_AFTER} ${shares}` : shares;
    const rows = document.createDocumentFragment();
    for (const row of sourceRows(selection, site, costs, new Map(file.lines))) rows.append(row);
    byId("source-lines").replaceChildren(rows);
    if (!this.dialog.open) this.dialog.showModal();
    byId("source-lines")
      .querySelector("[aria-current]")
      ?.scrollIntoView({ block: "center", inline: "start" });
  }
}
