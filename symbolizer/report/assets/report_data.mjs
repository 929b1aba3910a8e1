// The page's data, as html_data.c writes it. Times are in nanoseconds since the start of the run.
/* global document */

/**
 * @typedef {{index: number, name: string, file: string, line: number, module: string, kind: string, owner: string,
 *     source: string, label: string, isRemainder: boolean, isWrapper: boolean}} Frame `label` is as in folded output.
 * @typedef {{born: number, died: number, leaked: boolean, bytes: number}} Cohort Live in the steps [born, died).
 * @typedef {{name: string, image: number, pid: number, tid: number}} Thread An id is 0 where several were merged. An
 *     image is a process between two execs.
 * @typedef {{index: number, node: number, thread: Thread, place: number, part: string, memory: string,
 *     isEstimate: boolean, smallest: number, largest: number, freed: number, lifetime: number, values: number[],
 *     shares: number[], cohorts: Cohort[]}} Entry Stacks of one thread, charged to the frame `place`. The live bytes of
 *     an image's `pages` go to its `objects`, and the rest to its `remainder`. `shares` is a `struct site_shares`.
 * @typedef {{name: string, title: string, meaning: string, bytes: boolean, index: number}} Metric
 * @typedef {{pid: number, parent: number, image: number, command: string, resident: number,
 *     sharesPages: boolean}} Process
 * @typedef {{start: number, step: number, peak: number, moments: number[][], resident: Record<number, number[][]>,
 *     peakSteps: Record<string, number[]> | null, regions: {name: string, from: number, to: number}[]}} Steps A moment
 *     is heap, mapped, objects and RSS. `resident` is by pid, and `peakSteps` by "pid/tid", with 0 for all.
 * @typedef {{frame: number, estimated: boolean, growth: number, rate: number}} Suspect
 * @typedef {{suspects: Suspect[] | null, doubt: string}} Growth Without suspects it was not judged.
 * @typedef {{kept: Record<number, string>, lost: Record<number, string>, roots: {name: string, bytes: number,
 *     estimated: boolean, sites: number[][]}[]}} Scan The paths are by frame. A root's site is a frame and its bytes.
 * @typedef {{headline: string, growth: string, where: string, keptBy: string, frame: number | null, grows: boolean,
 *     callers: number[], next: string[][]}} Found A next step is a purpose and a command.
 */

export const Profile = (() => {
    /**
     * `nodes`, `entries`, `shares` and `cohorts` are rows of numbers, laid end to end. `growth` is by "pid/tid/memory".
     * @type {{command: string, duration: number, profile: string, filters: string, metric: string, totals: number[],
     *     maySwitch: boolean, instant: number | null, onlyObjects: boolean, allEstimated: boolean, lacksOlderPages: boolean,
     *     hasLost: boolean, scan: Scan | null, finding: Found, ending: string, reason: string, estimate: string,
     *     resident: {at: number, advice: string, parts: [string, number][]} | null, cutStacks: number,
     *     warnings: string[], history: Steps | null, threads: Thread[], processes: Process[], unlistedProcesses: number,
     *     growth: Record<string, Growth>, nodes: number[], entries: number[], shares: number[], cohorts: number[],
     *     snippets: Record<number, {first: number, lines: string[]}>,
     *     frames: [string, string, number, string, string, number, string, string, number, number][]}}
     */
    const data = JSON.parse(document.getElementById("data")?.textContent ?? "");

    /** @type {Frame[]} */
    const frames = data.frames.map(([name, file, line, module, kind, owner, source, label, remainder, wrapper], index) => ({
        index, name, file, line, module, kind, source, label,
        owner: ["user", "library", "runtime"][owner],
        isRemainder: remainder === 1,
        isWrapper: wrapper === 1,
    }));

    /** @type {Metric[]} */
    const everyMetric = [
        { name: "peak", title: "Peak", meaning: "the most at once", bytes: true },
        { name: "leaked", title: "Leaked", meaning: "never freed", bytes: true },
        { name: "allocated", title: "Allocated", meaning: "freed or not", bytes: true },
        { name: "allocations", title: "Allocations", meaning: "allocator calls", bytes: false },
        { name: "temporary", title: "Temporary", meaning: "freed at once", bytes: false },
        { name: "resident", title: "Resident", meaning: "in RAM", bytes: true },
        { name: "lost", title: "Lost", meaning: "unreachable", bytes: true },
    ].map((metric, index) => ({ ...metric, index }));
    const absent = [data.resident ? "" : "resident", data.hasLost ? "" : "lost"];

    /** @param {number[]} numbers @param {number} width @param {(row: number[]) => void} take */
    function eachRow(numbers, width, take) {
        for (let i = 0; i < numbers.length; i += width) take(numbers.slice(i, i + width));
    }

    const NO_SHARES = Array(11).fill(0);
    /** @type {Entry[]} */
    const entries = [];
    eachRow(data.entries, 10 + everyMetric.length, (row) => {
        const [node, thread, place, part, memory, estimate, smallest, largest, freed, lifetime] = row;
        entries.push({
            index: entries.length, node, place, smallest, largest, freed, lifetime,
            thread: data.threads[thread],
            part: ["own", "pages", "objects", "remainder"][part],
            memory: ["heap", "mapped", "objects"][memory],
            isEstimate: estimate === 1,
            values: row.slice(10), shares: NO_SHARES, cohorts: [],
        });
    });
    eachRow(data.shares, 1 + NO_SHARES.length, (row) => (entries[row[0]].shares = row.slice(1)));
    eachRow(data.cohorts, 5, ([entry, born, died, leaked, bytes]) => entries[entry].cohorts.push({ born, died, leaked: leaked === 1, bytes }));

    /** @param {number} node */
    const parentOf = (node) => data.nodes[2 * node];
    /** @param {number} node */
    const frameOf = (node) => data.nodes[2 * node + 1];

    /** The innermost frame first. @param {Entry} entry */
    function stackOf(entry) {
        const stack = [];
        for (let node = entry.node; node; node = parentOf(node)) stack.push(frames[frameOf(node)]);
        return stack;
    }

    /** Tells of an entry whether any frame of its stack passes. @param {(frame: Frame) => boolean} test */
    function stackTest(test) {
        const passes = frames.map(test);
        const under = [false];
        for (let node = 1; node < data.nodes.length / 2; node++) under.push(under[parentOf(node)] || passes[frameOf(node)]);
        return (/** @type {Entry} */ entry) => under[entry.node] || passes[entry.place];
    }

    const metrics = everyMetric.filter(({ name }) => !absent.includes(name));
    const steps = data.history?.moments.length ?? 0;
    return { ...data, frames, entries, metrics, steps, frameOf, stackOf, stackTest };
})();
