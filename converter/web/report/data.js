// Reads the profile that the page carries. export/html/data.c writes it.

/**
 * @typedef {object} Metric
 * @property {string} name
 * @property {string} unit "ns", "bytes", or what is counted
 * @property {string} [one] what is counted, in the singular
 * @property {number} [factor] turns a value into ns or bytes
 * @property {boolean} isDefault
 * @property {boolean} [countsSamples]
 * @property {boolean} isCpu
 * @property {boolean} isWall
 * @property {number} [lumpSeconds] over how long its values were added up
 * @property {number} column of its values; in a comparison, of the later profile's
 * @property {number} [waiting] the column of its part off the CPU
 * @property {number} [before] the column of the earlier profile's values
 * @property {number} [beforeScale] brings those to the later one's length
 * @property {Comparison} [comparison]
 *
 * @typedef {{processKey: string, process: string, name: string}} Thread
 * @typedef {{text: string, fix: string}} Finding
 * @typedef {{heading: string, rows: Finding[], omitted: number}} Section
 * @typedef {object} Quality of one profile
 * @property {string} verdict
 * @property {string[]} faults
 * @property {string[]} notes
 * @property {string[][]} figures each a name and a value
 * @property {Section[]} sections
 *
 * @typedef {{from: number, to: number, text: string}} Gap in seconds from the start
 *
 * @typedef {{processKey: string, times: number[], sizes: number[]}} Sizes each holds until the next
 *
 * @typedef {object} Stall
 * @property {number} from in seconds from the start
 * @property {number} to
 * @property {boolean} isUnfinished
 * @property {number} thread
 * @property {number} labels the set that most of it has
 * @property {string} state
 * @property {string} name of the function
 * @property {string} waker a thread's name, or ""
 * @property {string} wakerName of its function
 *
 * @typedef {object} Comparison in one metric
 * @property {string} rise the verdict's word
 * @property {string} fall
 * @property {number} marked how many functions have a verdict
 * @property {string[]} lead both totals, the rule, the faults and the outcome
 *
 * @typedef {object} Source what --source has put in
 * @property {{path: string, lines: [number: number, text: string][]}[]} files
 * @property {{file: number, remark: string, mixesBuilds: boolean}[]} excerpts each of one function
 *   in one file, which is -1 if the remark says why there is none
 * @property {number} context how many lines there are on each side of a hot one
 * @property {boolean} isFull
 *
 * @typedef {object} Head
 * @property {string} title
 * @property {string[]} summary
 * @property {string} filters the options that left part of the input out
 * @property {Quality} quality in a comparison, the later profile's
 * @property {Quality} [qualityBefore]
 * @property {Source} [source]
 * @property {Gap[]} gaps
 * @property {string[]} reductions what was given up to keep the file small
 * @property {boolean} lacksNames of functions that are only inside [pruned] frames
 * @property {Metric[]} metrics
 * @property {number[]} factors by column: what its values were divided by
 * @property {boolean} inverted
 * @property {boolean} lines
 * @property {number} slices of time; 0 if there is no timeline
 * @property {number} sliceSeconds
 * @property {number} finestSeconds what a slice would be if there were room
 * @property {boolean} isCoarse the slices are too long to show a spike
 * @property {number} edgeCount
 * @property {[number, number][]} closeUps see slices.js
 * @property {{from: number, seconds: number, count: number}} [pulseCells]
 * @property {number} seconds
 * @property {number} startSecond in Unix time
 * @property {number} startFraction
 * @property {Sizes[]} resident of all processes, with the key "", and of the largest
 * @property {number} residentCount of processes
 * @property {Stall[]} stalls the longest
 * @property {number} stallCount
 * @property {string[]} states of waits
 * @property {boolean} showsWakers at first
 * @property {Thread[]} threads
 * @property {string} grouping what the boxes below the root stand for, or ""
 * @property {boolean} isGroupedByLabel
 * @property {{name: string, wasCut: boolean}[]} labelKeys cut, if values were read as [other]
 * @property {string[]} labelValues
 * @property {number} labelSetCount
 * @property {number} ownerCount
 * @property {string[]} kinds
 * @property {string[]} choreMarks the names of frames such as [gc]
 * @property {string[]} texts
 * @property {number} functionCount
 * @property {number} siteCount
 * @property {number} nodeCount
 * @property {number} rowCount
 *
 * @typedef {object} Func
 * @property {string} name
 * @property {string} distinct sets it apart from its namesakes
 * @property {string} module
 * @property {string} file
 * @property {number} line
 * @property {number} shade
 * @property {string} kind "inlined" only if it is never called
 * @property {boolean} isGroup the root, or a process, thread or label
 * @property {boolean} marksWaker it is [woken by THREAD]
 * @property {number} pruning see bounds.js
 *
 * @typedef {{func: number, kind: string, file: string, line: number, excerpt: number}} Site a line
 *   of a function. Its excerpt counts from 1
 * @typedef {Awaited<ReturnType<typeof loadProfile>>} Profile
 */

/** @param {string} base64 */
async function inflate(base64) {
  const text = atob(base64);
  const bytes = new Uint8Array(text.length);
  for (let i = 0; i < text.length; i++) bytes[i] = text.charCodeAt(i);
  const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"));
  return new Uint8Array(await new Response(stream).arrayBuffer());
}

/** Columns of unsigned LEB128 numbers, one after another. */
class Columns {
  /** @param {Uint8Array} bytes */
  constructor(bytes) {
    this.bytes = bytes;
    this.position = 0;
  }

  /**
   * @template {Float64Array | Int32Array} T
   * @param {T} column
   */
  fill(column, scale = 1) {
    const bytes = this.bytes;
    let at = this.position;
    for (let i = 0; i < column.length; i++) {
      let value = 0;
      let factor = 1;
      for (; bytes[at] > 127; factor *= 128) value += (bytes[at++] - 128) * factor;
      column[i] = (value + bytes[at++] * factor) * scale;
    }
    this.position = at;
    return column;
  }

  /** @param {number} count */
  ids(count) {
    return this.fill(new Int32Array(count));
  }
}

/**
 * Other outputs give every program's `main` one name. Here each can be picked alone.
 * @param {Func[]} functions
 */
function tellProgramsApart(functions) {
  /** @type {Map<string, Func[]>} */
  const byName = new Map();
  for (const func of functions)
    if (!func.isGroup && !byName.get(func.distinct)?.push(func)) byName.set(func.distinct, [func]);
  for (const namesakes of byName.values()) {
    if (namesakes.length < 2) continue;
    const candidates = [namesakes.map(({ module }) => module), namesakes.map(({ file }) => file)];
    const places = candidates.find((list) => new Set(list).size === list.length);
    namesakes.forEach((func, i) => {
      const place = places ? places[i] : `${func.module} #${i + 1}`.trim();
      func.distinct += ` [${place.replace(/^\[(.*)\]$/, "$1") || "?"}]`;
    });
  }
}

/**
 * Functions are in order of name, and sites in order of function, kind and line.
 * @param {Head} head
 * @param {Columns} columns
 */
function readCode({ functionCount, siteCount, texts, kinds }, columns) {
  const perFunction = () => columns.ids(functionCount);
  const perSite = () => columns.ids(siteCount);
  const [name, distinct, module, file, line, shade, isGroup, marksWaker, pruning] = Array.from(
    { length: 9 },
    perFunction,
  );
  const [siteFunc, siteKind, siteFile, siteLine, excerpt] = Array.from({ length: 5 }, perSite);

  /** @type {Func[]} */
  const functions = Array.from(name, (_, i) => ({
    name: texts[name[i]],
    distinct: texts[distinct[i]],
    module: texts[module[i]],
    file: texts[file[i]],
    line: line[i],
    shade: shade[i],
    kind: "",
    isGroup: isGroup[i] === 1,
    marksWaker: marksWaker[i] === 1,
    pruning: pruning[i],
  }));
  /** @type {Site[]} */
  const sites = Array.from(siteFunc, (func, i) => ({
    func,
    kind: kinds[siteKind[i]],
    file: texts[siteFile[i]],
    line: siteLine[i],
    excerpt: excerpt[i],
  }));
  for (const site of sites) functions[site.func].kind ||= site.kind;
  tellProgramsApart(functions);
  return { functions, sites };
}

/**
 * What `stacktap diff` found in one metric, by function. A rank of 0 is no code.
 * @param {number} count
 * @param {Columns} columns
 */
function readFindings(count, columns, beforeScale = 1) {
  const amounts = (scale = 1) => columns.fill(new Float64Array(count), scale);
  const readPart = () => ({
    direction: columns.ids(count).map((stored) => stored - 1),
    before: amounts(beforeScale),
    after: amounts(),
    noise: amounts(),
  });
  const [rank, isCause, isAboutSelf, hasMoved] = Array.from({ length: 4 }, () =>
    columns.ids(count),
  );
  return { rank, isCause, isAboutSelf, hasMoved, self: readPart(), total: readPart() };
}

/**
 * The call tree in preorder, so that the nodes below `n` are those up to `end[n]`. 0 is the root.
 * @param {Int32Array} site by node
 * @param {Int32Array} parent
 * @param {Site[]} sites
 * @param {Func[]} functions
 */
export function linkNodes(site, parent, sites, functions) {
  const count = site.length;
  const siteFunc = Int32Array.from(sites, ({ func }) => func);
  const func = site.map((id) => siteFunc[id]);
  const end = site.map((_, node) => node + 1);
  const isOfWaker = new Uint8Array(count);
  for (let node = 1; node < count; node++)
    isOfWaker[node] = isOfWaker[parent[node]] | Number(functions[func[parent[node]]].marksWaker);
  for (let node = count - 1; node > 0; node--)
    end[parent[node]] = Math.max(end[parent[node]], end[node]);
  return { count, site, func, parent, end, isOfWaker };
}

/**
 * @param {number} count
 * @param {Columns} columns
 * @param {Site[]} sites
 * @param {Func[]} functions
 */
function readNodes(count, columns, sites, functions) {
  const climb = columns.ids(count);
  const parent = new Int32Array(count);
  for (let node = 1; node < count; node++) {
    parent[node] = node - 1;
    for (let step = 0; step < climb[node]; step++) parent[node] = parent[parent[node]];
  }
  return linkNodes(columns.ids(count), parent, sites, functions);
}

/**
 * Values count from 1, and each is of one key. A set is a value and the set before it; 0 is empty.
 * @param {Head} head
 * @param {Columns} columns
 */
function readLabels({ labelKeys, labelValues, labelSetCount }, columns) {
  const texts = ["", ...labelValues];
  const keyOf = [-1, ...columns.ids(labelValues.length)];
  const keys = labelKeys.map((key, index) => ({
    ...key,
    index,
    values: /** @type {number[]} */ ([]),
  }));
  for (let value = 1; value < texts.length; value++) keys[keyOf[value]].values.push(value);
  const { compare } = new Intl.Collator("en", { numeric: true });
  for (const { values } of keys) values.sort((a, b) => compare(texts[a], texts[b]));
  const sets = { rest: columns.ids(labelSetCount), value: columns.ids(labelSetCount) };
  return { keys, texts, keyOf, sets };
}

/**
 * A row holds what one thread, with one set of labels, spent at one node in one slice of time, or
 * evenly in that and `more`. `woken` is where the waker's stack ends, or else the same node.
 * @param {Head} head
 * @param {Columns} columns
 */
function readRows({ rowCount: count, ownerCount, factors }, columns) {
  const [threads, labelSets] = [columns.ids(ownerCount), columns.ids(ownerCount)];
  const node = columns.ids(count);
  for (let row = 1; row < count; row++) node[row] += node[row - 1];
  const woken = columns.ids(count).map((below, row) => node[row] + below);
  const owner = columns.ids(count);
  const kind = columns.ids(count); // see states.js
  const slice = columns.ids(count); // from 1; 0 has no time
  for (let row = 0; row < count; row++)
    slice[row] = (slice[row] >> 1) + (slice[row] & 1 || !row ? 0 : slice[row - 1]);
  const more = columns.ids(count);
  return {
    count,
    node,
    woken,
    thread: owner.map((id) => threads[id]),
    labels: owner.map((id) => labelSets[id]),
    kind,
    slice,
    more,
    values: factors.map((by) => columns.fill(new Float64Array(count), by)),
  };
}

/**
 * In seconds from the start.
 * @param {Head} head
 * @param {Columns} columns
 */
function readEdges({ edgeCount, slices }, columns) {
  const edges = columns.fill(new Float64Array(edgeCount));
  for (let i = 1; i < edgeCount; i++) if (i !== slices + 1) edges[i] += edges[i - 1];
  return edges.map((nanoseconds) => nanoseconds / 1e9);
}

/** @param {string} base64 */
export async function loadProfile(base64) {
  const bytes = await inflate(base64);
  const headSize = bytes.indexOf(0);
  /** @type {Head} */
  const head = JSON.parse(new TextDecoder().decode(bytes.subarray(0, headSize)));
  const columns = new Columns(bytes.subarray(headSize + 1));
  const { functions, sites } = readCode(head, columns);
  /** @type {Map<Metric, Comparison & ReturnType<typeof readFindings>>} */
  const findings = new Map();
  for (const metric of head.metrics)
    if (metric.comparison)
      findings.set(metric, {
        ...metric.comparison,
        ...readFindings(functions.length, columns, metric.beforeScale),
      });
  const nodes = readNodes(head.nodeCount, columns, sites, functions);
  const defaultMetric = head.metrics.find(({ isDefault }) => isDefault) ?? head.metrics[0];
  const labels = readLabels(head, columns);
  const rows = readRows(head, columns);
  const edges = readEdges(head, columns);
  const pulse = columns.fill(new Float64Array(head.pulseCells?.count ?? 0));
  const code = { functions, findings, sites, nodes };
  return { ...head, ...code, defaultMetric, labels, rows, edges, pulse, groupNote: "" };
}
