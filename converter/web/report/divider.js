// The handle that shares the window's height between the graph and the tables.

import { byId } from "./dom.js";

const KEY_STEP = 40;
const LEAST_GRAPH_HEIGHT = 220;

export function connectDivider() {
  const divider = byId("divider");
  const panes = byId("panes");
  /** @param {number} pixels */
  const moveDown = (pixels) => {
    const room = byId("main").offsetHeight - LEAST_GRAPH_HEIGHT;
    const height = Math.max(panes.offsetHeight - Math.max(pixels, -room), 0);
    panes.style.setProperty("--size", `0 1 ${height}px`);
  };

  divider.addEventListener("pointerdown", (event) => divider.setPointerCapture(event.pointerId));
  divider.addEventListener("pointermove", ({ pointerId, offsetY }) => {
    if (divider.hasPointerCapture(pointerId)) moveDown(offsetY - divider.offsetHeight / 2);
  });
  divider.addEventListener("keydown", (event) => {
    if (event.key !== "ArrowUp" && event.key !== "ArrowDown") return;
    moveDown(event.key === "ArrowUp" ? -KEY_STEP : KEY_STEP);
    event.preventDefault();
  });
}
