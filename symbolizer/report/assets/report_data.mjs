// The page's data, the view that the URL's fragment holds, and what all parts of the page share.
/* global document, location, history, getComputedStyle, devicePixelRatio, dispatchEvent */

/**
 * @typedef {{name: string, file: string, line: number, module: string, kind: string, owner: string,
 *     source: string}} Frame
 * @typedef {{node: number, thread: number, place: number, part: string, smallest: number, largest: number,
 *     freed: number, lifetime: number, values: number[], cohorts: Cohort[]}} Entry Stacks of one thread; `place` is a
 *     frame. The live bytes of a process's `pages` go to its `objects`, and the rest to its `remainder`.
 * @typedef {{born: number, died: number, leaked: boolean, bytes: number}} Cohort Live in the steps [born, died).
 * @typedef {{entry: Entry, value: number}} Share An entry's part of what the view shows.
 * @typedef {{start: number, step: number, peak: number, moments: number[][],
 *     regions: {name: string, from: number, to: number}[]}} Steps A moment is heap, mapped and RSS.
 * @typedef {{kept: Record<number, string>, lost: Record<number, string>, roots: {name: string, bytes: number,
 *     estimated: boolean, sites: number[][]}[]}} Scan The paths are by frame. A root's site is a frame and its bytes.
 */

export const Profile = (() => {
    /**
     * `nodes`, `entries` and `cohorts` are rows of numbers, laid end to end. Times are in nanoseconds.
     * @type {{command: string, duration: number, metric: string, totals: number[], cutStacks: number, hasResident: boolean,
     *     hasLost: boolean, scan: Scan | null,
     *     warnings: string[], history: Steps | null, threads: {name: string, process: number, command: string}[],
     *     suspects: {frame: number, estimated: boolean, growth: number, rate: number}[], doubt: string,
     *     nodes: number[], entries: number[],
     *     cohorts: number[], frames: [string, string, number, string, string, number, string][]}}
     */
    const data = JSON.parse(document.getElementById("data")?.textContent ?? "");

    /** @type {Frame[]} */
    const frames = data.frames.map(([name, file, line, module, kind, owner, source]) => ({
        name, file, line, module, source,
        kind,
        owner: ["user", "library", "runtime"][owner],
    }));

    const everyMetric = [
        { name: "peak", title: "Peak memory", meaning: "the most live at once", bytes: true },
        { name: "leaked", title: "Leaked memory", meaning: "never freed", bytes: true },
        { name: "allocated", title: "Allocated memory", meaning: "in all, freed or not", bytes: true },
        { name: "allocations", title: "Allocations", meaning: "calls to the allocator", bytes: false },
        { name: "temporary", title: "Temporary allocations", meaning: "freed straight away", bytes: false },
        { name: "resident", title: "Resident memory", meaning: "in RAM at one moment", bytes: true },
        { name: "lost", title: "Lost memory", meaning: "nothing points to it", bytes: true },
    ];
    const absent = [data.hasResident ? "" : "resident", data.hasLost ? "" : "lost"];
    /** @template T @param {T[]} row with one item for each of `everyMetric` */
    const measured = (row) => row.filter((_, metric) => !absent.includes(everyMetric[metric].name));

    const ENTRY_NUMBERS = 8 + everyMetric.length;
    /** @type {Entry[]} */
    const entries = [];
    for (let i = 0; i < data.entries.length; i += ENTRY_NUMBERS) {
        const [node, thread, place, number, smallest, largest, freed, lifetime, ...values] = data.entries.slice(i, i + ENTRY_NUMBERS);
        const part = ["own", "pages", "objects", "remainder"][number];
        entries.push({ node, thread, place, part, smallest, largest, freed, lifetime, values: measured(values), cohorts: [] });
    }
    for (let i = 0; i < data.cohorts.length; i += 5) {
        const [entry, born, died, leaked, bytes] = data.cohorts.slice(i, i + 5);
        entries[entry].cohorts.push({ born, died, leaked: leaked === 1, bytes });
    }

    /** @param {number} node */
    const parentOf = (node) => data.nodes[2 * node];
    /** @param {number} node */
    const frameOf = (node) => data.nodes[2 * node + 1];

    /** Tells of an entry whether any frame of its stack passes. @param {(frame: Frame) => boolean} test */
    function stackTest(test) {
        const passes = frames.map(test);
        const under = [false];
        for (let node = 1; node < data.nodes.length / 2; node++) under.push(under[parentOf(node)] || passes[frameOf(node)]);
        return (/** @type {Entry} */ entry) => under[entry.node] || passes[entry.place];
    }

    /** Moves the bytes of one process's pages to its objects and its remainder. @param {Share[]} shares */
    function dividePages(shares) {
        const [pages, objects, remainders] = ["pages", "objects", "remainder"].map((part) => shares.filter(({ entry }) => entry.part === part));
        const [room, wanted] = [Page.sum(pages), Page.sum(objects)];
        if (wanted > room) for (const share of objects) share.value = Math.floor((share.value * room) / wanted);
        if (!remainders.length) return;
        for (const share of pages) share.value = 0;
        remainders[0].value = room - Page.sum(objects);
    }

    /** What was allocated in the steps [from, to) and live at their end. @param {number[]} range @returns {Share[]} */
    function keptIn([from, to]) {
        /** @type {Map<number, Share[]>} */
        const byProcess = new Map(data.threads.map(({ process }) => [process, []]));
        for (const entry of entries) {
            const kept = entry.cohorts.filter((c) => from <= c.born && c.born < to && (c.died >= to || c.leaked));
            const value = kept.reduce((sum, cohort) => sum + cohort.bytes, 0);
            byProcess.get(data.threads[entry.thread].process)?.push({ entry, value });
        }
        byProcess.forEach(dividePages);
        return [...byProcess.values()].flat();
    }

    return { ...data, frames, entries, metrics: measured(everyMetric), totals: measured(data.totals), parentOf, frameOf, stackTest, keptIn };
})();

export const View = {
    params: new URLSearchParams(location.hash.slice(1)),

    /** @param {string} key */
    get: (key) => View.params.get(key) ?? "",

    /** Changes the view and the URL; "" stands for a default. @param {Record<string, string>} changes */
    set(changes) {
        for (const [key, value] of Object.entries(changes)) {
            if (value) View.params.set(key, value);
            else View.params.delete(key);
        }
        history.replaceState(null, "", `#${View.params}`);
        dispatchEvent(new Event("viewchange"));
    },

    /** @returns {number} */
    metric() {
        const name = View.get("metric") || Profile.metric;
        return Math.max(0, Profile.metrics.findIndex((metric) => metric.name === name));
    },

    /** The selected steps, as [from, to). @returns {number[] | null} */
    range() {
        const [from, to] = View.get("range").split("-").map(Number);
        const steps = Profile.history?.moments.length ?? 0;
        return Number.isInteger(from) && Number.isInteger(to) && from < to && to <= steps ? [from, to] : null;
    },

    /** The entries that pass the filters. @returns {Share[]} */
    shares() {
        const [process, thread, module] = ["process", "thread", "module"].map(View.get);
        const inModule = Profile.stackTest((frame) => frame.module === module);
        const metric = View.metric();
        const range = View.range();
        return (range ? Profile.keptIn(range) : Profile.entries.map((entry) => ({ entry, value: entry.values[metric] })))
            .filter(({ entry }) => !process || Profile.threads[entry.thread].process === Number(process))
            .filter(({ entry }) => (!thread || entry.thread === Number(thread)) && (!module || inModule(entry)));
    },
};

export const Page = {
    /** @param {string} id */
    byId: (id) => /** @type {HTMLElement} */ (document.getElementById(id)),

    /** Strings become text, never markup. @param {string} tag @param {...(string | Node)} children */
    make(tag, ...children) {
        const element = document.createElement(tag);
        element.append(...children);
        return element;
    },

    /** @param {string} name */
    colour: (name) => getComputedStyle(document.documentElement).getPropertyValue(`--${name}`),

    /** Clears a canvas and scales it to CSS pixels. @param {HTMLElement} element @param {number} height */
    context(element, height) {
        const canvas = /** @type {HTMLCanvasElement} */ (element);
        canvas.style.height = `${height}px`;
        canvas.width = canvas.clientWidth * devicePixelRatio;
        canvas.height = height * devicePixelRatio;
        const context = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
        context.scale(devicePixelRatio, devicePixelRatio);
        context.font = "12px system-ui, sans-serif";
        return context;
    },

    /** @param {{value: number}[]} parts */
    sum: (parts) => parts.reduce((sum, part) => sum + part.value, 0),

    count: new Intl.NumberFormat("en-US").format,

    /** @param {number} value */
    bytes(value) {
        let unit = 0;
        for (; value >= 1024 && unit < 6; unit++) value /= 1024;
        return `${value.toFixed(unit ? 1 : 0)} ${["B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"][unit]}`;
    },

    /** @param {number} value in nanoseconds */
    time(value) {
        let unit = 0;
        for (; value >= 1000 && unit < 3; unit++) value /= 1000;
        return `${Number(value.toPrecision(3))} ${["ns", "µs", "ms", "s"][unit]}`;
    },

    /** @param {number} part @param {number} whole */
    percent: (part, whole) => `${((100 * part) / (whole || 1)).toFixed(1)}%`,

    showsBytes: () => View.range() !== null || Profile.metrics[View.metric()].bytes,

    /** A value of the current view, rounded. @param {number} value @returns {string} */
    short: (value) => (Page.showsBytes() ? Page.bytes(value) : Page.count(value)),

    /** @param {number} value @returns {string} */
    exact: (value) => (Page.showsBytes() ? `${Page.bytes(value)} (${Page.count(value)} bytes)` : Page.count(value)),

    /** @param {Frame} frame */
    where: (frame) => (frame.file ? frame.file + (frame.line ? `:${frame.line}` : "") : ""),

    /** Without folders, but for the one that gives `__init__.py` its meaning. @param {Frame} frame @returns {string} */
    shortWhere(frame) {
        const parts = Page.where(frame).split("/");
        return parts.slice(/\/(__init__|index)\.\w+$/.test(frame.file) ? -2 : -1).join("/");
    },
};
