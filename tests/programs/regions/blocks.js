"use strict";

const assert = require("node:assert");
const { setImmediate: nextTurn } = require("node:timers/promises");
const memtrack = require("memtrack");

const kept = [];

function load(size) {
    kept.push(new ArrayBuffer(size));
    return size;
}

async function loadLater(size) {
    await nextTurn();
    return load(size);
}

function loadAndThrow() {
    load(1_000_000);
    throw new Error("planned");
}

async function main() {
    load(9_000_000);
    assert.equal(memtrack.region("sync", () => load(3_000_000)), 3_000_000);
    assert.equal(await memtrack.region("async", () => loadLater(5_000_000)), 5_000_000);
    assert.throws(() => memtrack.region("throws", loadAndThrow), /planned/);
    await assert.rejects(memtrack.region("rejects", () => nextTurn().then(loadAndThrow)), /planned/);

    memtrack.begin("paused");
    memtrack.pause();
    load(7_000_000);
    memtrack.resume();
    load(2_000_000);
    memtrack.end("paused");
    load(9_000_000);
    console.log(memtrack.active());
}

main();
