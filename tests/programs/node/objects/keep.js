// Keeps about 80 MB of objects while it makes garbage: 20,000 arrays of 4,048 bytes.
"use strict";

const kept = [];

function keep(n) {
    kept.push(new Array(500).fill(n)); // KEPT
}

function waste(n) {
    return new Array(1000).fill(n).length; // WASTED
}

function run(done) {
    let n = 0;
    (function tick() {
        for (let i = 0; i < 100; i++) waste(n), keep(n++);
        if (n < 20_000) setImmediate(tick);
        else done();
    })();
}

module.exports = { run, kept };
if (require.main === module) run(() => process.argv[2] && process.kill(process.pid, process.argv[2]));
