// Runs a script from its code cache in two workers at once. The function on line N of it allocates N times 10,000 bytes,
// where N is a multiple of 100.
const vm = require("vm");
const { Worker, isMainThread, workerData } = require("worker_threads");

const lines = ["globalThis.kept = ["];
for (let line = 2; line <= 400; line++)
    lines.push(`() => ${line % 100 ? "null" : `new ArrayBuffer(${line * 10_000})`},`);
lines.push("].map((make) => make());");
const compile = (cachedData) => new vm.Script(lines.join("\n"), { filename: "cached.js", cachedData });

if (isMainThread) {
    const script = compile();
    script.runInThisContext();
    for (let i = 0; i < 2; i++) new Worker(__filename, { workerData: script.createCachedData() });
} else {
    const script = compile(workerData);
    if (script.cachedDataRejected) throw new Error("cache refused");
    script.runInThisContext();
}
