// What the picked labels leave. As with --where, a sample needs one of the picked values of each
// key, and KEY= stands for not having it. export/html/labels.c writes the labels.

import { formatCounted, shorten } from "./format.js";

/** @import { Profile } from "./data.js" */
/** @import { Selection } from "./selection.js" */

/**
 * @typedef {Profile["labels"]["keys"][number]} LabelKey
 * @typedef {{key: LabelKey, texts: Set<string>}} Pick
 */

/** Stands for the values that have no place of their own, as in profile/label_quota.h. */
export const OTHER_VALUE = "[other]";

/**
 * A key that the file does not have is one that no sample has.
 * @param {Profile} profile
 * @param {string} where as in the view
 * @returns {Pick[]}
 */
export function picksOf({ labels }, where) {
  /** @type {Map<string, Pick>} */
  const picks = new Map();
  // A key may have a = of its own.
  const keys = [...labels.keys].sort((a, b) => b.name.length - a.name.length);
  for (const line of where.split("\n").filter(Boolean)) {
    const absent = { name: line.split("=")[0], wasCut: false, index: NaN, values: [] };
    const key = keys.find(({ name }) => line.startsWith(`${name}=`)) ?? absent;
    const pick = picks.get(key.name) ?? { key, texts: new Set() };
    pick.texts.add(line.slice(key.name.length + 1));
    picks.set(key.name, pick);
  }
  return [...picks.values()];
}

/** @param {Pick[]} picks */
export function whereOf(picks) {
  return picks
    .flatMap(({ key, texts }) => [...texts].map((text) => `${key.name}=${text}`))
    .join("\n");
}

/**
 * By set of labels: its value for the key, or 0.
 * @param {Profile} profile
 * @param {LabelKey} key
 */
export function valuesBySet({ labels: { sets, keyOf } }, key) {
  const values = new Int32Array(sets.value.length);
  for (let set = 1; set < values.length; set++)
    values[set] = keyOf[sets.value[set]] === key.index ? sets.value[set] : values[sets.rest[set]];
  return values;
}

/**
 * By set of labels: whether it passes.
 * @param {Profile} profile
 * @param {Pick[]} picks
 */
export function pickedSets(profile, picks) {
  const passing = new Uint8Array(profile.labelSetCount).fill(1);
  for (const { key, texts } of picks) {
    const isPicked = profile.labels.texts.map((text) => Number(texts.has(text)));
    valuesBySet(profile, key).forEach((value, set) => (passing[set] &= isPicked[value]));
  }
  return passing;
}

/**
 * The keys that tell some samples from others, in order of name.
 * @param {Profile} profile
 */
export function usefulKeys(profile) {
  const used = [...new Set(profile.rows.labels)];
  /** @param {Int32Array} values by set */
  const isMissed = (values) => used.some((set) => !values[set]);
  return profile.labels.keys
    .filter((key) => key.values.length > 1 || isMissed(valuesBySet(profile, key)))
    .sort((a, b) => Number(a.name > b.name) - Number(a.name < b.name));
}

/**
 * What [other] means, if the key has it. Else "".
 * @param {Profile} profile
 * @param {LabelKey} key
 */
export function describeOther({ labels }, key) {
  if (!key.values.some((value) => labels.texts[value] === OTHER_VALUE)) return "";
  const name = shorten(key.name, 80);
  return `This file has room for ${formatCounted(key.values.length - 1, "value")} of “${name}”, and adds up the rest as ${OTHER_VALUE}. To see one of those, convert again with --where ${name}=VALUE.`;
}

/**
 * @param {Selection} selection
 * @param {Pick} pick
 */
function describePick({ profile, isComparison }, { key, texts }) {
  const known = new Set(["", ...key.values.map((value) => profile.labels.texts[value])]);
  const unknown = [...texts].find((text) => !known.has(text));
  const other = describeOther(profile, key);
  if (unknown) return `This file has no label ${shorten(`${key.name}=${unknown}`, 200)}. ${other}`;
  if (isComparison && key.wasCut)
    return `${other} One side may have a picked value there, so these changes may be wrong.`;
  return texts.has(OTHER_VALUE) ? other : "";
}

/**
 * Where the picks and the groups are not what the command line would give.
 * @param {Selection} selection
 */
export function describeLabelLimits(selection) {
  const texts = selection.picks.map((pick) => describePick(selection, pick).trim());
  return new Set([...texts, selection.profile.groupNote]);
}
