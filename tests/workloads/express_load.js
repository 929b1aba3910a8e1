// Usage: express_load.js REQUESTS [PAUSE_MS]. Sends `express.js` the requests, eight at a time, and then stops it.
"use strict";

const http = require("node:http");
const { setTimeout: pause } = require("node:timers/promises");

const agent = new http.Agent({ keepAlive: true });
let left = Number(process.argv[2]);

function post(path) {
    const options = { socketPath: "socket", agent, path, method: "POST", headers: { "content-type": "application/json" } };
    return new Promise((resolve, reject) => {
        const request = http.request(options, (reply) => reply.resume().on("end", resolve));
        request.on("error", reject).end(JSON.stringify({ user: left }));
    });
}

async function send() {
    while (left-- > 0) {
        await post(`/products/${left % 100}`);
        if (process.argv[3]) await pause(Number(process.argv[3]));
    }
}

Promise.all(Array.from({ length: 8 }, send)).then(() => post("/stop"));
