// Spends its time in known chains of calls, which V8 is free to inline. It says when it is warm.
// usage: node node_chains.js SECONDS [worker]
// The trace must not hold this text: a secret in the source.
/* global module, require */
const { writeSync } = require("node:fs");
const { argv, cpuUsage, exit } = require("node:process");
const { Worker, isMainThread } = require("node:worker_threads");

const WARM_SECONDS = 0.4;
const record = Object.fromEntries(Array.from({ length: 200 }, (_, i) => [`key${i}`, [i, `${i}`]]));
const kept = new Array(4096);
let total = 0;

function inner(count) {
  let sum = 0;
  for (let i = 0; i < count; i++) sum = (Math.imul(sum, 31) + i) | 0;
  return sum;
}

function middle(count) {
  return inner(count) + 1;
}

function outer(count) {
  return middle(count) + 1;
}

class Shape {
  área(count) {
    return inner(count) + 1;
  }
}

function throughMethod(shape) {
  return shape.área(20000) + 1;
}

function compare(a, b) {
  return a - b + (inner(5000) & 0);
}

function throughCallback() {
  return [3, 1, 2].sort(compare)[0];
}

function* generate() {
  for (let i = 0; i < 3; i++) yield inner(5000);
}

function throughGenerator() {
  let sum = 0;
  for (const item of generate()) sum += item;
  return sum;
}

function throughBuiltIn() {
  return JSON.stringify(record).length;
}

function makeGarbage() {
  for (let i = 0; i < 500; i++) kept[total++ & 4095] = { i, list: [i, i] };
}

async function afterAwait() {
  await null;
  return inner(100000);
}

function round(shape) {
  makeGarbage();
  const sum = outer(40000) + throughMethod(shape) + throughCallback();
  return sum + throughGenerator() + throughBuiltIn();
}

async function main(seconds) {
  const shape = new Shape();
  for (let turn = 0; turn % 32 || cpuUsage().user < seconds * 1e6; turn++) {
    for (let i = 0; i < 10; i++) kept[0] = round(shape);
    await afterAwait();
  }
}

function inWorker() {
  for (;;) kept[0] = outer(40000);
}

if (!isMainThread) inWorker();
main(WARM_SECONDS).then(() => {
  const ready = () => writeSync(1, "ready\n") && main(WARM_SECONDS + Number(argv[2])).then(exit);
  if (argv[3]) new Worker(module.filename).once("online", ready);
  else ready();
});
