// Places the boxes below the zoomed one in rows, as far down as they are asked for.

import { lineageOf } from "./boxes.js";

/** @import { Box, BoxTree, Run } from "./boxes.js" */

/**
 * @typedef {object} Tile
 * @property {Box} box of a run, the caller
 * @property {number} x
 * @property {number} width
 * @property {Run | null} run neighbours that are each too narrow to draw
 */

export const ROW_HEIGHT = 18;
const NARROWEST = 0.75;
const TRUNK_SHARE = 0.95;

export class Layout {
  /**
   * @param {BoxTree} tree
   * @param {Box} zoomed
   * @param {number} width
   */
  constructor(tree, zoomed, width) {
    this.tree = tree;
    this.zoomed = zoomed;
    this.width = width;
    this.isComplete = !zoomed.value;
    /** @type {Tile[][]} */
    this.rows = zoomed.value
      ? lineageOf(zoomed).map((box) => [{ box, x: 0, width, run: null }])
      : [];
  }

  /**
   * @param {Box} caller
   * @param {Tile[]} row
   */
  placeChildren(caller, row) {
    const scale = this.width / this.zoomed.value;
    const { boxes, runs } = this.tree.childrenOf(caller, NARROWEST / scale);
    /** @param {Box | Run} part */
    const place = ({ start, value }) => ({
      x: (start - this.zoomed.start) * scale,
      width: value * scale,
    });
    for (const box of boxes) row.push({ box, ...place(box), run: null });
    for (const run of runs) row.push({ box: caller, ...place(run), run });
  }

  /** The depth of the last box that is nearly as wide as the graph. */
  trunkDepth() {
    for (let depth = this.zoomed.depth; ; depth++) {
      this.extendTo(depth + 2);
      const row = this.rows[depth + 1] ?? [];
      if (!row.some(({ width, run }) => !run && width >= TRUNK_SHARE * this.width)) return depth;
    }
  }

  /** @param {number} rowCount */
  extendTo(rowCount) {
    while (!this.isComplete && this.rows.length < rowCount) {
      /** @type {Tile[]} */
      const row = [];
      for (const { box, run } of this.rows[this.rows.length - 1])
        if (!run) this.placeChildren(box, row);
      if (row.length) this.rows.push(row);
      else this.isComplete = true;
    }
  }

  /**
   * @param {number} x
   * @param {number} y
   */
  tileAt(x, y) {
    return this.rows[Math.floor(y / ROW_HEIGHT)]?.find(
      (tile) => x >= tile.x && x < tile.x + tile.width,
    );
  }

  /** @param {Box} box */
  tileOf(box) {
    this.extendTo(box.depth + 1);
    return this.rows[box.depth]?.find((tile) => tile.box === box);
  }

  /**
   * The box that an arrow key leads to: the caller, the widest callee, or the next in the row.
   * @param {Box} box
   * @param {string} key
   */
  neighbourOf(box, key) {
    this.extendTo(box.depth + 2);
    /** @param {number} depth */
    const boxesAt = (depth) =>
      (this.rows[depth] ?? []).filter((tile) => !tile.run).map((tile) => tile.box);
    if (key === "ArrowUp") return box.parent ?? box;
    if (key === "ArrowDown") {
      const callees = boxesAt(box.depth + 1).filter((callee) => callee.parent === box);
      return callees.sort((a, b) => b.value - a.value)[0] ?? box;
    }
    const row = boxesAt(box.depth);
    return row[row.indexOf(box) + (key === "ArrowLeft" ? -1 : 1)] ?? box;
  }
}
