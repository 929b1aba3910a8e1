// An HTTP service that keeps a 1 MiB Buffer for every request. It sends itself 32 requests and stops.
"use strict";

const http = require("node:http");

const REQUESTS = 32;
const UPLOAD_BYTES = 1024 * 1024;

/** @type {Buffer[]} */
const uploads = [];

function rememberUpload() {
    uploads.push(Buffer.alloc(UPLOAD_BYTES));
}

/** @type {http.RequestListener} */
function handleRequest(_request, response) {
    rememberUpload();
    response.end();
}

/** @param {number} port */
function sendRequest(port) {
    return new Promise((resolve) => {
        http.get({ host: "127.0.0.1", port }, (response) => response.resume().on("end", resolve));
    });
}

const server = http.createServer(handleRequest).listen(0, "127.0.0.1", async () => {
    const { port } = /** @type {import("node:net").AddressInfo} */ (server.address());
    for (let i = 0; i < REQUESTS; i++) await sendRequest(port);
    console.log(`served ${uploads.length} requests`);
    // Stops abruptly, as services do. On a clean exit Node would free the Buffers.
    process.exit(0);
});
