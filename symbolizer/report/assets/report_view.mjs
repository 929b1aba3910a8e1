// What the page shows. All of it is in the URL's fragment, so that links, Back and Forward work.
/* global Profile, Page, location, history, dispatchEvent */

/** @typedef {{pid: number, tid: number, memory: string, module: string, range: number[] | null}} Filter An id of 0 is all. */

export const View = {
    params: () => new URLSearchParams(location.hash.slice(1)),

    /** @param {string} key @returns {string} */
    get: (key) => View.params().get(key) ?? "",

    /** The fragment of this view with some changes; "" stands for a default. @param {Record<string, string>} changes @returns {string} */
    changed(changes) {
        const params = View.params();
        for (const [key, value] of Object.entries(changes)) {
            if (value) params.set(key, value);
            else params.delete(key);
        }
        return `#${params}`;
    },

    /** A change that `continues` the last one is no step of its own for Back. @param {Record<string, string>} changes */
    set(changes, continues = false) {
        const fragment = View.changed(changes);
        if (fragment !== View.changed({})) history[continues ? "replaceState" : "pushState"](null, "", fragment);
        dispatchEvent(new Event("viewchange"));
    },

    /** The item that a key's value numbers. @template T @param {string} key @param {T[]} items @returns {T | undefined} */
    item: (key, items) => (/^\d+$/.test(View.get(key)) ? items[Number(View.get(key))] : undefined),

    /** The selected steps, as [from, to). @returns {number[] | null} */
    range() {
        const [from, to] = View.get("range").split("-").map(Number);
        return Number.isInteger(from) && Number.isInteger(to) && from < to && to <= Profile.steps ? [from, to] : null;
    },

    /** @returns {Filter} */
    filter() {
        const thread = View.item("thread", Profile.threads);
        const image = Profile.threads.find((each) => String(each.image) === View.get("process"));
        const memory = ["heap", "mapped", "objects"].includes(View.get("memory")) ? View.get("memory") : "all";
        const pid = Profile.processes.length > 1 ? ((thread?.tid ? thread : image)?.pid ?? 0) : 0;
        return { pid, tid: thread?.tid ?? 0, memory, module: View.get("module"), range: View.range() };
    },

    /** Whether nobody has chosen the peak, so that growth may come before it. @param {Metric} metric @returns {boolean} */
    mayGrow: (metric) => metric.name === "peak" && Profile.maySwitch && !View.get("metric"),

    /** Tells whether the search finds a frame, in any of the ways that memtrack prints one. @returns {((frame: Frame) => boolean) | null} */
    search() {
        const plain = (/** @type {string} */ text) => text.toLowerCase().replace(/[()\s]+/g, " ");
        const query = plain(View.get("search"));
        if (!query.trim()) return null;
        return (frame) =>
            [frame.label, ...[Page.where(frame), Page.shortWhere(frame), frame.module].map((where) => `${frame.name} ${where}`)]
                .some((text) => plain(` ${text} `).includes(query));
    },

    /** A link that opens a site. `list` names the list that it is in, if its figure is not the metric's. @param {Frame} frame @returns {HTMLElement} */
    link(frame, list = "", whole = false) {
        const element = Page.make("a.site", ...Page.place(frame, whole));
        element.title = Page.describe(frame);
        element.setAttribute("href", View.changed({ site: String(frame.index), list, zoom: "", whole: "" }));
        return element;
    },
};
