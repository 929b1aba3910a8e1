// One leak is in a hot function, and one in a function that is too cold ever to be compiled.
const kept = [];
function hot(id) {
    const rows = [];
    for (let i = 0; i < 400; i++) rows.push({ id, i });
    return rows;
}
function cold() {
    const tag = kept.length;
    kept.push(new Array(100_000).fill(tag)); // COLD
}
function request() {
    kept.push(hot(kept.length));
}
for (let i = 0; i < 2000; i++) hot(i);
cold();
const timers = [setInterval(request, 2), setInterval(cold, 200)];
process.stdin.on("end", () => timers.forEach(clearInterval)).resume();
console.log("ready");
