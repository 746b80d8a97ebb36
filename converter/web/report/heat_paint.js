// Draws the heat map's cells, and the outline of the range.

import { themeColours } from "./dom.js";

/** @import { HeatGrid } from "./heat_grid.js" */
/** @import { Times } from "./slices.js" */

export const HEAT_HEIGHT = 100;
const HEAT_SHADES = 32;

/** From the coldest to the hottest. */
function heatShades() {
  const colour = themeColours();
  const stops = ["heat-low", "heat-middle", "heat-high"].map((name) =>
    (colour(name).match(/\d+/g) ?? []).map(Number),
  );
  return Array.from({ length: HEAT_SHADES + 1 }, (_, shade) => {
    const at = 2 * (shade / HEAT_SHADES) ** 1.5;
    const [low, high] = stops.slice(at < 1 ? 0 : 1);
    const share = at < 1 ? at : at - 1;
    return `rgb(${low.map((part, i) => part + (high[i] - part) * share).join(" ")})`;
  });
}

/**
 * @param {CanvasRenderingContext2D} context
 * @param {HeatGrid} grid
 * @param {Times} shown
 * @param {Times | null} range
 */
export function paintHeat(context, grid, shown, range) {
  const width = context.canvas.clientWidth;
  const height = HEAT_HEIGHT / grid.rows;
  const shades = heatShades();
  // A steady load is pale, so that a spike shows. But small differences must not look large.
  const coldest = Math.min(grid.low, grid.peak / 2);
  /** @param {number} column */
  const leftOf = (column) =>
    Math.round(((grid.start + column * grid.column - shown[0]) / (shown[1] - shown[0])) * width);
  grid.values.forEach((value, index) => {
    if (value <= 0) return;
    const column = Math.floor(index / grid.rows);
    const [left, right] = [leftOf(column), leftOf(column + 1)];
    const heat = Math.max(value - coldest, 0) / (grid.peak - coldest);
    context.fillStyle = shades[Math.round(HEAT_SHADES * heat)];
    context.fillRect(left, (index % grid.rows) * height, right - left, height);
  });
  if (!range) return;

  // The range runs down its first column, through those between, and into its last.
  const [from, to] = range.map((time) => (time - grid.start) / grid.column);
  const [first, last] = [Math.floor(from + 1e-6), Math.floor(to - 1e-6)];
  const [top, bottom] = [from - first, to - last].map((share) => share * HEAT_HEIGHT);
  /** @type {[left: number, right: number, top: number, bottom: number][]} */
  const parts = [[first, first + 1, top, last > first ? HEAT_HEIGHT : bottom]];
  if (last > first + 1) parts.push([first + 1, last, 0, HEAT_HEIGHT]);
  if (last > first) parts.push([last, last + 1, 0, bottom]);
  context.strokeStyle = themeColours()("text");
  for (const [left, right, y, end] of parts)
    context.strokeRect(leftOf(left) - 0.5, y - 0.5, leftOf(right) - leftOf(left) + 1, end - y + 1);
}
