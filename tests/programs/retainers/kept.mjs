// Each `make` function's objects are kept in another way. The file runs to its end, and nothing refers to it then.
import { EventEmitter } from "node:events";

const makeExported = (n) => new Array(500).fill(n);
const makePrivate = (n) => new Array(500).fill(n);
const makeKeyed = (n) => new Array(500).fill(n);
const makeWeak = (n) => new Array(500).fill(n);
const makeLinked = (n) => new Array(500).fill(n);
const makeGlobal = (n) => new Array(500).fill(n);
const makeHeard = (n) => new Array(500).fill(n);
const makeBuffer = () => Buffer.alloc(20_000);

export const exported = [];

class Store {
    #rows = new Set();
    add(row) {
        this.#rows.add(row);
    }
}

class Link {
    constructor(next, load) {
        Object.assign(this, { next, load });
    }
}

const store = new Store();
const byToken = {};
const keys = [];
const notes = new WeakMap();
const watched = [];
const bus = new EventEmitter().setMaxListeners(0);
const uploads = new Map();
let head = null;
globalThis.history = [];

function listen(context) {
    bus.on("reload", () => context.length);
}

function add(n) {
    exported.push(makeExported(n));
    store.add(makePrivate(n));
    byToken[`token${n}`] = makeKeyed(n);
    keys.push({});
    notes.set(keys.at(-1), makeWeak(n));
    head = new Link(head, makeLinked(n));
    watched.push(new WeakRef(head.load));
    globalThis.history.push(makeGlobal(n));
    listen(makeHeard(n));
    if (n % 5 === 0) uploads.set(n, { body: makeBuffer() });
}

for (let n = 0; n < 1500; n++) add(n);
