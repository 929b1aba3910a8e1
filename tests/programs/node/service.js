// A service with one leak, one bounded cache and one function that churns. It exits cleanly.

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
