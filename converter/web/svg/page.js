// The page around the graph. It is HTML, so that the browser wraps the header at any width, and
// keeps the controls in sight while the rest scrolls.

export const SVG = "http://www.w3.org/2000/svg";
export const HTML = "http://www.w3.org/1999/xhtml";

/**
 * @param {Element} parent
 * @param {string} namespace
 * @param {string} tag
 * @param {Record<string, string | number>} attributes
 */
export function append(parent, namespace, tag, attributes, text = "") {
  const child = document.createElementNS(namespace, tag);
  for (const [name, value] of Object.entries(attributes)) child.setAttribute(name, String(value));
  child.textContent = text;
  return parent.appendChild(child);
}

/** @param {string} id */
export function byId(id) {
  return /** @type {HTMLElement} */ (document.getElementById(id));
}

/**
 * Takes the place of what export/svg/header.c drew.
 * @param {Element} page
 */
function replaceHeader(page) {
  const drawn = ["heading", "summary", "legend"].map(byId);
  const [title, lines, colours] = drawn;
  for (const element of drawn) element.remove();

  const header = append(page, HTML, "header", {});
  append(header, HTML, "h1", { id: "heading" }, title.textContent);
  const summary = append(header, HTML, "div", { id: "summary" });
  for (const line of lines.children)
    append(summary, HTML, "div", { class: line.classList.value }, line.textContent);
  const legend = append(header, HTML, "div", { id: "legend" });
  for (const swatch of colours.querySelectorAll("rect")) {
    const entry = append(legend, HTML, "span", {});
    const size = { width: 11, height: 11 };
    const picture = append(entry, SVG, "svg", size);
    append(picture, SVG, "rect", { class: swatch.classList.value, ...size, rx: 2 });
    entry.append(swatch.nextElementSibling?.textContent ?? "");
  }
}

export function buildPage() {
  const root = document.documentElement;
  root.classList.add("live");
  root.removeAttribute("viewBox");
  byId("frames").remove();
  const overlay = append(root, SVG, "foreignObject", { width: "100%", height: "100%" });
  const page = append(overlay, HTML, "div", { id: "page", tabindex: -1 });
  replaceHeader(page);

  const controls = append(page, HTML, "div", { id: "controls" });
  const placeholder = "Search by name or regular expression";
  const search = { id: "search", type: "search", spellcheck: "false", "aria-label": "Search" };
  append(controls, HTML, "input", { ...search, placeholder });
  append(controls, HTML, "div", { id: "status", role: "status" });
  append(controls, HTML, "button", { id: "reset" }, "Reset zoom");
  append(append(page, SVG, "svg", { id: "graph", width: "100%" }), SVG, "g", { id: "frames" });
  append(overlay, HTML, "div", { id: "tooltip", role: "tooltip", hidden: "" });
  // So that the keys scroll it. A page that embeds the graph keeps its focus.
  if (window.top === window) byId("page").focus();
}
