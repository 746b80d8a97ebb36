// The call tree that the graph is drawn from.

/**
 * @typedef {"owner" | "shortened"} Remark  A process, thread or label; or a name that is not whole.
 * @typedef {[label: string, kind: string, shade: number, module: string, place: string,
 *   remark?: Remark]} Site
 * @typedef {[before: number, after: number, colour: string, remark: string]} Change
 *
 * @typedef {object} Data  What export/svg/data.c writes.
 * @property {Record<"margin"|"row"|"inset"|"baseline"|"waitBar"|"column", number>} layout
 * @property {boolean} inverted
 * @property {import("./numbers.js").Unit} unit
 * @property {Site[]} sites
 * @property {string[]} states  Of waits. The first is for those of which it is unknown.
 * @property {number[]} boxes  For each box, before its children: its depth, site, total and number
 *   of states, and then each state with its value.
 * @property {Change[]} changes  One for each box of a differential graph; else empty.
 *
 * @typedef {object} Box
 * @property {Site} site
 * @property {number} total
 * @property {[state: string, value: number][]} waits
 * @property {number} matched  The part of the total in or below frames that the search matches.
 * @property {boolean} isMatch
 * @property {Change} [change]
 * @property {Box | null} parent
 * @property {Box[]} children
 */

const NARROW_GROUP_SIZE = 200;
const NARROW_HINT = "Too narrow to draw: click to zoom";
const SUMMED = /** @type {const} */ (["total", "matched"]);
/** @type {Site} */
export const NARROW_SITE = ["[narrow frames]", "pruned", 0, "", NARROW_HINT];

/**
 * @param {Site} site
 * @param {Box | null} parent
 * @returns {Box}
 */
function makeBox(site, parent) {
  return { site, parent, total: 0, waits: [], matched: 0, isMatch: false, children: [] };
}

/**
 * @param {Box[]} boxes
 * @param {typeof SUMMED[number]} key
 */
export function sum(boxes, key) {
  return boxes.reduce((total, box) => total + box[key], 0);
}

/**
 * @param {Data} data
 * @returns {Box[]} every box, before its children
 */
export function readBoxes(data) {
  /** @type {Box[]} */
  const path = [];
  const boxes = [];
  for (let i = 0; i < data.boxes.length; ) {
    const [depth, site, total, stateCount] = data.boxes.slice(i, (i += 4));
    const box = { ...makeBox(data.sites[site], path[depth - 1] ?? null), total };
    while (box.waits.length < stateCount)
      box.waits.push([data.states[data.boxes[i++]], data.boxes[i++]]);
    box.change = data.changes[boxes.length];
    box.parent?.children.push(box);
    path[depth] = box;
    boxes.push(box);
  }
  return boxes;
}

/** @param {Box[]} boxes */
function addWaits(boxes) {
  /** @type {Map<string, number>} */
  const sums = new Map();
  for (const [state, value] of boxes.flatMap(({ waits }) => waits))
    sums.set(state, (sums.get(state) ?? 0) + value);
  return [...sums];
}

/**
 * The name of the colour that fills the box. export/svg/colours.c has the same rule.
 * @param {Box} box
 */
export function fillOf({ site: [, kind], total, waits }) {
  const waiting = waits.reduce((part, [, value]) => part + value, 0);
  if (waiting !== total || ["group", "truncated", "pruned"].includes(kind)) return kind;
  return waits.length === 1 ? waits[0][0] : "waiting";
}

/**
 * The children to draw. Those too narrow share one box, since a gap would read as self time.
 * @param {Box} box
 * @param {number} minTotal
 */
export function childrenToDraw(box, minTotal) {
  const wide = box.children.filter((child) => child.total >= minTotal);
  const narrow = box.children.filter((child) => child.total < minTotal);
  // Inside such a box they are split further, so that every zoom gets closer.
  const size = box.site === NARROW_SITE ? NARROW_GROUP_SIZE : narrow.length;
  for (let i = 0; i < narrow.length; i += size) {
    const children = narrow.slice(i, i + size);
    const shared = { ...makeBox(NARROW_SITE, box), children };
    for (const key of SUMMED) shared[key] = sum(children, key);
    shared.waits = addWaits(children);
    if (shared.total >= minTotal) wide.push(shared);
  }
  return wide;
}
