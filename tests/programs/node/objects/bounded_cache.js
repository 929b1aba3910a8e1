// Entries live long enough to get old, and are then replaced. Nothing leaks.
"use strict";

const cache = new Array(10_000);
let n = 0;
(function tick() {
    for (let i = 0; i < 200; i++, n++) cache[n % cache.length] = new Array(250).fill(n);
    if (n < 300_000) setImmediate(tick);
})();
