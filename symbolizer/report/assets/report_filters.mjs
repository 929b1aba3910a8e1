// The controls that choose what is counted: the metric's cards, the kind of memory, process, thread and module.
/* global Profile, Page, View, Figures, Option */

export const Filters = (() => {
    const { make, byId, fill } = Page;
    const menu = (/** @type {string} */ id) => /** @type {HTMLSelectElement} */ (byId(id));

    /** Each parent before its children, and the entries of each. */
    const tree = (() => {
        /** @type {Map<number, Entry[]>} */
        const entries = new Map(Profile.processes.map(({ pid }) => [pid, []]));
        for (const entry of Profile.entries) entries.get(entry.thread.pid)?.push(entry);
        /** @type {{process: Process, depth: number, entries: Entry[]}[]} */
        const rows = [];
        /** @param {Process} process @param {number} depth */
        const add = (process, depth) => {
            if (rows.some((row) => row.process === process)) return;
            rows.push({ process, depth, entries: entries.get(process.pid) ?? [] });
            for (const child of Profile.processes) if (child.parent === process.pid) add(child, depth + 1);
        };
        for (const process of Profile.processes) if (!entries.has(process.parent)) add(process, 0);
        // Reused ids can make a ring.
        for (const process of Profile.processes) add(process, 0);
        return rows;
    })();

    /** @param {string} id @param {string} text @param {boolean} isPressed @param {Record<string, string>} changes */
    function toggle(id, text, isPressed, changes) {
        const button = make("button", text);
        button.id = id;
        button.ariaPressed = String(isPressed);
        button.onclick = () => View.set({ ...changes, zoom: "" });
        return button;
    }

    /** @param {Figures} figures @param {Metric} metric */
    function meaningOf(figures, metric) {
        if (figures.filter.range) return "by the range";
        if (metric.name === "resident") return `in RAM at ${Page.time(Profile.resident?.at ?? 0)}`;
        if (metric.name !== "peak") return metric.meaning;
        if (Profile.instant !== null) return `live at ${Page.time(Profile.instant)}`;
        return figures.filter.module || (figures.isNarrowed && !Profile.history?.peakSteps) ? "its part of the peak" : metric.meaning;
    }

    /** @param {Figures} figures @param {Metric} chosen */
    function showCards(figures, chosen) {
        fill("metrics", ...Profile.metrics.map((metric) => {
            const card = toggle(`metric-${metric.name}`, metric.title, metric === chosen, { metric: metric.name, sort: "", rising: "", list: "" });
            if (figures.knows(metric)) {
                const isEstimate = figures.isEstimate() && metric.name !== "resident";
                card.append(Page.figure(figures.total(metric), metric, isEstimate), make("small", meaningOf(figures, metric)));
            } else {
                card.append(make("b", "–"), make("small", "not for this filter"));
                card.title = `The page cannot work this out. This can:\n${figures.command(metric)}`;
                card.toggleAttribute("disabled", true);
            }
            return card;
        }));
    }

    /** @param {Figures} figures @param {Metric} metric */
    function showProcesses(figures, metric) {
        byId("process").hidden = byId("family").hidden = tree.length < 2;
        if (tree.length < 2) return;
        // Relatives share pages, so a process's resident bytes are not those of its own sites.
        const isOwnSum = metric.name === "resident" && figures.filter.memory === "all" && !figures.filter.module;
        const rows = tree.map(({ process, depth, entries }) => {
            const alone = new Figures({ ...figures.filter, pid: process.pid, tid: 0 }, entries);
            const value = isOwnSum ? process.resident : alone.knows(metric) ? alone.total(metric) : null;
            return { process, depth: Math.min(depth, 8), value, label: `${process.pid} ${process.command}` };
        });
        const most = Math.max(...rows.map(({ value }) => value ?? 0));
        fill("processes", ...rows.map(({ process, depth, value, label }) => {
            const isChosen = process.pid === figures.filter.pid;
            const button = toggle(`process-${process.pid}`, label, isChosen, { process: isChosen ? "" : String(process.image), thread: "" });
            const branch = make(depth ? "span.branch" : "span", button);
            branch.style.marginLeft = `${Math.max(0, depth - 1) * 18}px`;
            const amount = value === null ? make("span", "–") : Page.figure(value, metric, figures.isEstimate() && !isOwnSum);
            return make("li.row", amount, branch, Page.bar(value ?? 0, most));
        }));
        fill("unlisted", Profile.unlistedProcesses ? `And ${Page.count(Profile.unlistedProcesses)} smaller ones, which --format json lists.` : "");
        menu("process").replaceChildren(new Option("All processes", ""), ...rows.map(({ process, depth, value, label }) => {
            const text = `${"\u2003".repeat(depth)}${label}${value === null ? "" : ` · ${Page.short(value, metric)}`}`;
            return new Option(text, String(process.image), false, process.pid === figures.filter.pid);
        }));
    }

    /** @param {Filter} filter */
    function showThreads({ pid, tid }) {
        // A thread that calls exec goes on in another image, under its old id.
        const byId = new Map(Profile.threads.map((thread, index) => [`${thread.pid}/${thread.tid}`, { ...thread, index }]));
        const threads = [...byId.values()].filter((thread) => thread.tid && (!pid || thread.pid === pid));
        menu("thread").hidden = threads.length < 2 && !tid;
        menu("thread").replaceChildren(
            new Option("All threads", ""),
            ...threads.map((thread) => new Option(`${thread.tid} ${thread.name}`, String(thread.index), false, thread.tid === tid)),
        );
    }

    const kinds = ["heap", "mapped", "objects"].filter((kind) => Profile.entries.some(({ memory, place }) => memory === kind && !Profile.frames[place].isRemainder));
    const modules = [...new Set(Profile.frames.map(({ module }) => module))].filter(Boolean).sort();
    menu("module").append(...modules.map((name) => new Option(name, name)));

    /** @param {Figures} figures @param {Metric} metric */
    function show(figures, metric) {
        const { memory, module, range } = figures.filter;
        showCards(figures, metric);
        showProcesses(figures, metric);
        showThreads(figures.filter);
        menu("module").value = module;
        const choices = kinds.length > 1 ? ["all", ...kinds] : [];
        fill("memory", ...choices.map((kind) =>
            toggle(`memory-${kind}`, kind[0].toUpperCase() + kind.slice(1), kind === memory, { memory: kind === "all" ? "" : kind })));
        const [from, to] = (range ?? []).map((step) => Page.time((Profile.history?.start ?? 0) + step * (Profile.history?.step ?? 0)));
        fill("clear-range", range ? `${from} to ${to} ×` : "");
        byId("clear-range").ariaLabel = `Clear the range ${from} to ${to}`;
        byId("clear").hidden = !figures.isFiltered;
        fill("options", figures.command(View.mayGrow(metric) ? null : metric));
        byId("module-note").hidden = !module;
    }

    menu("process").onchange = () => View.set({ process: menu("process").value, thread: "", zoom: "" });
    for (const id of ["thread", "module"]) menu(id).onchange = () => View.set({ [id]: menu(id).value, zoom: "" });
    byId("clear-range").onclick = () => View.set({ range: "" });
    byId("clear").onclick = () => View.set({ process: "", thread: "", module: "", memory: "", range: "", zoom: "" });
    return { show };
})();
