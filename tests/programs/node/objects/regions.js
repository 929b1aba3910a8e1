// Each region makes 100 arrays of 8,048 bytes. One holds them all until it ends, and the other holds one at a time.
const memtrack = require("memtrack");

function make() {
  return new Array(1000).fill(0);
}

memtrack.region("held", () => Array.from({ length: 100 }, make).length);
memtrack.region("garbage", () => {
  for (let i = 0; i < 100; i++) make();
});
if (globalThis.gc) throw new Error("measuring objects must not add a global");
