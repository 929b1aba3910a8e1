// Marks parts of a Node program for memtrack. Without the preload, all of this does nothing.
"use strict";

const { existsSync } = require("node:fs");

const NAME_MAX = 250;

/**
 * Uses the path that memtrack.h would.
 * @param {string} verb
 * @param {string} [name]
 */
function send(verb, name = "") {
  return existsSync(`/dev/null/memtrack/${verb}/${name.slice(0, NAME_MAX).replaceAll("\0", " ")}`);
}

/** Whether the program is being recorded. */
exports.active = () => send("active");
/** @param {string} name */
exports.begin = (name) => void send("begin", name);
/** @param {string} name */
exports.end = (name) => void send("end", name);
exports.pause = () => void send("pause");
exports.resume = () => void send("resume");

/**
 * Measures a function by itself. If it returns a promise, the region lasts until that settles.
 * @template T
 * @param {string} name
 * @param {() => T} work
 * @returns {T}
 */
exports.region = (name, work) => {
  let pending = false;
  exports.begin(name);
  try {
    const result = work();
    if (!(result instanceof Promise)) return result;
    pending = true;
    return /** @type {T} */ (result.finally(() => exports.end(name)));
  } finally {
    if (!pending) exports.end(name);
  }
};
