// Workers that keep what they allocate are terminated at random moments, a few at a time.
"use strict";

const { Worker, isMainThread, parentPort } = require("node:worker_threads");

function hoard() {
    const kept = [];
    setInterval(() => {
        for (let i = 0; i < 500; i++) kept.push(new Array(250).fill(i));
        parentPort.postMessage("hoarding");
    });
}

async function main(count) {
    let seed = 1;
    let ended = 0;
    const lane = async () => {
        while (count-- > 0) {
            const worker = new Worker(__filename);
            seed = (seed * 48271) % 2147483647;
            // Half of them get as far as keeping a megabyte, however busy the machine is.
            if (count % 2) await new Promise((resolve) => worker.once("message", resolve));
            await new Promise((resolve) => setTimeout(resolve, seed % 60));
            await worker.terminate();
            ended++;
        }
    };
    await Promise.all([lane(), lane(), lane()]);
    console.log(`${ended} ended`);
}

if (isMainThread) main(+process.argv[2]);
else hoard();
