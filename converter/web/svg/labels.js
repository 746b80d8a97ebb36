// A function's name in the room that a box has, as wording/fitted_name.c fits it.

const WIDE_CHARACTER = /[\u1100-\u115f\u2e80-\ud7a3\uf900-\ufaff\uff00-\uff60\u{1f300}-\u{3fffd}]/u;
// The signs of "operator<<" and "->" are no brackets.
const TOKEN = /operator(?:<=>|<<|>>|->|\(\)|<|>)|->|./gsu;
const LETTER = String.raw`[\w$~\u0080-\uffff]`;
const OPERATOR = String.raw`operator(?:\(\)|[-+*/%^&|~!=<>,[\]]+|(?: ${LETTER}+)+(?:\[\])?)`;
// The first name with parameters; else the last one after "::" or Go's "(*T).", or Java's "p.C."
const METHOD_PATTERNS = [
  String.raw`(?<!${LETTER})(${OPERATOR}|${LETTER}+)(?<!decltype)(?:\[abi:${LETTER}+\])?(?: ?<…?>)?\(`,
  String.raw`^.*(?:::|\)\.)(${OPERATOR}(?!…)|${LETTER}+)`,
  String.raw`\.[A-Z]${LETTER}*\.(<…>|${LETTER}+)$`,
].map((source) => new RegExp(source, "d"));

/** @param {string} character */
function columnsAt(character) {
  return WIDE_CHARACTER.test(character) ? 2 : 1;
}

/** @param {string} text */
function columnsOf(text) {
  return [...text].reduce((columns, character) => columns + columnsAt(character), 0);
}

/**
 * The first characters that leave one of the columns free.
 * @param {string[]} characters
 * @param {number} columns
 */
function takeFitting(characters, columns) {
  const count = characters.findIndex((character) => (columns -= columnsAt(character)) <= 0);
  return characters.slice(0, count);
}

/**
 * @param {string} text
 * @param {number} columns
 */
function keepStart(text, columns) {
  return columnsOf(text) <= columns ? text : `${takeFitting([...text], columns).join("")}…`;
}

/**
 * "a<b<c>>::d(e)" becomes "a<…>::d(…)". Empty if the brackets do not pair.
 * @param {string} label
 */
function emptyBrackets(label) {
  let outline = "";
  let opening = 0;
  let depth = 0;
  for (const { 0: token, index } of label.matchAll(TOKEN)) {
    if (!depth) outline += token;
    if ((token === "<" || token === "(") && depth++ === 0) opening = index;
    if ((token === ">" || token === ")") && --depth === 0)
      outline += index > opening + 1 ? `…${token}` : token;
    if (depth < 0) break;
  }
  return depth ? "" : outline;
}

/**
 * A qualified name loses first what is in its brackets, then its start, and its method's name last.
 * @param {string} label
 * @param {number} columns
 */
export function fitLabel(label, columns) {
  if (columnsOf(label) <= columns) return label;
  const outline = emptyBrackets(label);
  const method = METHOD_PATTERNS.map((pattern) => pattern.exec(outline)).find(Boolean);
  if (!method?.indices) return keepStart(label, columns);

  const qualified = outline.slice(0, method.indices[1][1]);
  if (columnsOf(qualified) < columns) return keepStart(outline, columns);
  if (columnsOf(qualified) === columns) return qualified;
  if (columnsOf(method[1]) >= columns) return keepStart(method[1], columns);
  const end = takeFitting([...qualified].reverse(), columns).reverse().join("");
  return end.startsWith("…") ? end : `…${end}`;
}
