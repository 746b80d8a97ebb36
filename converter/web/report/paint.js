// Draws the rows of the flame graph that are in sight.

import { themeColours } from "./dom.js";
import { formatShortPlace, shorten } from "./format.js";
import { ROW_HEIGHT } from "./layout.js";
import { abbreviate } from "./names.js";
import { barColour, waitColour } from "./states.js";
import { canBeJudged, judgePart, sidesOf, verdictWord } from "./verdicts.js";

/** @import { Box } from "./boxes.js" */
/** @import { Profile } from "./data.js" */
/** @import { Layout, Tile } from "./layout.js" */
/** @import { Selection } from "./selection.js" */
/** @import { Waits } from "./states.js" */

/**
 * @typedef {object} Marks
 * @property {Uint8Array | null} matches of the search, by function
 * @property {number} selected a function
 */

const BOX_HEIGHT = ROW_HEIGHT - 1;
const TEXT_INSET = 5;
const SHADES = [1, 0.92, 0.84];
const FADED = 0.14;

/**
 * @param {Profile} profile
 * @param {Box} box
 * @param {number} most in characters
 */
export function labelOf({ functions, sites, lines }, box, most) {
  const site = sites[box.site];
  const { name, isGroup } = functions[site.func];
  const place = lines && site.line ? ` (${formatShortPlace(site)})` : "";
  if (isGroup || site.kind === "span") return shorten(name, most);
  const text = abbreviate(name, place.length < most / 2 ? most - place.length : most);
  return text.length < most ? shorten(text + place, most) : text;
}

/**
 * The states' colours are, and need light letters.
 * @param {Profile} profile
 * @param {string} colour
 */
function isDark({ states }, colour) {
  return states.indexOf(colour) > 0;
}

/**
 * The name of the box's colour, and its strength.
 * @param {Selection} selection
 * @param {Box} box
 * @param {Waits} waits
 * @returns {[string, number]}
 */
function tintOf(selection, box, waits) {
  const { func, kind } = selection.profile.sites[box.site];
  if (selection.isComparison) {
    const { before, after } = sidesOf(selection, box.value, box.other);
    if (!canBeJudged(selection, func)) return kind === "group" ? ["panel", 0.7] : [kind, 1];
    const { direction } = judgePart(selection, func, { before, after });
    if (["noise", "moved"].includes(verdictWord(selection, func, direction))) return ["group", 1];
    const change = Math.abs(after - before) / Math.max(after, before);
    return [after > before ? "slower" : "faster", Math.min(1, Math.sqrt(2 * change))];
  }
  const isCode = !["group", "truncated", "pruned"].includes(kind);
  const colour = (isCode && waitColour(waits, box.value)) || kind;
  const shade = SHADES[selection.profile.functions[func].shade];
  return [colour, isDark(selection.profile, colour) ? (1 + shade) / 2 : shade];
}

export class Painter {
  /**
   * @param {CanvasRenderingContext2D} context
   * @param {Layout} layout
   * @param {Marks} marks
   */
  constructor(context, layout, marks) {
    this.context = context;
    this.layout = layout;
    this.selection = layout.tree.selection;
    this.marks = marks;
    this.colour = themeColours();
    context.font = `11px ${getComputedStyle(context.canvas).fontFamily}`;
    context.textBaseline = "middle";
    this.letterWidth = context.measureText("m").width;
  }

  /**
   * @param {Tile} tile
   * @param {number} y
   * @param {string} colour
   * @param {number} strength
   */
  fill({ x, width }, y, colour, strength) {
    const { context } = this;
    context.globalAlpha = strength;
    context.fillStyle = this.colour(colour);
    if (width < 6) {
      context.fillRect(x, y, width < 2 ? width : width - 0.5, BOX_HEIGHT);
      return;
    }
    context.beginPath();
    context.roundRect(Math.round(x), y, Math.round(x + width) - Math.round(x) - 1, BOX_HEIGHT, 2.5);
    context.fill();
  }

  /**
   * @param {Tile} tile
   * @param {number} y
   * @param {string} ink
   */
  label({ box, x, width }, y, ink) {
    const room = width - 2 * TEXT_INSET;
    const letters = Math.floor(room / this.letterWidth);
    if (letters < 3) return;
    const text = labelOf(this.selection.profile, box, letters);
    this.context.globalAlpha = 1;
    this.context.fillStyle = this.colour(ink);
    this.context.fillText(text, Math.round(x) + TEXT_INSET, y + ROW_HEIGHT / 2, room);
  }

  /**
   * @param {Tile} tile
   * @param {number} y
   */
  outline({ x, width }, y, thickness = 2) {
    const { context } = this;
    const inset = thickness / 2;
    context.globalAlpha = 1;
    context.lineWidth = thickness;
    context.strokeStyle = this.colour("text");
    context.beginPath();
    context.roundRect(
      x + inset,
      y + inset,
      Math.max(width - 1 - thickness, 0),
      BOX_HEIGHT - thickness,
      2,
    );
    context.stroke();
  }

  /**
   * @param {Tile} tile
   * @param {number} y
   */
  paintBox(tile, y) {
    const { selection, context, marks } = this;
    const { box } = tile;
    const { func, kind } = selection.profile.sites[box.site];
    const isMatch = marks.matches?.[func];
    const isFaded = !isMatch && (marks.matches || box.depth < this.layout.zoomed.depth);
    const waits = this.layout.tree.waitsOf(box);
    const [colour, strength] = isMatch ? ["match", 1] : tintOf(selection, box, waits);
    const fade = isFaded ? FADED : 1;

    if (selection.isComparison || isFaded) this.fill(tile, y, "group", 0.8);
    this.fill(tile, y, colour, strength * fade);
    let x = tile.x;
    for (const [state, value] of waits) {
      if (state === colour && value >= box.value) continue;
      const width = Math.max(tile.width - 1, 0) * Math.min(value / box.value, 1);
      context.globalAlpha = fade;
      context.fillStyle = this.colour(barColour(state));
      context.fillRect(x, y + BOX_HEIGHT - 3, width, 3);
      x += width;
    }
    const isPlain = !isMatch && (selection.isComparison || kind === "group" || kind === "pruned");
    const ink = isDark(selection.profile, colour) ? "light-ink" : "ink";
    this.label(tile, y, isFaded ? "muted" : isPlain ? "text" : ink);
    if (func && func === marks.selected && tile.width >= 3) this.outline(tile, y, 1);
  }

  /**
   * @param {number} top how far the graph is scrolled
   * @param {number} height
   */
  paintRows(top, height) {
    const { sites } = this.selection.profile;
    const { matches } = this.marks;
    for (let depth = Math.floor(top / ROW_HEIGHT); depth * ROW_HEIGHT < top + height; depth++) {
      const y = depth * ROW_HEIGHT - top;
      for (const tile of this.layout.rows[depth] ?? []) {
        if (!tile.run) this.paintBox(tile, y);
        else if (matches && tile.run.sites.some((site) => matches[sites[site].func]))
          this.fill(tile, y, "match", 0.5);
        else this.fill(tile, y, "narrow", matches ? 0.5 : 1);
      }
    }
  }
}
