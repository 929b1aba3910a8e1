// Leaks in five ways at each request. It prints its port, and ends when its input does.
"use strict";

const http = require("node:http");
const { EventEmitter } = require("node:events");
const { Worker, isMainThread, parentPort } = require("node:worker_threads");

const bus = new EventEmitter().setMaxListeners(0);
const cache = new Map();
const lines = [];
const uploads = [];
const jobs = [];

function leakMap(id) {
    cache.set(`s${id}`, { id, roles: new Array(2000).fill(id) });
}

function leakListener(id) {
    const context = new Array(2000).fill(id);
    bus.on("reload", () => context.length);
}

function leakString(id) {
    lines.push(`request ${id} `.repeat(1200).toUpperCase());
}

function leakTimer(id) {
    const state = new Array(2000).fill(id);
    setInterval(() => state.length, 3600e3).unref();
}

function leakBuffer(id) {
    uploads.push(Buffer.alloc(16000, id & 255));
}

function leakInWorker(id) {
    jobs.push(new Array(2000).fill(id));
}

if (isMainThread) {
    let count = 0;
    const worker = new Worker(__filename);
    const server = http.createServer((request, response) => {
        for (const leak of [leakMap, leakListener, leakString, leakTimer, leakBuffer]) leak(count);
        worker.once("message", () => response.end(String(++count))).postMessage(count);
    });
    server.listen(0, "127.0.0.1", () => console.log(server.address().port));
    process.stdin.resume().on("end", () => process.exit());
} else {
    parentPort.on("message", (id) => parentPort.postMessage(leakInWorker(id)));
}
