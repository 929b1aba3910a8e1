// Each function keeps objects from known lines, in the tier that the argument names.
const tier = process.argv[2];
const kept = new Array(200_000).fill(null);
let count = 0;

function literal(n) {
  const next = n + 1;
  return { a: n, b: next, c: n, d: n, e: n, f: n, g: n, h: n }; // literal
}

function parsed(text) {
  if (text.length > 1000) throw new Error('too long');
  return JSON.parse(text); // parsed
}

function outer(n) {
  const first = literal(n); // calls literal
  kept[count++] = first;
  const second = parsed('[1, 2, 3, 4, 5, 6, 7, 8]'); // calls parsed
  kept[count++] = second;
  const third = [n, n, n, n, n, n, n, n]; // array
  kept[count++] = third;
}

// V8's own test functions need --allow-natives-syntax.
const v8 = (name, f) => new Function('f', `return %${name}(f)`)(f);
const functions = [literal, parsed, outer];
v8('NeverOptimizeFunction', main);
for (const f of functions) v8('PrepareFunctionForOptimization', f);
for (let n = 0; n < 20; n++) outer(n);
if (tier === 'baseline') for (const f of functions) v8('CompileBaseline', f);
if (tier === 'maglev') v8('OptimizeMaglevOnNextCall', outer);
if (tier === 'turbofan') v8('OptimizeFunctionOnNextCall', outer);

function main() {
  for (let n = 0; n < 50_000; n++) {
    outer(n); // calls outer
  }
}
main();

const isActive = { baseline: 'ActiveTierIsSparkplug', maglev: 'ActiveTierIsMaglev' }[tier];
if (isActive && !v8(isActive, outer)) throw new Error(`outer has left ${tier}`);
