// The costs of functions, and of one function's callers, callees and lines.

/** @import { Selection, Weights } from "./selection.js" */

/** @typedef {{self: Float64Array, total: Float64Array}} Costs by function, or by site */

/**
 * Adds up the nodes by key. A node below another with the same key is already in that one's total,
 * which is what keeps recursion from counting twice.
 * @param {Selection} selection
 * @param {Weights} weights
 * @param {number} keyCount
 * @param {Int32Array} keys by node; 0 leaves it out
 * @returns {Costs}
 */
function addUp({ profile: { nodes }, shown }, weights, keyCount, keys) {
  const self = new Float64Array(keyCount);
  const total = new Float64Array(keyCount);
  const countedUpTo = new Int32Array(keyCount);
  for (let node = 1; node < nodes.count; node++) {
    const key = keys[node];
    if (!key || shown[node] !== node) continue;
    self[key] += weights.self[node];
    if (node < countedUpTo[key]) continue;
    total[key] += weights.total[node];
    countedUpTo[key] = nodes.end[node];
  }
  return { self, total };
}

/**
 * The costs under `main` and, in a comparison, under `other`.
 * @param {Selection} selection
 * @param {number} keyCount
 * @param {Int32Array} keys
 */
function addUpSides(selection, keyCount, keys) {
  const { main, other, isComparison } = selection;
  return {
    main: addUp(selection, main, keyCount, keys),
    other: isComparison && other ? addUp(selection, other, keyCount, keys) : null,
  };
}

/** @typedef {ReturnType<typeof addUpSides>} Sides */

/** @param {Selection} selection */
export function functionCosts(selection) {
  const { functions, nodes } = selection.profile;
  return addUpSides(selection, functions.length, nodes.func);
}

/**
 * Callers and callees are by function. Lines are by the first site that has the file and line.
 * @param {Selection} selection
 * @param {number} chosen a function
 */
export function neighbourCosts(selection, chosen) {
  const { functions, sites, nodes } = selection.profile;
  const { count, func, parent } = nodes;
  const [callers, callees, lines] = [0, 1, 2].map(() => new Int32Array(count));
  const lineKeys = new Int32Array(sites.length);
  const firstSites = new Map();

  sites.forEach((site, index) => {
    if (site.func !== chosen || !site.line) return;
    const place = `${site.line}:${site.file}`;
    if (!firstSites.has(place)) firstSites.set(place, index);
    lineKeys[index] = firstSites.get(place);
  });
  for (let node = 1; node < count; node++) {
    const caller = func[selection.shown[parent[node]]];
    if (caller === chosen) callees[node] = func[node];
    if (func[node] !== chosen) continue;
    callers[node] = functions[caller].isGroup ? 0 : caller;
    lines[node] = lineKeys[nodes.site[node]];
  }
  return {
    callers: addUpSides(selection, functions.length, callers),
    callees: addUpSides(selection, functions.length, callees),
    lines: addUpSides(selection, sites.length, lines),
  };
}

/**
 * The keys that cost anything on either side.
 * @param {Sides} sides
 */
export function keysInUse({ main, other }) {
  const keys = [];
  for (let key = 1; key < main.total.length; key++)
    if (main.total[key] || other?.total[key]) keys.push(key);
  return keys;
}
