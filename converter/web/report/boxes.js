// The flame graph's boxes. Each finds its children only when they are about to be seen, so the work
// follows what is on the screen, not the size of the profile.

import { eachCallee } from "./selection.js";

/** @import { Selection } from "./selection.js" */
/** @import { Waits } from "./states.js" */

/**
 * @typedef {object} Box
 * @property {number} site the first of those that it merges
 * @property {Box | null} parent
 * @property {number} depth
 * @property {number} start the value of all that is to its left
 * @property {number} value
 * @property {number} other see select()
 * @property {Members} members shared with its siblings
 * @property {number} first the index of its first member
 * @property {Children | null} children as they were last asked for
 * @property {Waits} [waits] once they were
 *
 * @typedef {{start: number, value: number, sites: number[]}} Run
 * @typedef {{boxes: Box[], runs: Run[], largestGathered: number, smallestBox: number}} Children
 */

/** The nodes that boxes merge, in linked lists. When inverted, `origin` is where the stack ends. */
class Members {
  /** @param {number} capacity */
  constructor(capacity) {
    this.count = 0;
    this.cells = new Int32Array(3 * capacity);
  }

  /**
   * Gives the new member's index.
   * @param {number} node
   * @param {number} origin
   * @param {number} next an index, or -1
   */
  add(node, origin, next) {
    if (this.count === this.cells.length) {
      const cells = new Int32Array(2 * this.count);
      cells.set(this.cells);
      this.cells = cells;
    }
    this.cells[this.count] = node;
    this.cells[this.count + 1] = origin;
    this.cells[this.count + 2] = next;
    return (this.count += 3) - 3;
  }
}

/**
 * @param {Box} box
 * @param {(node: number, origin: number) => void} visit
 */
function eachMember({ members: { cells }, first }, visit) {
  for (let at = first; at >= 0; at = cells[at + 2]) visit(cells[at], cells[at + 1]);
}

export class BoxTree {
  /**
   * @param {Selection} selection
   * @param {boolean} isInverted
   */
  constructor(selection, isInverted) {
    const { sites, lines } = selection.profile;
    const members = new Members(1);
    const side = isInverted ? "self" : "total";
    this.selection = selection;
    this.isInverted = isInverted;
    this.values = selection.main[side];
    this.otherValues = selection.other?.[side];

    /** By site: the one that stands for it, as a function's lines share a box. */
    this.boxSites = new Int32Array(sites.length);
    for (let i = 1; i < sites.length; i++) {
      const merges =
        !lines && sites[i].func === sites[i - 1].func && sites[i].kind === sites[i - 1].kind;
      this.boxSites[i] = merges ? this.boxSites[i - 1] : i;
    }
    // By site, and empty except while one box's children are found.
    this.sums = new Float64Array(sites.length);
    this.otherSums = new Float64Array(sites.length);
    /** @type {(Box | null)[]} */
    this.bySite = new Array(sites.length).fill(null);
    this.visitChildren = isInverted ? this.visitCallers : this.visitCallees;
    /** @type {Box} */
    this.root = {
      site: 0,
      parent: null,
      depth: 0,
      start: 0,
      value: selection.total,
      other: selection.other?.total[0] ?? 0,
      members,
      first: members.add(0, 0, -1),
      children: null,
    };
  }

  /**
   * @param {Box} box
   * @param {(node: number, origin: number) => void} visit
   */
  visitCallees(box, visit) {
    /** @param {number} node */
    const visitNode = (node) => visit(node, node);
    eachMember(box, (caller) => eachCallee(this.selection, caller, visitNode));
  }

  /**
   * Groups stay at the root. Below them come the leaves, and then their callers.
   * @param {Box} box
   * @param {(node: number, origin: number) => void} visit
   */
  visitCallers(box, visit) {
    const { profile, shown } = this.selection;
    const { count, end, parent, func } = profile.nodes;
    /** @param {number} node */
    const isGroup = (node) => !parent[node] && profile.functions[func[node]].isGroup;

    if (box.parent) {
      eachMember(box, (node, origin) => {
        const next = isGroup(node) ? origin : shown[parent[node]];
        if (!isGroup(next)) visit(next, origin);
      });
      return;
    }
    for (let top = 1; top < count; top = end[top]) {
      const group = isGroup(top) ? top : 0;
      for (let leaf = top; leaf < end[top]; leaf++) visit(group || leaf, leaf);
    }
  }

  /**
   * Adds up the box's children in `sums`, and gives their sites in order.
   * @param {Box} parent
   */
  measureChildren(parent) {
    const { values, otherValues, boxSites, sums, otherSums } = this;
    const nodeSites = this.selection.profile.nodes.site;
    /** @type {number[]} */
    const sites = [];
    this.visitChildren(parent, (node, origin) => {
      const other = otherValues ? otherValues[origin] : 0;
      if (!values[origin] && !other) return;
      const site = boxSites[nodeSites[node]];
      if (!sums[site] && !otherSums[site]) sites.push(site);
      sums[site] += values[origin];
      otherSums[site] += other;
    });
    return Int32Array.from(sites).sort();
  }

  /**
   * Tells each of the children which nodes it merges.
   * @param {Box} parent
   * @param {Box[]} children
   */
  assignMembers(parent, children) {
    const { values, otherValues, boxSites, bySite } = this;
    const nodeSites = this.selection.profile.nodes.site;
    for (const box of children) bySite[box.site] = box;
    this.visitChildren(parent, (node, origin) => {
      const box = bySite[boxSites[nodeSites[node]]];
      if (box && (values[origin] || otherValues?.[origin]))
        box.first = box.members.add(node, origin, box.first);
    });
    for (const box of children) bySite[box.site] = null;
  }

  /**
   * In order of name. Neighbours with less than `least` are gathered in runs, which have no boxes.
   * @param {Box} parent
   * @param {number} least
   */
  childrenOf(parent, least) {
    const known = parent.children;
    if (known && known.largestGathered < least && known.smallestBox >= least) return known;
    const members = new Members(2);
    const depth = parent.depth + 1;
    /** @type {Children} */
    const children = { boxes: [], runs: [], largestGathered: -1, smallestBox: Infinity };
    /** @type {Run | null} */
    let run = null;
    let start = parent.start;

    for (const site of this.measureChildren(parent)) {
      const value = this.sums[site];
      const other = this.otherSums[site];
      this.sums[site] = this.otherSums[site] = 0;
      if (!value) continue;
      if (value >= least) {
        children.boxes.push({
          site,
          parent,
          depth,
          start,
          value,
          other,
          members,
          first: -1,
          children: null,
        });
        children.smallestBox = Math.min(children.smallestBox, value);
        run = null;
      } else {
        if (!run) children.runs.push((run = { start, value: 0, sites: [] }));
        run.value += value;
        run.sites.push(site);
        children.largestGathered = Math.max(children.largestGathered, value);
      }
      start += value;
    }
    if (children.boxes.length) this.assignMembers(parent, children.boxes);
    return (parent.children = children);
  }

  /**
   * The sites that lead to a box, with the hidden ones of its costliest stack. So the path holds
   * whatever is hidden or shown later.
   * @param {Box} box
   */
  pathOf(box) {
    const { nodes, functions } = this.selection.profile;
    let [node, origin] = [0, 0];
    eachMember(box, (member, end) => {
      if (!origin || this.values[end] > this.values[origin]) [node, origin] = [member, end];
    });
    const stack = [];
    for (let at = origin; at; at = nodes.parent[at]) stack.push(at);
    const top = stack[stack.length - 1];
    if (!this.isInverted) stack.reverse();
    else if (top && functions[nodes.func[top]].isGroup) stack.unshift(...stack.splice(-1));
    return stack
      .slice(0, stack.indexOf(node) + 1)
      .map((at) => this.boxSites[nodes.site[at]])
      .join(".");
  }

  /**
   * The box at the end of a path, or the last one on it that the selection has left.
   * @param {string} path
   */
  follow(path) {
    const { profile, patterns } = this.selection;
    let box = this.root;
    for (const site of path ? path.split(".").map(Number) : []) {
      if (patterns.hide.matches?.[profile.sites[site]?.func]) continue;
      const child = this.childrenOf(box, 0).boxes.find((candidate) => candidate.site === site);
      if (!child) break;
      box = child;
    }
    return box;
  }

  /**
   * The parts of the box that are waiting. A waker's frames were at work, and have none.
   * @param {Box} box
   */
  waitsOf(box) {
    if (box.waits) return box.waits;
    const { profile, waits } = this.selection;
    box.waits = [];
    for (const { name, self, total } of waits) {
      const values = this.isInverted && box.parent ? self : total;
      let sum = 0;
      eachMember(box, (node, origin) => {
        if (!profile.nodes.isOfWaker[node]) sum += values[origin];
      });
      if (sum) box.waits.push([name, sum]);
    }
    return box.waits;
  }

  /**
   * The box's own cost, and the site with most of its total.
   * @param {Box} box
   */
  inspect(box) {
    const { profile, main } = this.selection;
    const totals = new Float64Array(profile.sites.length);
    let self = 0;
    let hottest = box.site;
    eachMember(box, (node, origin) => {
      const site = profile.nodes.site[node];
      totals[site] += this.values[origin];
      if (totals[site] > totals[hottest]) hottest = site;
      if (node === origin) self += main.self[node];
    });
    return { self, hottest: profile.sites[hottest], hottestTotal: totals[hottest] };
  }
}

/**
 * From the root to the box.
 * @param {Box} box
 */
export function lineageOf(box) {
  const boxes = [box];
  for (let above = box.parent; above; above = above.parent) boxes.push(above);
  return boxes.reverse();
}
