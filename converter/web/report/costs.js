// The costs of functions, and of one function's callers, callees and lines.

import { eachCallee } from "./selection.js";

/** @import { Selection, Weights } from "./selection.js" */

/**
 * @typedef {{self: Float64Array, total: Float64Array}} Costs by function, or by site
 *
 * @typedef {object} Listing
 * @property {ArrayLike<number> | null} list of nodes, in order; null for all
 * @property {ArrayLike<number>} keys one for each; 0 leaves the node out
 */

/**
 * Adds up the nodes by key. A node below another with the same key is already in that one's total,
 * which is what keeps recursion from counting twice.
 * @param {Selection} selection
 * @param {Weights} weights
 * @param {number} keyCount
 * @param {Listing} listing
 * @returns {Costs}
 */
function addUp({ profile: { nodes }, shown }, weights, keyCount, { list, keys }) {
  const self = new Float64Array(keyCount);
  const total = new Float64Array(keyCount);
  const countedUpTo = new Int32Array(keyCount);
  for (let i = 0; i < keys.length; i++) {
    const node = list ? list[i] : i;
    const key = keys[i];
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
 * @param {Listing} listing
 */
function addUpSides(selection, keyCount, listing) {
  const { main, other, isComparison } = selection;
  return {
    main: addUp(selection, main, keyCount, listing),
    other: isComparison && other ? addUp(selection, other, keyCount, listing) : null,
  };
}

/** @typedef {ReturnType<typeof addUpSides>} Sides */

/** @param {Selection} selection */
export function functionCosts(selection) {
  const { functions, nodes } = selection.profile;
  return addUpSides(selection, functions.length, { list: null, keys: nodes.func });
}

/**
 * Callers and callees are by function. Lines are by the first site that has the file and line.
 * @param {Selection} selection
 * @param {number} chosen a function
 */
export function neighbourCosts(selection, chosen) {
  const { functions, sites, nodes } = selection.profile;
  const { func, parent, site: nodeSite } = nodes;
  const { shown } = selection;
  const lineKeys = new Int32Array(sites.length);
  const firstSites = new Map();

  sites.forEach((site, index) => {
    if (site.func !== chosen || !site.line) return;
    const place = `${site.line}:${site.file}`;
    if (!firstSites.has(place)) firstSites.set(place, index);
    lineKeys[index] = firstSites.get(place);
  });
  /** @type {number[]} */
  const found = [];
  /** @type {number[]} */
  const below = [];
  for (let node = func.indexOf(chosen); node > 0; node = func.indexOf(chosen, node + 1)) {
    if (shown[node] !== node) continue;
    found.push(node);
    eachCallee(selection, node, (callee) => below.push(callee));
  }
  const [own, called] = [found, below].map((list) => Int32Array.from(list).sort());
  const callerFuncs = own.map((node) => func[shown[parent[node]]]);
  const callers = { list: own, keys: callerFuncs.map((id) => (functions[id].isGroup ? 0 : id)) };
  const callees = { list: called, keys: called.map((node) => func[node]) };
  const lines = { list: own, keys: own.map((node) => lineKeys[nodeSite[node]]) };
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
