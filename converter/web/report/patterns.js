// Regular expressions over the names of functions.

/** @import { Profile } from "./data.js" */

/** @typedef {{matches: Uint8Array | null, error: string}} Pattern `matches` is by function */

/**
 * The pattern for one function, and not its namesakes.
 * @param {string} distinctName
 */
export function exactPattern(distinctName) {
  return `^${distinctName.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&")}$`;
}

/**
 * An empty or a bad pattern has no `matches`, and so no effect.
 * @param {Profile} profile
 * @param {string} text
 * @returns {Pattern}
 */
export function compilePattern({ functions }, text) {
  if (!text) return { matches: null, error: "" };
  let regex;
  try {
    regex = new RegExp(text);
  } catch (error) {
    const cause = /** @type {Error} */ (error).message.split(": ").at(-1) ?? "";
    return { matches: null, error: cause.toLowerCase() };
  }
  const matches = Uint8Array.from(functions, ({ name, distinct, isGroup }) => {
    if (isGroup) return 0;
    return Number(regex.test(name) || (distinct !== name && text.includes(exactPattern(distinct))));
  });
  return { matches, error: "" };
}
