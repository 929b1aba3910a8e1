// V8 shifts an array by moving its start, so a sampled array's old address becomes dead space.
"use strict";

const queues = [];
let sum = 0;
for (let n = 0; n < 4000; n++) {
    queues[n % 500] = Array.from({ length: 64 }, (_, i) => ({ n: n + i }));
    for (let i = 0; i < 20; i++) sum += queues[(n * 7 + i) % 500]?.shift()?.n ?? 0;
    if (n % 400 === 0) globalThis.gc();
}
console.log(sum);
