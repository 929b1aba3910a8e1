// Like a product that is shipped as bytecode. `save` compiles the library. Without it, the program has only the
// bytecode and a placeholder of the source's length, and prints 20000000.
const fs = require("fs");
const v8 = require("v8");
const vm = require("vm");

// Setting a flag makes V8 hash its flags again.
v8.setFlagsFromString("--no-lazy");
const source = "(function fromCache() { return new ArrayBuffer(20_000_000); })";
if (process.argv[2] === "save") {
    fs.writeFileSync("lib.cache", new vm.Script(source, { filename: "lib.js" }).createCachedData());
} else {
    const blank = `"${" ".repeat(source.length - 2)}"`;
    const script = new vm.Script(blank, { filename: "lib.js", cachedData: fs.readFileSync("lib.cache") });
    if (script.cachedDataRejected) throw new Error("bytecode refused");
    console.log(script.runInThisContext()().byteLength);
}
