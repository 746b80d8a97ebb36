// Which nodes and rows pass the choice of threads and labels, Focus, Ignore and Hide.

import { mayMatchPruned } from "./bounds.js";
import { KIND_IDLE } from "./states.js";

/** @import { Profile } from "./data.js" */
/** @import { Pattern } from "./patterns.js" */

/**
 * By node: whether its stack has one of the functions.
 * @param {Profile} profile
 * @param {Uint8Array} matches by function
 */
export function stacksWith({ nodes: { count, parent, func } }, matches) {
  const found = new Uint8Array(count);
  for (let node = 1; node < count; node++) found[node] = found[parent[node]] | matches[func[node]];
  return found;
}

/**
 * By node: itself or, if it is hidden, its nearest caller that is not.
 * @param {Profile} profile
 * @param {Uint8Array | null} hidden by function
 */
export function shownNodes({ nodes: { count, parent, func } }, hidden) {
  const shown = new Int32Array(count);
  for (let node = 1; node < count; node++)
    shown[node] = hidden && hidden[func[node]] ? shown[parent[node]] : node;
  return shown;
}

/**
 * By node: whether its stack is known to pass Focus and Ignore, or is too pruned to tell.
 * @param {Profile} profile
 * @param {Uint8Array} markers by function: the [pruned] one
 * @param {Pattern} focus
 * @param {Pattern} ignore
 */
export function judgeStacks(profile, markers, focus, ignore) {
  const { count } = profile.nodes;
  const [focused, ignored] = [focus, ignore].map(
    ({ matches }) => matches && stacksWith(profile, matches),
  );
  const [mayFocus, mayIgnore] = [focus, ignore].map((pattern) => mayMatchPruned(profile, pattern));
  const pruned = mayFocus || mayIgnore ? stacksWith(profile, markers) : null;
  const passing = new Uint8Array(count);
  const doubtful = new Uint8Array(count);
  for (let node = 0; node < count; node++) {
    if (ignored?.[node]) continue;
    const isFocused = !focused || focused[node];
    if (pruned?.[node] && (isFocused ? mayIgnore : mayFocus)) doubtful[node] = 1;
    else if (isFocused) passing[node] = 1;
  }
  return { passing, doubtful: pruned && doubtful };
}

/**
 * By row: whether it is of the chosen threads, labels and stacks, and no idle wait that is hidden.
 * @param {Profile} profile
 * @param {{choice: string, sets: Uint8Array, hidesIdle: boolean}} owners `choice` is of threads
 * @param {Uint8Array} stacks by node
 */
export function keptRows(profile, { choice, sets, hidesIdle }, stacks) {
  const { count, node, thread, labels, kind } = profile.rows;
  const chosen = Uint8Array.from(profile.threads, ({ processKey }, index) =>
    Number(!choice || choice === processKey || choice === `t${index}`),
  );
  const kept = new Uint8Array(count);
  for (let row = 0; row < count; row++)
    if (!hidesIdle || !(kind[row] & KIND_IDLE))
      kept[row] = stacks[node[row]] & chosen[thread[row]] & sets[labels[row]];
  return kept;
}
