// Has V8 deoptimize functions with each number of parameters, at each alignment of the stack, from optimized
// callers whose unused slots hold what earlier calls left there. It needs --allow-natives-syntax.
const prepare = new Function("f", "%PrepareFunctionForOptimization(f)");
const optimize = new Function("f", "%OptimizeFunctionOnNextCall(f)");
const neverOptimize = new Function("f", "%NeverOptimizeFunction(f)");
const names = (count) => Array.from({ length: count }, (_, i) => `v${i}`);

function litter(depth) {
  return depth && litter(depth - 1) + 1;
}

// V8 shares what it has learned between functions with the same source.
let made = 0;
const compile = (source) => new Function(`return ${source} // ${made++}`)();

function makeVictim(parameters) {
  return compile(`function victim(${names(parameters)}) { globalThis.output = globalThis.input + 1; return 1; }`);
}

function makeCaller(parameters, slots) {
  const spills = names(slots).map((name) => `const ${name} = callee();`);
  return compile(`function caller_${parameters}_${slots}(callee, spill) {
    if (spill) { ${spills.join("")} return ${[...names(slots), "callee()"].join("+")}; }
    return callee(${names(parameters).map(() => 1)}) + 1;
  }`);
}

function deoptimize(parameters, slots) {
  const victim = makeVictim(parameters);
  const caller = makeCaller(parameters, slots);
  globalThis.input = 1;
  [victim, caller].forEach(prepare);
  // Several callees keep the victim from being inlined.
  for (const callee of [Date.now, Math.random, victim, victim]) {
    caller(callee, true);
    caller(callee, false);
  }
  [victim, caller].forEach(optimize);
  caller(victim, false);
  globalThis.input = "text";
  litter(20);
  caller(victim, false);
}

function main() {
  for (let round = 0; round < 2; round++) {
    for (let parameters = 0; parameters < 4; parameters++) {
      for (let slots = 0; slots < 24; slots++) deoptimize(parameters, slots);
    }
  }
}

[main, deoptimize].forEach(neverOptimize);
main();
