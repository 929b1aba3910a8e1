// The commonest leaks of a server, each of about 16 KB for a request, beside a page that makes only garbage.
"use strict";

const bus = new (require("node:events"))().setMaxListeners(0);
const cache = new Map();
const kept = [];

const leaks = {
    none() {},
    map(id) {
        cache.set(`s${id}`, { id, roles: Array.from({ length: 300 }, (_, i) => ({ i, at: id + i })) }); // map
    },
    listener(id) {
        const context = new Array(2000).fill(id); // listener
        bus.on("reload", () => context.length);
    },
    string(id) {
        kept.push(`request ${id} `.repeat(1200).toUpperCase()); // string
    },
    timer(id) {
        const state = new Array(2000).fill(id); // timer
        setInterval(() => state.length, 3600e3).unref();
    },
    // What a timer keeps whatever its callback holds: a framework can hang the whole request on it.
    emptyTimer(id) {
        setInterval(() => id, 3600e3).unref();
    },
    buffer(id) {
        kept.push(Buffer.alloc(16_000, id & 255)); // buffer
    },
};

let requests = 0;

exports.answer = function answer() {
    leaks[process.env.LEAK](requests++);
    const rows = [];
    for (let i = 0; i < 60; i++) rows.push({ id: i, name: `product ${i}`, tags: ["a", `b${i}`] });
    return JSON.stringify(rows);
};
