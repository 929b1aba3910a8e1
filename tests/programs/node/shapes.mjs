// Allocates one block of a telling size in each shape of Node code.
import { execFileSync } from "node:child_process";
import { createRequire } from "node:module";
import { Worker, isMainThread } from "node:worker_threads";
import { fileURLToPath } from "node:url";
import { gzip } from "node:zlib";

const self = fileURLToPath(import.meta.url);
const kept = [];

function inModule() {
  kept.push(Buffer.alloc(1_000_000));
}

function inWorker() {
  kept.push(Buffer.alloc(2_000_000));
}

function inChild() {
  kept.push(Buffer.alloc(3_000_000));
}

function fromWasm() {
  kept.push(Buffer.alloc(4_000_000));
}

function throughWasm() {
  // (module (import "m" "f" (func)) (func $relay (export "g") call 0)), with a name section
  const hex =
    "0061736d01000000010401600000020701016d0166000003020100070501016700010a0601040010000b" +
    "000f046e616d65010801010572656c6179";
  const module = new WebAssembly.Module(Buffer.from(hex, "hex"));
  new WebAssembly.Instance(module, { m: { f: fromWasm } }).exports.g();
}

function throughAddon() {
  createRequire(self)(`${process.cwd()}/addon.node`).grab();
}

function throughRegExp() {
  for (let i = 0; i < 3; i++) /^(?:a|ab)*c/.test("a".repeat(200_000));
}

if (!isMainThread) {
  inWorker();
} else if (process.argv[2] === "child") {
  inChild();
} else {
  inModule();
  new Worker(self);
  execFileSync(process.execPath, [self, "child"]);
  throughWasm();
  throughAddon();
  throughRegExp();
  gzip("text", () => {});
}
