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
 * @property {number[]} boxes  Depth, site, total and waiting of each box, before its children's.
 * @property {Change[]} changes  One for each box of a differential graph; else empty.
 *
 * @typedef {object} Box
 * @property {Site} site
 * @property {number} total
 * @property {number} waiting
 * @property {number} matched  The part of the total in or below frames that the search matches.
 * @property {boolean} isMatch
 * @property {Change} [change]
 * @property {Box | null} parent
 * @property {Box[]} children
 */

const NARROW_GROUP_SIZE = 200;
const NARROW_HINT = "Too narrow to draw: click to zoom";
const SUMMED = /** @type {const} */ (["total", "waiting", "matched"]);
/** @type {Site} */
export const NARROW_SITE = ["[narrow frames]", "pruned", 0, "", NARROW_HINT];

/**
 * @param {Site} site
 * @param {Box | null} parent
 * @returns {Box}
 */
function makeBox(site, parent) {
  return { site, parent, total: 0, waiting: 0, matched: 0, isMatch: false, children: [] };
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
  for (let i = 0; i < data.boxes.length; i += 4) {
    const [depth, site, total, waiting] = data.boxes.slice(i, i + 4);
    const box = { ...makeBox(data.sites[site], path[depth - 1] ?? null), total, waiting };
    box.change = data.changes[i / 4];
    box.parent?.children.push(box);
    path[depth] = box;
    boxes.push(box);
  }
  return boxes;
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
    if (shared.total >= minTotal) wide.push(shared);
  }
  return wide;
}
