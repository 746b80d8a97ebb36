// Keeps the page in step with the view. export/html/ joins these modules into one script, without
// their imports, so top-level names must be unique.

import { BoxTree } from "./boxes.js";
import { Clock } from "./clock.js";
import { Controls } from "./controls.js";
import { functionCosts } from "./costs.js";
import { loadProfile } from "./data.js";
import { showDetails } from "./details.js";
import { connectDivider } from "./divider.js";
import { byId } from "./dom.js";
import { Graph } from "./graph.js";
import { showHeader } from "./header.js";
import { LabelPicker } from "./label_picker.js";
import { regroup } from "./regroup.js";
import { searchIn, select } from "./selection.js";
import { SourceView } from "./source.js";
import { showStatus } from "./status.js";
import { FunctionTable } from "./table.js";
import { showThreads } from "./threads.js";
import { TimeArea } from "./time_area.js";
import { PREVIEW, Steps, readFragment, selectedOf } from "./view.js";

/** @import { Profile } from "./data.js" */
/** @import { Change } from "./view.js" */

/** Gives a function that does each named step again only when its inputs have changed. */
function stepCache() {
  /** @type {Map<string, {inputs: unknown[], result: any}>} */
  const done = new Map();
  /**
   * @template T
   * @param {string} name
   * @param {unknown[]} inputs
   * @param {() => T} work
   * @returns {T}
   */
  return (name, inputs, work) => {
    const last = done.get(name);
    if (last && inputs.every((input, i) => input === last.inputs[i])) return last.result;
    const result = work();
    done.set(name, { inputs, result });
    return result;
  };
}

/** @param {Profile} profile */
function runReport(profile) {
  let view = readFragment(profile);
  const steps = new Steps(profile);
  /** @type {Change} */
  const change = (changes, run = "") => {
    view = { ...view, ...changes };
    render();
    steps.write(view, run);
  };
  const step = stepCache();
  const time = profile.slices ? new TimeArea(profile, () => view, change) : null;
  const graph = new Graph(change);
  const controls = new Controls(profile, () => view, change, graph);
  const labels = new LabelPicker(profile, () => view, change);
  const source = new SourceView(() => view, change);
  const table = new FunctionTable(change);

  function render() {
    const { metric, thread, range, focus, ignore, hide, widths, direction, sort, theme } = view;
    const { where, group } = view;
    const grouped = step("group", [group, group && where, group && metric], () =>
      regroup(profile, view),
    );
    const stacks = [grouped, metric, where, focus, ignore, widths, view.idle, view.wakers];
    const selection = step("select", [...stacks, thread, range, hide], () => select(grouped, view));
    const clock = step("clock", [view.clock], () => new Clock(profile, view.clock));
    const search = step("search", [selection, view.search], () => searchIn(selection, view.search));
    const tree = step(
      "tree",
      [selection, direction],
      () => new BoxTree(selection, direction === "inverted"),
    );
    const costs = step("costs", [selection], () => functionCosts(selection));
    const zoomed = step("zoom", [tree, view.zoom], () => tree.follow(view.zoom));
    const selected = selectedOf(profile, view);

    step("threads", [...stacks, range], () => showThreads(selection));
    step("labels", [selection, group], () => labels.show(selection));
    controls.show(view);
    byId("reset-zoom").hidden = zoomed === tree.root;
    step("status", [search, clock], () => showStatus(selection, search, view, clock));
    step("table", [search, sort], () => table.show(selection, costs, search.matches, sort));
    step("details", [selection, selected], () => showDetails(selection, costs, selected, change));
    step("details' scroll", [selected], () => byId("details").scrollTo(0, 0));
    step("source", [selection, view.source], () => source.show(selection, Number(view.source)));
    step("row", [search, selected], () => table.select(selected));
    step("series", [...stacks, thread, hide, view.search], () => time?.setData(selection, search));
    step("time", [search, theme, clock, view.window, view.heat], () =>
      time?.show(selection, clock),
    );
    graph.show(tree, zoomed, { matches: search.matches, selected });
    const closeUp = selection.range && selection.range[0] > profile.slices && range;
    const shape = [view.zoom, direction, focus, hide, group, where];
    step("scroll", [...shape, selection.total > 0, closeUp || ""], () => graph.scrollToStart());
  }

  addEventListener("popstate", () => change(readFragment(profile), PREVIEW));
  matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => {
    time?.draw();
    graph.draw();
  });
  connectDivider();
  showHeader(profile);
  byId("loading").hidden = true;
  byId("report").hidden = false;
  render();
}

loadProfile(byId("profile").textContent ?? "").then(runReport, (error) => {
  byId("loading").textContent =
    `This report is damaged or cut short (${error.message.replace(/\.$/, "")}). Copy it again from its source.`;
  byId("loading").className = "error";
});
