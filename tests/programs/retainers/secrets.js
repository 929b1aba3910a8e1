// The secret comes from the environment, and goes wherever a program can put data.
"use strict";

const secret = process.env.SECRET;
const load = () => new Array(300_000).fill(0);
const named = { [secret]: () => load };
globalThis.held = [
    secret.repeat(100_000).toUpperCase().toLowerCase(),
    new Map([[secret, load()]]),
    { [secret]: load() },
    JSON.parse(`{"${secret}": [${load()}]}`),
    Object.fromEntries(Array.from({ length: 200 }, (_, n) => [secret + n, new Array(2000).fill(0)])),
    { [Symbol(secret)]: load() },
    { [Symbol.toStringTag]: secret, rows: load() },
    Object.assign(named[secret], { rows: load() }),
    Object.assign(new { [secret]: class {} }[secret](), { rows: load() }),
    Object.assign(new RegExp(secret), { rows: load() }),
    Object.assign(new Error(secret), { rows: load() }),
    Buffer.from(secret.repeat(100_000)),
];
globalThis[secret] = load();
