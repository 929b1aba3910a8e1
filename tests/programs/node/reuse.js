// Makes functions, lets V8 collect them, and makes more at the same addresses. `grab<n>` allocates 100000 + n.
const ROUNDS = 30;
const EACH = 40;

for (let round = 0; round < ROUNDS; round++) {
  for (let n = round * EACH; n < (round + 1) * EACH; n++) {
    new Function(`return function grab${n}() { return new ArrayBuffer(${100_000 + n}); }`)()();
  }
  globalThis.gc({ type: "major", flavor: "last-resort" });
  globalThis.gc();
}
