// Checks this project's scripts with TypeScript again and again. It says when it is warm.
// usage: node node_tsc.js WARM_ROUNDS ROUNDS
/* global module, require */
const { writeSync } = require("node:fs");
const { resolve } = require("node:path");
const { argv } = require("node:process");
const ts = require("typescript");

const root = resolve(module.path, "../..");
const { config } = ts.readConfigFile(resolve(root, "tsconfig.json"), ts.sys.readFile);
const { fileNames, options } = ts.parseJsonConfigFileContent(config, ts.sys, root);

function check(rounds) {
  for (let i = 0; i < rounds; i++) ts.getPreEmitDiagnostics(ts.createProgram(fileNames, options));
}

check(Number(argv[2]));
writeSync(1, "ready\n");
(function whenWarm() {
  check(Number(argv[3]));
})();
