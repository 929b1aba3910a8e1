// Keeps so many MB of small records. For each line of input it prints its longest pause since the last one.
"use strict";

const v8 = require("node:v8");

const records = new Map();
for (let id = 0; id % 4096 || v8.getHeapStatistics().used_heap_size < process.argv[2] * 1e6; id++)
    records.set(id, { id, name: `record number ${id}`.toUpperCase(), scores: [id, 1, 2, 3, 4, 5, 6, 7] });

let [last, longest] = [performance.now(), 0];
function beat() {
    longest = Math.max(longest, performance.now() - last);
    last = performance.now();
}
setInterval(beat, 1).unref();
process.stdin.on("data", (line) => {
    if (line.includes("peer")) v8.writeHeapSnapshot("/dev/null");
    beat();
    console.log(records.size && longest / 1000);
    longest = 0;
});
console.log("ready");
