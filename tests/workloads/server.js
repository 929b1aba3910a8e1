// An HTTP server that renders JSON for its own client, and keeps a session for each request.
"use strict";

const http = require("node:http");

const REQUESTS = 20_000;
const sessions = new Map();

function render(id) {
    return JSON.stringify(Array.from({ length: 60 }, (_, n) => ({ id: id + n, name: `product ${n}`, tags: ["a", `b${n}`] })));
}

const server = http.createServer((_request, response) => {
    sessions.set(sessions.size, { seen: Date.now(), roles: ["reader"] });
    response.end(render(sessions.size));
});
const agent = new http.Agent({ keepAlive: true });
server.listen(0, "127.0.0.1", function next() {
    if (sessions.size === REQUESTS) process.exit(0);
    http.get({ host: "127.0.0.1", port: server.address().port, agent }, (reply) => reply.resume().on("end", next));
});
