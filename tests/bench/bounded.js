// The Express workload, with a block from its first second that it keeps.
"use strict";

function firstBuffer() {
    return Buffer.alloc(8_000_000);
}
globalThis.first = firstBuffer();
require("../workloads/express.js");
