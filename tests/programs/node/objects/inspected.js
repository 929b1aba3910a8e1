// Uses V8's own heap profilers while objects pile up, and prints what they saw.
"use strict";

const fs = require("node:fs");
const v8 = require("node:v8");
const { Session } = require("node:inspector");
const { run } = require("./keep.js");

const bytesIn = (node) => node.children.reduce((sum, child) => sum + bytesIn(child), node.selfSize);
const session = new Session();
session.connect();
session.post("HeapProfiler.startSampling");
session.post("HeapProfiler.stopSampling");
session.post("HeapProfiler.startSampling");
run(() => {
    session.post("HeapProfiler.stopSampling", (_error, { profile }) => {
        const head = fs.readFileSync(v8.writeHeapSnapshot(), "latin1").slice(0, 4096);
        console.log(JSON.stringify({ sampled: bytesIn(profile.head), nodes: +/"node_count":(\d+)/.exec(head)[1] }));
    });
});
