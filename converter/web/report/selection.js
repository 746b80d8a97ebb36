// Applies the metric, the thread, the labels, the range, the switches, focus, ignore and hide.

import { mayMatchPruned } from "./bounds.js";
import { judgeStacks, keptRows, shownNodes, stacksWith } from "./filters.js";
import { pickedSets, picksOf, valuesBySet } from "./labels.js";
import { compilePattern } from "./patterns.js";
import { valuesIn } from "./slices.js";
import { stateOf, statesIn } from "./states.js";
import { metricOf, rangeOf } from "./view.js";

/** @import { Profile } from "./data.js" */
/** @import { LabelKey } from "./labels.js" */
/** @import { View } from "./view.js" */

/**
 * @typedef {{self: Float64Array, total: Float64Array}} Weights by node
 * @typedef {ReturnType<typeof select>} Selection
 * @typedef {ReturnType<typeof searchIn>} Search
 */

/**
 * @param {Profile} profile
 * @param {{values: Float64Array, scale: number}} column
 * @param {{kept: Uint8Array, shown: Int32Array, range: [number, number] | null}} filters
 * @returns {Weights}
 */
function weigh(profile, { values, scale }, { kept, shown, range }) {
  const { rows, nodes } = profile;
  const parts = valuesIn(profile, values, range);
  const self = new Float64Array(nodes.count);
  for (let row = 0; row < rows.count; row++)
    if (kept[row]) self[shown[rows.node[row]]] += parts[row] * scale;
  const total = self.slice();
  const parent = nodes.parent;
  for (let node = nodes.count - 1; node > 0; node--) total[parent[node]] += total[node];
  return { self, total };
}

/** @param {Float64Array} values */
function sumOf(values) {
  let sum = 0;
  for (let i = 0; i < values.length; i++) sum += values[i];
  return sum;
}

/**
 * The total of the stacks that have one of the functions. Each counts once.
 * @param {Profile} profile
 * @param {Weights} weights
 * @param {Uint8Array} matches by function
 */
function totalWith({ nodes: { count, func, end } }, { total }, matches) {
  let sum = 0;
  for (let node = 1; node < count; node = matches[func[node]] ? end[node] : node + 1)
    if (matches[func[node]]) sum += total[node];
  return sum;
}

/**
 * @param {Profile} profile
 * @param {Weights} weights
 * @param {Uint8Array} matches by function
 */
function selfOf({ nodes: { count, func } }, { self }, matches) {
  let sum = 0;
  for (let node = 1; node < count; node++) if (matches[func[node]]) sum += self[node];
  return sum;
}

/**
 * The waiting part, for each state that the kept rows have at any time.
 * @param {Profile} profile
 * @param {Float64Array} values by row
 * @param {Parameters<typeof weigh>[2]} filters
 */
function weighWaits(profile, values, filters) {
  const { kind } = profile.rows;
  return statesIn(profile, values, filters.kept).map((state) => {
    const kept = new Uint8Array(kind.length);
    for (let row = 0; row < kept.length; row++)
      if (stateOf(kind[row]) === state) kept[row] = filters.kept[row];
    const weights = weigh(profile, { values, scale: 1 }, { ...filters, kept });
    return { state, name: profile.states[state], ...weights };
  });
}

/**
 * `main` gives the widths. In a comparison, `other` is the other profile.
 * @param {Profile} whole
 * @param {View} view
 */
export function select(whole, view) {
  const node = view.wakers === "on" ? whole.rows.woken : whole.rows.node;
  const profile = { ...whole, rows: { ...whole.rows, node } };
  const hidesIdle = view.idle === "hidden";
  const picks = picksOf(profile, view.where);
  const owners = { choice: view.thread, sets: pickedSets(profile, picks), hidesIdle };
  const metric = metricOf(profile, view);
  const [focus, ignore, hide] = [view.focus, view.ignore, view.hide].map((text) =>
    compilePattern(profile, text),
  );
  const markers = Uint8Array.from(profile.functions, ({ kind }) => Number(kind === "pruned"));
  // Hidden, it would pass its callees off as those of its caller.
  hide.matches?.forEach((isHidden, func, matches) => (matches[func] = isHidden & ~markers[func]));
  const { passing, doubtful } = judgeStacks(profile, markers, focus, ignore);
  const filters = {
    passing,
    kept: keptRows(profile, owners, passing),
    shown: shownNodes(profile, hide.matches),
    range: rangeOf(profile, view),
  };
  const isComparison = metric.before !== undefined;
  const showsBefore = isComparison && view.widths === "before";
  const { values } = profile.rows;
  const columns = [
    { values: values[metric.column], scale: 1 },
    { values: values[metric.before ?? metric.waiting ?? -1], scale: metric.beforeScale ?? 1 },
  ];
  const [mainColumn, otherColumn] = showsBefore ? columns.reverse() : columns;
  const main = weigh(profile, mainColumn, filters);
  const inDoubt = doubtful && { ...filters, kept: keptRows(profile, owners, doubtful) };
  const isPruned = markers.includes(1);

  return {
    ...filters,
    profile,
    metric,
    patterns: { focus, ignore, hide },
    isComparison,
    showsBefore,
    hidesIdle,
    picks,
    /** By node, if the filters cannot judge some stacks. */
    doubtful,
    owners,
    isFiltered: Boolean(
      view.thread || view.where || focus.matches || ignore.matches || hide.matches,
    ),
    values: mainColumn.values,
    otherValues: otherColumn.values,
    main,
    other: isComparison ? weigh(profile, otherColumn, filters) : null,
    waits: metric.waiting === undefined ? [] : weighWaits(profile, otherColumn.values, filters),
    total: main.total[0],
    unfilteredTotal: sumOf(valuesIn(profile, mainColumn.values, null)),
    prunedTotal: isPruned ? totalWith(profile, main, markers) : 0,
    prunedSelf: isPruned ? selfOf(profile, main, markers) : 0,
    /** Of the pruned stacks that are left out because they may not pass the filters. */
    doubtfulTotal: inDoubt ? weigh(profile, mainColumn, inDoubt).total[0] : 0,
  };
}

/**
 * @param {Selection} selection
 * @param {string} text
 */
export function searchIn({ profile, main, patterns, prunedTotal }, text) {
  const pattern = compilePattern(profile, text);
  const { matches, error } = pattern;
  if (!matches) return { matches, error, total: 0, stacks: null, mayMiss: false };
  const mayMiss = prunedTotal > 0 && mayMatchPruned(profile, pattern);
  patterns.hide.matches?.forEach((isHidden, func) => (matches[func] &= 1 - isHidden));
  const total = totalWith(profile, main, matches);
  return { matches, error, total, stacks: stacksWith(profile, matches), mayMiss };
}

/**
 * Visits a node's children and, in place of those that are hidden, theirs.
 * @param {Selection} selection
 * @param {number} caller
 * @param {(node: number) => void} visit
 */
export function eachCallee({ profile: { nodes }, shown }, caller, visit) {
  for (let node = caller + 1; node < nodes.end[caller];) {
    const isShown = shown[node] === node;
    if (isShown) visit(node);
    node = isShown ? nodes.end[node] : node + 1;
  }
}

/**
 * By thread: the sum of the values that pass the other filters.
 * @param {Selection} selection
 */
export function costsOfThreads({ profile, values, passing, range, owners }) {
  const { count, thread } = profile.rows;
  const kept = keptRows(profile, { ...owners, choice: "" }, passing);
  const parts = valuesIn(profile, values, range);
  const costs = new Float64Array(profile.threads.length);
  for (let row = 0; row < count; row++) if (kept[row]) costs[thread[row]] += parts[row];
  return costs;
}

/**
 * By value of the key, with 0 for none: the sum of what passes the other filters. In a comparison
 * there is one for each side, the earlier first.
 * @param {Selection} selection
 * @param {LabelKey} key
 */
export function costsOfLabel({ profile, metric, passing, range, owners, picks }, key) {
  const { count, labels, values } = profile.rows;
  const otherPicks = picks.filter((pick) => pick.key !== key);
  const kept = keptRows(profile, { ...owners, sets: pickedSets(profile, otherPicks) }, passing);
  const valueOf = valuesBySet(profile, key);
  /** @param {number} column */
  const addUp = (column, scale = 1) => {
    const parts = valuesIn(profile, values[column], range);
    const costs = new Float64Array(profile.labels.texts.length);
    for (let row = 0; row < count; row++)
      if (kept[row]) costs[valueOf[labels[row]]] += parts[row] * scale;
    return costs;
  };
  const before = metric.before === undefined ? [] : [addUp(metric.before, metric.beforeScale)];
  return [...before, addUp(metric.column)];
}
