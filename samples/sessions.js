// An HTTP service that never forgets a session. It sends itself 3,000 requests and stops.
"use strict";

const http = require("node:http");

const REQUESTS = 3000;

/** @type {Map<number, object>} */
const sessions = new Map();

/** @param {number} id */
function openSession(id) {
    sessions.set(id, { id, opened: Date.now(), visits: new Array(1500).fill(0) });
}

// This allocates more than the sessions do, but keeps nothing.
function renderPage() {
    const rows = Array.from({ length: 200 }, (_, id) => ({ id, name: `product ${id}` }));
    return JSON.stringify(rows);
}

const server = http.createServer((_request, response) => {
    openSession(sessions.size);
    response.end(renderPage());
});

server.listen(0, "127.0.0.1", function sendRequest() {
    const { port } = /** @type {import("node:net").AddressInfo} */ (server.address());
    if (sessions.size === REQUESTS) server.close();
    else http.get({ host: "127.0.0.1", port }, (response) => response.resume().on("end", sendRequest));
});
