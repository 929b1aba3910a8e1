// A service with one leak, one bounded cache and one function that churns. It exits cleanly.
const { setFlagsFromString } = require("node:v8");

// At a moment that varies, V8 would inline all three into their caller.
setFlagsFromString("--no-turbo-inlining");
if (parseInt(process.versions.node) >= 20) setFlagsFromString("--no-maglev-inlining");

const REQUESTS = 1500;
const CACHED = 150;
const leaked = [];
const cache = new Map();

function leak() {
    leaked.push(Buffer.alloc(20_000));
}

function remember(key) {
    cache.set(key % CACHED, Buffer.alloc(100_000));
}

function churn() {
    return Buffer.alloc(200_000).length;
}

function serve(request) {
    leak();
    remember(request);
    churn();
    if (request < REQUESTS) setTimeout(serve, 1, request + 1);
}

serve(0);
