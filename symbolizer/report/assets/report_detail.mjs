// The panel of the open site: its source, what keeps it, its history and its stacks.
/* global Profile, Page, View, Stacks */

export const Detail = (() => {
    const { make, byId, figure, fill } = Page;
    const [STACKS_SHOWN, STACKS_OPEN] = [20, 1];
    const hasThreads = new Set(Profile.threads.map(({ tid }) => tid).filter(Boolean)).size > 1;

    /** @param {Frame} frame */
    function snippet(frame) {
        const { first, lines } = Profile.snippets[frame.index] ?? { first: frame.line, lines: frame.source ? [frame.source] : [] };
        const indent = Math.min(...lines.filter((line) => line.trim()).map((line) => line.search(/\S/)));
        const end = lines.reduce((count, line, index) => (line.trim() ? index + 1 : count), 0);
        return lines.slice(0, end).map((line, index) => {
            const number = make("span.number", String(first + index));
            return make(first + index === frame.line ? "mark" : "span", number, line.slice(indent));
        });
    }

    /** @param {Frame} frame */
    function step(frame) {
        const item = make(`li.${frame.owner}`, make("div", ...Page.place(frame)), frame.owner === "user" && frame.source ? make("code", frame.source) : "");
        item.title = Page.describe(frame);
        return item;
    }

    /** @param {Stack} stack @param {number} rank @param {Site} site @param {Metric} metric */
    function stackBlock({ value, callers, via, threads }, rank, site, metric) {
        const caller = callers[0] ? ["from ", ...Page.place(callers[0])] : ["no caller"];
        const share = site.value ? [figure(value, metric, site.isEstimate), " "] : [];
        const frames = make("ol.stack", ...[...via].reverse().map(step), step(site.frame), ...callers.map(step));
        const names = [...threads].filter(({ tid }) => tid).map(({ tid, name }) => `${tid} ${name}`);
        const where = hasThreads && names.length ? (names.length > 3 ? `In ${names.length} threads` : `In thread ${names.join(", ")}`) : "";
        const block = make("details", make("summary", ...share, ...caller), frames, make("p.quiet", where));
        block.toggleAttribute("open", rank < STACKS_OPEN);
        return block;
    }

    /** @param {Site} site @param {Figures} figures */
    function facts(site, figures) {
        return Profile.metrics.filter((metric) => figures.knows(metric)).map((metric) => {
            const own = figures.site(metric, site.frame);
            return make("div", make("dt", metric.name === "peak" ? "At peak" : metric.title), make("dd", figure(own?.value ?? 0, metric, own?.isEstimate)));
        });
    }

    /** @param {Site} site @param {Figures} figures @param {Metric} metric @param {boolean} grows */
    function amount(site, figures, metric, grows) {
        const suspect = grows && figures.growth().suspects?.find(({ frame }) => frame === site.frame.index);
        if (suspect) return [figure(suspect.growth, undefined, suspect.estimated), " of growth, at ", figure(suspect.rate), "/s"];
        const share = Page.percent(site.value, figures.total(metric));
        return [figure(site.value, metric, site.isEstimate), ` ${share} of ${metric.title.toLowerCase()}`];
    }

    /** @param {Figures} figures @param {Metric} metric @param {Frame | undefined} frame @param {boolean} grows */
    function show(figures, metric, frame, grows) {
        const site = frame && figures.site(metric, frame);
        byId("detail").classList.toggle("opened", View.get("site") !== "");
        byId("close").hidden = View.get("site") === "";
        byId("site").hidden = !site;
        fill("site-name", frame?.name ?? "No site is open");
        const kind = frame?.kind === "marker" ? "" : { user: "your code", library: "a library", runtime: "the runtime" }[frame?.owner ?? ""];
        const about = frame?.isRemainder ? "Memory that belongs to no site." : frame && [Page.where(frame), frame.module, kind].filter(Boolean).join(" · ");
        fill("site-where", site ? (about ?? "") : frame ? "This site has nothing under the filter." : "Click one to see its source and its stacks.");
        if (!site) return;

        fill("site-amount", ...amount(site, figures, metric, grows));
        fill("site-source", ...snippet(site.frame));
        const kept = figures.keptBy(site.frame, metric);
        byId("site-retainers").hidden = site.frame.isRemainder;
        fill("site-kept", kept || make("span.quiet", Profile.scan ? "Little of it was live at the scan, or it is not among the largest sites." : "Not known. Record with --retainers, or run memtrack snapshot."));
        const history = figures.historyOf(site);
        const most = Math.max(0, ...history);
        byId("site-history").hidden = !most;
        fill("site-chart", Page.chart(history));
        fill("site-most", `the chart's top is ${Page.bytes(most)}`);
        fill("site-facts", ...facts(site, figures));
        byId("site-objects").hidden = !site.shares.some(({ entry }) => entry.part === "objects") || figures.filter.memory === "objects" || figures.filter.range !== null;
        const stacks = site.frame.isRemainder ? [] : Stacks.of(site, View.get("runtime") !== "");
        byId("site-callers").hidden = !stacks.length;
        fill("site-count", `by ${site.value ? metric.title.toLowerCase() : "live bytes over the run"}`, stacks.length > STACKS_SHOWN ? `, the largest ${STACKS_SHOWN} of ${Page.count(stacks.length)}` : "");
        fill("site-stacks", ...stacks.slice(0, STACKS_SHOWN).map((stack, rank) => stackBlock(stack, rank, site, metric)));
    }

    const close = () => View.set({ site: "", list: "", zoom: "", whole: "" });
    byId("close").onclick = close;
    byId("detail").addEventListener("keydown", (event) => event.key === "Escape" && close());
    return { show };
})();
