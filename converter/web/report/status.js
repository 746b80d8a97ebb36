// Says in words what the graph shows: its total, its colours, and why it may be empty.

import { atLeast } from "./bounds.js";
import { byId, inputById, make } from "./dom.js";
import { formatAmount, formatGrowth, formatKind, formatShare, shorten } from "./format.js";
import { describeLabelLimits } from "./labels.js";
import { timesOf } from "./slices.js";
import { sidesOf } from "./verdicts.js";

/** @import { Clock } from "./clock.js" */
/** @import { Search, Selection } from "./selection.js" */
/** @import { View } from "./view.js" */

const SPAN_NOTE =
  "Spans that run side by side each count in full. So a Total, which adds up a span and all below it, can be longer than the span lasted.";

/** @param {Selection} selection */
function describeTotal(selection) {
  const { metric, total, unfilteredTotal, other } = selection;
  if (selection.isComparison && other) {
    const { before, after } = sidesOf(selection, total, other.total[0]);
    const sides = `${formatAmount(before, metric)} → ${formatAmount(after, metric)}`;
    return before === after ? sides : `${sides} (${formatGrowth(before, after)})`;
  }
  const amount = formatAmount(total, metric);
  if (total === unfilteredTotal) return amount;
  const isBound = selection.doubtfulTotal > 0;
  const share = formatShare(total, unfilteredTotal);
  return `${atLeast(isBound, amount)}, ${atLeast(isBound, share)} of the profile`;
}

/**
 * @param {Selection} selection
 * @param {View} view
 */
function describeEmptiness(selection, view) {
  const { profile, metric, unfilteredTotal, patterns, range } = selection;
  if (selection.doubtfulTotal) return "All that may pass these filters is in [pruned] frames.";
  if (!unfilteredTotal) {
    const values = metric.countsSamples ? "samples" : `“${metric.name}” values`;
    const notes = profile.quality.notes.map((note) => `Note: ${note}`);
    return [`This profile has no ${values}.`, ...notes].join("\n");
  }
  const focus = `Focus “${shorten(view.focus, 80)}”`;
  if (patterns.focus.matches?.includes(1) === false) return `${focus} matches no function.`;
  const filters = [
    view.thread && "the chosen thread",
    view.where && "the picked labels",
    range && "the time range",
    selection.hidesIdle && "hiding idle waits",
    patterns.focus.matches && focus,
    patterns.ignore.matches && `Ignore “${shorten(view.ignore, 80)}”`,
  ].filter(Boolean);
  return `Nothing is left by ${filters.join(" and ")}.`;
}

/** @param {Selection} selection */
function legendEntries({ profile, metric, waits }) {
  if (metric.comparison)
    return [
      ["slower", metric.comparison.rise],
      ["group", "within noise"],
      ["faster", metric.comparison.fall],
    ];
  const used = new Set(profile.sites.map(({ kind }) => kind));
  const kinds = profile.kinds.filter((kind) => kind !== "group" && used.has(kind));
  const states = waits.map(({ name }) => [name, name]);
  if (waits.length > 1 && waits[0].state) states.push(["waiting", "waiting in several states"]);
  return [...kinds.map((kind) => [kind, formatKind(kind)]), ...states];
}

/** @param {string} line of a comparison's lead */
function isFault(line) {
  return line.startsWith("Fault in ");
}

/** @param {Selection} selection */
function showLead({ metric }) {
  if (!metric.comparison) return;
  const [before, after, ...rest] = metric.comparison.lead.filter((line) => !isFault(line));
  byId("summary").textContent = `${before} · ${after}`;
  byId("rule").textContent = rest.join(" ");
}

/** @param {Selection} selection */
function describePruning({ metric, total, prunedTotal, doubtfulTotal }) {
  if (doubtfulTotal)
    return `Up to ${formatAmount(doubtfulTotal, metric)} more may belong in this view, but the filters cannot see inside [pruned] frames. Figures are lower bounds, and shares are of what is shown. For exact ones, give the filters to stacktap convert.`;
  if (prunedTotal)
    return `${formatShare(prunedTotal, total)} of this view passes through [pruned] frames. A figure with ≥ may lack what is inside them.`;
  return "";
}

/**
 * @param {Selection} selection
 * @param {Search} search
 */
function showNotices(selection, search) {
  const notices = (selection.metric.comparison?.lead ?? [])
    .filter(isFault)
    .map((line) => make("p", "error", line));
  for (const [id, { error }] of Object.entries({ search, ...selection.patterns })) {
    inputById(id).setAttribute("aria-invalid", String(error !== ""));
    const field = id[0].toUpperCase() + id.slice(1);
    const text = `${field} is not a regular expression (${error}), nor part of a name, so it is not applied.`;
    if (error) notices.push(make("p", "error", text));
  }
  for (const text of [describePruning(selection), ...describeLabelLimits(selection)])
    if (text) notices.push(make("p", "", text));
  if (selection.profile.functions.some(({ kind }) => kind === "span"))
    notices.push(make("p", "", SPAN_NOTE));
  byId("notices").replaceChildren(...notices);
}

/**
 * @param {Selection} selection
 * @param {Search} search
 */
function describeMatches({ total }, search) {
  if (!search.matches) return "";
  if (!search.total) return search.mayMiss ? "none outside [pruned]" : "no match";
  return atLeast(search.mayMiss && search.total < total, formatShare(search.total, total));
}

/**
 * @param {Selection} selection
 * @param {Search} search
 * @param {View} view
 * @param {Clock} clock
 */
export function showStatus(selection, search, view, clock) {
  const { profile, total, range } = selection;
  byId("total").textContent = describeTotal(selection);
  byId("matched").textContent = describeMatches(selection, search);
  byId("range").textContent = range ? clock.formatSpan(timesOf(profile, range)) : "";
  byId("clear-range").hidden = !range;
  byId("empty").hidden = total > 0;
  byId("empty-cause").textContent = total ? "" : describeEmptiness(selection, view);
  byId("clear-filters").hidden = !selection.unfilteredTotal;
  byId("legend").replaceChildren(
    ...legendEntries(selection).map(([colour, text]) =>
      make("li", "", make("i", `swatch ${colour}`), text),
    ),
  );
  showLead(selection);
  showNotices(selection, search);
}
