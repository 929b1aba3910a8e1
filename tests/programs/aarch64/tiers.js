// Allocates from interpreted and optimized code, through WebAssembly, and while V8 deoptimizes.
const kept = [];

function interpreted() {
  kept.push(Buffer.alloc(1_000_000));
}

function optimized(size) {
  return new ArrayBuffer(size + 1);
}

function fromWasm() {
  kept.push(Buffer.alloc(3_000_000));
}

function throughWasm() {
  // (module (import "m" "f" (func)) (func (export "g") call 0))
  const hex = "0061736d01000000010401600000020701016d0166000003020100070501016700010a0601040010000b";
  const module = new WebAssembly.Module(Buffer.from(hex, "hex"));
  new WebAssembly.Instance(module, { m: { f: fromWasm } }).exports.g();
}

function main() {
  const optimize = new Function(
    "f",
    "%PrepareFunctionForOptimization(f); f(1); f(2); %OptimizeFunctionOnNextCall(f); f(3);",
  );
  interpreted();
  optimize(optimized);
  kept.push(optimized(1_999_999));
  optimized(0.5);
  throughWasm();
}

main();
