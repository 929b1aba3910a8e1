// The table of all sites.
/* global Profile, Page, View */

/** @typedef {{name: string, title: string, key: (site: Site) => number | string, cell: (site: Site) => string | Node}} Column */

export const Table = (() => {
    const { make, byId } = Page;
    const FIRST_ROWS = 30;

    /** @param {Site} site */
    function sizesOf({ shares }) {
        // A sample's size is that of all that it stands for.
        const sized = shares.filter(({ entry }) => entry.largest && (!entry.isEstimate || entry.memory === "mapped"));
        const smallest = sized.reduce((least, { entry }) => Math.min(least, entry.smallest), Infinity);
        return [smallest, sized.reduce((most, { entry }) => Math.max(most, entry.largest), 0)];
    }

    /** @param {Site} site */
    function sizes(site) {
        const [smallest, largest] = sizesOf(site);
        if (!largest) return "–";
        return smallest === largest ? Page.bytes(largest) : make("span", make("div", Page.bytes(smallest)), `to ${Page.bytes(largest)}`);
    }

    /** Infinite if nothing was freed. @param {Site} site */
    function lifetime({ shares }) {
        const freed = shares.reduce((sum, { entry }) => sum + entry.freed, 0);
        return freed ? shares.reduce((sum, { entry }) => sum + entry.freed * entry.lifetime, 0) / freed : Infinity;
    }

    /** @param {Figures} figures @param {Metric} metric @returns {Column} */
    function metricColumn(figures, metric) {
        const byFrame = new Map(figures.sites(metric).map((site) => [site.frame, site]));
        const key = (/** @type {Site} */ site) => byFrame.get(site.frame)?.value ?? 0;
        const title = metric.name === "peak" ? "At peak" : metric.title;
        return { name: metric.name, title, key, cell: (site) => Page.figure(key(site), metric, byFrame.get(site.frame)?.isEstimate) };
    }

    /** @param {Figures} figures @returns {Column[]} */
    function columnsFor(figures) {
        /** @type {Column[]} */
        const ofWholeRun = [
            { name: "sizes", title: "Sizes", key: (site) => sizesOf(site)[1], cell: sizes },
            {
                name: "lifetime", title: "Mean life of freed blocks", key: lifetime,
                cell: (site) => (lifetime(site) < Infinity ? Page.time(lifetime(site)) : site.shares.some(({ entry }) => entry.largest) ? "none" : "–"),
            },
        ];
        return [
            { name: "site", title: "Site", key: (site) => site.frame.name, cell: (site) => View.link(site.frame) },
            { name: "live", title: "Live bytes", key: (site) => Math.max(0, ...figures.historyOf(site)), cell: (site) => Page.chart(figures.historyOf(site)) },
            ...Profile.metrics.filter((metric) => figures.knows(metric)).map((metric) => metricColumn(figures, metric)),
            ...(figures.filter.range ? [] : ofWholeRun),
        ];
    }

    /** @param {Column} column @param {boolean} isSorted @param {boolean} rising */
    function heading({ name, title }, isSorted, rising) {
        const button = make("button", title);
        button.id = `sort-${name}`;
        button.onclick = () => View.set({ sort: name, rising: isSorted && !rising ? "1" : "" });
        const cell = make("th", button);
        if (isSorted) cell.ariaSort = rising ? "ascending" : "descending";
        return cell;
    }

    /** @param {Figures} figures @param {Metric} metric */
    function show(figures, metric) {
        const columns = columnsFor(figures);
        const sorted = columns.find(({ name }) => name === View.get("sort")) ?? metricColumn(figures, metric);
        const rising = View.get("rising") !== "";
        const isMatch = View.search();
        const hasMatch = isMatch && Profile.stackTest(isMatch);
        const sites = figures.sites(metric)
            .filter(({ frame, value }) => value || !(figures.filter.range || frame.isRemainder))
            .filter(({ shares }) => !hasMatch || shares.some(({ entry }) => hasMatch(entry)))
            .map((site) => ({ site, key: sorted.key(site) }))
            .sort((a, b) => (Number(a.key > b.key) - Number(a.key < b.key)) * (rising ? 1 : -1))
            .sort((a, b) => Number(a.site.frame.isRemainder) - Number(b.site.frame.isRemainder));
        const rows = (View.get("all") ? sites : sites.slice(0, FIRST_ROWS)).map(({ site }) => {
            const row = make(site.frame.isRemainder ? "tr.remainder" : "tr", ...columns.map(({ cell }) => make("td", cell(site))));
            if (View.get("site") === String(site.frame.index)) row.ariaCurrent = "true";
            return row;
        });
        const [head, body] = byId("sites").children;
        head.replaceChildren(make("tr", ...columns.map((column) => heading(column, column.name === sorted.name, rising))));
        body.replaceChildren(...rows);
        Page.fill("more", rows.length < sites.length ? `Show all ${Page.count(sites.length)} sites` : "");
    }

    byId("more").onclick = () => View.set({ all: "1" });
    return { show };
})();
