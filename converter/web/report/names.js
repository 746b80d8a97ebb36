// Fits long names into little room. In any language, what a reader looks for is the function's
// own name, which stands after its scopes and before its parameters.

import { shorten } from "./format.js";

/** @typedef {{scope: string, own: string, rest: string}} NameParts together, the whole name */

/** Brackets and separators, and the signs that only look like brackets. */
const NAME_SIGNS = /\boperator ?(?:\(\)|\[\]|<=>|<<=?|>>=?|->\*?|[<>]=?)|->|::|[<>()[\]{} .]/g;
/** Scopes that are joined by dots, but not a file's name or parse.cold. */
const DOTTED_NAME = /^[^ ]*\/[^ /]*\.|\w\.\w+\.|^_?[A-Z]\w*\.|\.[<(]/;
/** These say less than the scope before them. */
const UNNAMED_PART = /^(?:\W+$|operator\(\)|_FUN$|func\d+$|\d+$|cold$|isra$|part$|constprop$)/;

/**
 * The stretches of a name that are outside all brackets, cut at spaces and at `separator`.
 * @param {string} name
 * @param {string} separator
 */
function outerWords(name, separator) {
  const words = [];
  let [depth, from] = [0, 0];
  for (const { 0: sign, index } of name.matchAll(NAME_SIGNS)) {
    const step = /^[<([{]$/.test(sign) ? 1 : /^[>)\]}]$/.test(sign) ? -1 : 0;
    if (!step && sign !== separator && sign !== " ") continue;
    if (!depth && index > from) words.push({ from, to: index });
    depth = Math.max(depth + step, 0);
    from = index + sign.length;
  }
  if (!depth && from < name.length) words.push({ from, to: name.length });
  return words;
}

/**
 * @param {string} name
 * @returns {NameParts}
 */
export function splitName(name) {
  const separator = DOTTED_NAME.test(name) && !/::|\+0x/.test(name) ? "." : "::";
  // Neither a word of the return type nor a qualifier comes last among these.
  const word = outerWords(name, separator)
    .filter(({ from, to }) => !UNNAMED_PART.test(name.slice(from, to)))
    .filter(({ from }) => !name.endsWith("operator ", from))
    .filter(({ from, to }) => name.endsWith(separator, from) || /[<(.]/.test(name.charAt(to)))
    .at(-1);
  if (!word) return { scope: "", own: name, rest: "" };
  const from = name.endsWith(separator, word.from) ? word.from - separator.length : word.from;
  const to = name.startsWith("operator ", word.from) ? name.indexOf("(", word.to) : word.to;
  const end = to < 0 ? name.length : to;
  return { scope: name.slice(0, from), own: name.slice(from, end), rest: name.slice(end) };
}

/**
 * Puts "…" for what is between the outermost pairs of two brackets.
 * @param {string} text
 * @param {string} brackets
 */
function foldBrackets(text, [open, close]) {
  let folded = "";
  let [depth, from, opened] = [0, 0, 0];
  for (const { 0: sign, index } of text.matchAll(NAME_SIGNS)) {
    if (sign === open && !depth++) opened = index + 1;
    if (sign !== close || !depth || --depth || index === opened) continue;
    folded += `${text.slice(from, opened)}…`;
    from = index;
  }
  return folded + text.slice(from);
}

/**
 * Gives up template arguments, then parameters, then the outer scopes, and the own name last.
 * @param {string} name
 * @param {number} most in characters
 */
export function abbreviate(name, most) {
  if (name.length <= most) return name;
  const parts = splitName(name);
  const { own } = parts;
  let { scope, rest } = parts;
  for (const brackets of ["<>", "()"]) {
    [scope, rest] = [foldBrackets(scope, brackets), foldBrackets(rest, brackets)];
    if (scope.length + own.length + rest.length <= most) return scope + own + rest;
  }
  if (scope.length + own.length < most) return shorten(scope + own + rest, most);
  const room = most - own.length - 1;
  if (room < 0) return shorten(scope ? own.replace(/^(?:::|\.)/, "") : own, most);
  const inner = /(?:::|[./])[^<>() ]*(?:<…>)?$/.exec(scope.slice(scope.length - room));
  return `…${inner?.[0] ?? ""}${own}`;
}
