// For each line of input it allocates for a moment, and prints the seconds that this took.
"use strict";

const recent = new Array(1000);
process.stdin.on("data", () => {
    const start = performance.now();
    for (let n = 0; n < 5e6; n++) recent[n % 1000] = { n, pair: [n, n] };
    console.log((performance.now() - start) / 1000);
});
console.log("ready");
