// The program of docs/tutorial-node.md. It serves 20,000 visitors, and its memory grows with each one.
"use strict";

const { EventEmitter } = require("node:events");
const { setImmediate: nextTurn } = require("node:timers/promises");

const prices = new EventEmitter().setMaxListeners(0);

/** @param {number} visitor */
function loadCart(visitor) {
    return { visitor, quantities: new Array(500).fill(1), stale: false };
}

/** @param {number} visitor */
async function serve(visitor) {
    const cart = loadCart(visitor);
    const markStale = () => (cart.stale = true);
    prices.on("change", markStale);
    await nextTurn();
    return JSON.stringify(cart);
}

async function main() {
    for (let visitor = 1; visitor <= 20000; visitor++) {
        await serve(visitor);
        if (visitor % 5000 === 0) console.log(`${visitor} visitors: RSS ${process.memoryUsage.rss() >> 20} MiB`);
    }
}

main();
