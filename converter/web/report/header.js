// What stays the same in every view: the title, the summary and the quality of the profile.

import { byId, make } from "./dom.js";
import { formatCount, formatCounted, shorten } from "./format.js";

/** @import { Finding, Profile, Quality, Section } from "./data.js" */

/** @param {Finding} finding */
function findingItem({ text, fix }) {
  const item = make("li", "", text);
  if (fix) item.append(make("div", "aside", `Fix: ${fix}`));
  return item;
}

/** @param {Section} section */
function qualitySection({ heading, rows, omitted }) {
  const items = rows.map(findingItem);
  if (omitted)
    items.push(
      make("li", "aside", `and ${formatCount(omitted)} more, which stacktap info --json lists`),
    );
  return make("section", "", make("h3", "", heading), make("ul", "", ...items));
}

/**
 * @param {string} heading
 * @param {string[]} texts
 * @returns {Section}
 */
function plainSection(heading, texts) {
  return { heading, rows: texts.map((text) => ({ text, fix: "" })), omitted: 0 };
}

/**
 * For a profile with no title: its costliest process.
 * @param {Profile} profile
 */
function describeProcesses({ threads }) {
  const others = new Set(threads.map(({ processKey }) => processKey)).size - 1;
  if (!threads.length || threads[0].processKey === "n") return "Profile";
  if (!others) return threads[0].process;
  return `${threads[0].process} and ${formatCounted(others, "more process", "more processes")}`;
}

/** @param {Section[]} sections */
function qualitySections(sections) {
  return sections.filter(({ rows }) => rows.length).map(qualitySection);
}

/**
 * One profile's part of the dialog.
 * @param {Quality} quality
 */
function qualityParts({ figures, faults, notes, sections }) {
  const tiles = figures.map(([name, value]) =>
    make("div", "", make("dt", "", name), make("dd", "", value)),
  );
  return [
    make("dl", "figures", ...tiles),
    ...qualitySections([
      plainSection("Read this profile with care", faults),
      plainSection("Notes", notes),
      ...sections,
    ]),
  ];
}

/**
 * One profile's words on the button. A note may be all that says what the profile lacks.
 * @param {Quality} quality
 */
function qualityLabel({ verdict, notes }) {
  return notes.length ? `${verdict} · ${formatCounted(notes.length, "note")}` : verdict;
}

/**
 * What the header says of the source, and the quality summary.
 * @param {Profile} profile
 * @returns {{badge: string, sections: Section[]}}
 */
function describeSource({ source }) {
  if (!source) return { badge: "", sections: [] };
  const { files, excerpts, isFull } = source;
  const count = files.reduce((sum, { lines }) => sum + lines.length, 0);
  const held = files.map(({ path, lines }) => `${path}: ${formatCounted(lines.length, "line")}`);
  const remarks = new Set(excerpts.flatMap(({ remark }) => remark || []));
  if (isFull) remarks.add("There is room for 1 MB of source, so the coldest lines are left out.");
  return {
    badge: count
      ? `Holds source code: ${formatCounted(count, "line")} of ${formatCounted(files.length, "file")}`
      : "No source code could be included",
    sections: [
      plainSection("Source code in this file", held),
      plainSection("Source that is missing or doubtful", [...remarks]),
    ],
  };
}

/** @param {Profile} profile */
export function showHeader(profile) {
  const { summary, filters, quality, qualityBefore, reductions } = profile;
  const title = shorten(profile.title || describeProcesses(profile), 200);
  const leftOut = filters ? [`What these options do not select: ${filters}`] : [];
  const source = describeSource(profile);
  byId("holds-source").textContent = source.badge;
  byId("holds-source").hidden = !source.badge;
  document.title = `${title} – stacktap`;
  byId("title").textContent = title;
  byId("summary").textContent = summary.join(" · ");
  byId("filters").textContent = filters && `Filtered with ${shorten(filters, 300)}`;
  byId("verdict").textContent = qualityBefore
    ? `Before: ${qualityLabel(qualityBefore)} · After: ${qualityLabel(quality)}`
    : qualityLabel(quality);
  byId("report").classList.toggle("comparison", Boolean(qualityBefore));
  byId("open-quality").classList.toggle("poor", Boolean(quality.faults[0] ?? qualityBefore?.faults[0]));
  byId("findings").replaceChildren(
    ...(qualityBefore
      ? [make("h2", "", "Before"), ...qualityParts(qualityBefore), make("h2", "", "After")]
      : []),
    ...qualityParts(quality),
    ...qualitySections([plainSection("Left out of this file", [...leftOut, ...reductions])]),
    make("div", "of-source", ...qualitySections(source.sections)),
  );
}
