// Spends its time in outer -> middle -> inner, until it is killed. With a wasm file, inner calls
// that file's export "run".
// usage: node chain.mjs [FILE.wasm]
/* global WebAssembly */
import { readFileSync, writeSync } from "node:fs";
import { argv } from "node:process";

const wasm = argv[2] && new WebAssembly.Instance(new WebAssembly.Module(readFileSync(argv[2])));

/** Much of its time goes to V8's builtins and to its C++. @param {number} count */
function inner(count) {
  if (wasm) return /** @type {Function} */ (wasm.exports.run)(count * 1000);
  const words = new Map();
  for (let i = 0; i < count; i++) words.set(`word${(i * 7919) % count}`, i);
  return JSON.stringify([...words.keys()].sort()).replace(/\d+/g, "").length;
}

/** @param {number} count */
function middle(count) {
  return inner(count) + 1;
}

/** @param {number} count */
function outer(count) {
  return middle(count) + 1;
}

outer(1000);
writeSync(1, "ready\n");
for (;;) outer(1000);
