// Groups by a label, as --group-by does. Each value gets a copy of the nodes that its rows pass
// through, without the file's own groups. Copies of one stack need no merging: boxes and costs go
// by site and by function. A value's site is the same in every view, so a zoom outlasts a pick.

import { linkNodes } from "./data.js";
import { formatCounted, shorten } from "./format.js";
import { OTHER_VALUE, describeOther, pickedSets, picksOf, valuesBySet } from "./labels.js";
import { metricOf } from "./view.js";

/** @import { Profile } from "./data.js" */
/** @import { LabelKey } from "./labels.js" */
/** @import { View } from "./view.js" */

/** Past this, the lightest values share a group. Picking them makes them the heaviest. */
const MOST_GROUPED_NODES = 2_000_000;

class GroupedTree {
  /** @type {number[]} by new node */
  site = [0];
  /** @type {number[]} */
  parent = [0];

  /** @param {Profile} profile */
  constructor(profile) {
    this.profile = profile;
    this.node = new Int32Array(profile.rows.count);
    this.woken = new Int32Array(profile.rows.count);
    /** By old node: its latest copy. */
    this.copies = new Int32Array(profile.nodes.count).fill(-1);
  }

  /**
   * @param {number} site
   * @param {number} parent
   */
  addNode(site, parent) {
    this.parent.push(parent);
    return this.site.push(site) - 1;
  }

  /**
   * @param {number[]} members rows
   * @param {number} groupSite 0 for no group
   */
  add(members, groupSite) {
    const { nodes, rows, functions } = this.profile;
    const { copies } = this;
    const group = groupSite && this.addNode(groupSite, 0);
    const reached = [];
    copies[0] = group;
    for (const row of members)
      for (let old = rows.woken[row]; copies[old] < 0; old = nodes.parent[old]) {
        copies[old] = group;
        reached.push(old);
      }
    for (const old of Int32Array.from(reached).sort()) {
      const above = copies[nodes.parent[old]];
      copies[old] = functions[nodes.func[old]].isGroup
        ? above
        : this.addNode(nodes.site[old], above);
    }
    for (const row of members) {
      this.node[row] = copies[rows.node[row]];
      this.woken[row] = copies[rows.woken[row]];
    }
    for (const old of reached) copies[old] = -1;
  }
}

/**
 * The key's values with their rows, those first that weigh most under the picks.
 * @param {Profile} profile
 * @param {View} view
 * @param {LabelKey} key
 */
function rowsByValue(profile, view, key) {
  const { count, labels, values } = profile.rows;
  const { column, before = column } = metricOf(profile, view);
  const valueOf = valuesBySet(profile, key);
  const sets = pickedSets(profile, picksOf(profile, view.where));
  const groups = profile.labels.texts.map((text) => ({
    text,
    weight: 0,
    members: /** @type {number[]} */ ([]),
  }));
  for (let row = 0; row < count; row++) {
    const group = groups[valueOf[labels[row]]];
    group.members.push(row);
    if (sets[labels[row]]) group.weight += values[column][row] + values[before][row];
  }
  const labelled = key.values.map((value) => groups[value]).sort((a, b) => b.weight - a.weight);
  return { unlabelled: groups[0].members, labelled };
}

/**
 * @param {Profile} profile
 * @param {View} view
 * @returns {Profile}
 */
export function regroup(profile, view) {
  const key = profile.labels.keys.find(({ name }) => name === view.group);
  if (!key) return profile;
  const { unlabelled, labelled } = rowsByValue(profile, view, key);
  const texts = [...new Set([OTHER_VALUE, ...labelled.map(({ text }) => text)])].sort();
  const siteOf = new Map(texts.map((text, i) => [text, profile.sites.length + i]));
  const functions = profile.functions.concat(
    texts.map((text) => {
      const name = `${key.name}=${text}`;
      return { ...profile.functions[0], name, distinct: name };
    }),
  );
  const sites = profile.sites.concat(
    texts.map((_, i) => ({ ...profile.sites[0], func: profile.functions.length + i })),
  );

  const tree = new GroupedTree(profile);
  tree.add(unlabelled, 0);
  const rest = labelled.filter(({ text, members }) => {
    if (tree.site.length > MOST_GROUPED_NODES) return true;
    tree.add(members, siteOf.get(text) ?? 0);
    return false;
  });
  tree.add(
    rest.flatMap(({ members }) => members),
    siteOf.get(OTHER_VALUE) ?? 0,
  );
  const crowded = rest.filter(({ weight }) => weight).length;
  const crowding = `The graph has no room for the lightest ${formatCounted(crowded, "value")} of “${shorten(key.name, 80)}”, which are in ${OTHER_VALUE}. Pick them under Labels to see them.`;
  return {
    ...profile,
    functions,
    sites,
    nodes: linkNodes(Int32Array.from(tree.site), Int32Array.from(tree.parent), sites, functions),
    rows: { ...profile.rows, node: tree.node, woken: tree.woken },
    groupNote: `${describeOther(profile, key)} ${crowded ? crowding : ""}`.trim(),
  };
}
