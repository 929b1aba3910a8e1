// The leak suspects, the top sites and the table of sites.
/* global Profile, View, Page, document */

/**
 * @typedef {{frame: Frame, value: number, values: number[], smallest: number, largest: number, freed: number,
 *     lifetimes: number, live: number[], parts: Set<string>}} Site `live` has the bytes at the end of each step.
 */

export const Sites = (() => {
    const { make, byId } = Page;
    const FIRST_ROWS = 50;

    /** @param {Share[]} shares */
    function gather(shares) {
        /** @type {Map<number, Site>} */
        const sites = new Map();
        for (const { entry, value } of shares) {
            const site = sites.get(entry.place) ?? {
                frame: Profile.frames[entry.place],
                value: 0, smallest: Infinity, largest: 0, freed: 0, lifetimes: 0, parts: new Set(),
                values: Profile.metrics.map(() => 0),
                live: (Profile.history?.moments ?? []).map(() => 0),
            };
            sites.set(entry.place, site);
            site.value += value;
            entry.values.forEach((part, metric) => (site.values[metric] += part));
            if (entry.largest) site.smallest = Math.min(site.smallest, entry.smallest);
            site.largest = Math.max(site.largest, entry.largest);
            site.freed += entry.freed;
            site.lifetimes += entry.freed * entry.lifetime;
            if (value) site.parts.add(entry.part);
            if (entry.part === "pages") continue;
            for (const { born, died, bytes } of entry.cohorts) for (let i = born; i < died; i++) site.live[i] += bytes;
        }
        return [...sites.values()].sort((a, b) => b.value - a.value);
    }

    /** A link that finds the frame in the flamegraph. @param {Frame} frame */
    function link(frame) {
        const where = Page.where(frame);
        const element = make("a", frame.name, " ", make("small", Page.shortWhere(frame) || frame.module));
        element.className = "site";
        element.title = [frame.name, where, frame.source].filter(Boolean).join("\n");
        const params = new URLSearchParams(View.params);
        params.set("search", `${frame.name} ${where}`.trim());
        params.delete("zoom");
        element.setAttribute("href", `#${params}`);
        return element;
    }

    /** A line that says what keeps a site's memory alive, if a scan has found that. @param {Frame} frame */
    function keptBy(frame) {
        const paths = Profile.metrics[View.metric()].name === "lost" ? Profile.scan?.lost : Profile.scan?.kept;
        const path = paths?.[Profile.frames.indexOf(frame)];
        if (!path) return [];
        const line = make("div", make("small", "kept by "), path);
        line.className = "kept";
        return [line];
    }

    function showRoots() {
        const roots = (Profile.scan?.roots ?? []).map(({ name, bytes, estimated, sites }) => {
            const makers = sites.flatMap(([frame, part]) => [` ${Page.percent(part, bytes)} `, link(Profile.frames[frame])]);
            const line = make("div", make("small", "made by"), ...makers);
            line.className = "kept";
            return make("li", make("b", estimated ? "~" : "", Page.bytes(bytes)), name, line);
        });
        byId("roots").replaceChildren(...roots);
        byId("retainers").hidden = !roots.length;
    }

    /** @param {Site} site */
    function chart({ live }) {
        const most = Math.max(1, ...live);
        const [svg, path] = ["svg", "path"].map((tag) => document.createElementNS("http://www.w3.org/2000/svg", tag));
        svg.setAttribute("viewBox", `0 0 ${live.length} 100`);
        svg.setAttribute("preserveAspectRatio", "none");
        path.setAttribute("d", `M0 100${live.map((bytes) => `V${Math.round(98 - (98 * bytes) / most)}h1`).join("")}V100z`);
        svg.append(path);
        const element = make("span", svg);
        element.title = `Up to ${Page.bytes(Math.max(0, ...live))}`;
        return element;
    }

    /** @param {Site} site */
    function sizes({ smallest, largest }) {
        if (!largest) return "–";
        return smallest === largest ? Page.bytes(largest) : `${Page.bytes(smallest)} – ${Page.bytes(largest)}`;
    }

    /** @param {Site} site */
    const lifetime = (site) => (site.freed ? site.lifetimes / site.freed : Number.MAX_VALUE);

    /** @typedef {{title: string, key: (site: Site) => number | string, cell: (site: Site) => string | Node}} Column */
    /** @type {Record<string, Column>} */
    const columns = {
        site: { title: "Site", key: (site) => site.frame.name, cell: (site) => link(site.frame) },
        live: { title: "Live bytes over time", key: (site) => Math.max(0, ...site.live), cell: chart },
        range: { title: "Kept in range", key: (site) => site.value, cell: (site) => Page.bytes(site.value) },
    };
    Profile.metrics.forEach(({ name, bytes }, metric) => {
        columns[name] = {
            title: name === "peak" ? "At peak" : name[0].toUpperCase() + name.slice(1),
            key: (site) => site.values[metric],
            cell: (site) => (bytes ? Page.bytes : Page.count)(site.values[metric]),
        };
    });
    columns.sizes = { title: "Sizes", key: (site) => site.largest, cell: sizes };
    columns.lifetime = {
        title: "Mean lifetime",
        key: lifetime,
        cell: (site) => (site.freed ? Page.time(lifetime(site)) : Profile.history ? "never freed" : "–"),
    };

    function sortedBy() {
        if (Object.hasOwn(columns, View.get("sort"))) return View.get("sort");
        return View.range() ? "range" : Profile.metrics[View.metric()].name;
    }

    // Made once, so that a heading keeps the keyboard's focus.
    const headings = Object.entries(columns).map(([name, { title }]) => {
        const button = make("button", title);
        button.onclick = () => View.set({ sort: name, rising: sortedBy() === name && !View.get("rising") ? "1" : "" });
        return { name, heading: make("th", button) };
    });
    byId("sites").children[0].append(make("tr", ...headings.map(({ heading }) => heading)));

    /** @param {Site[]} sites */
    function showTable(sites) {
        const rising = View.get("rising") !== "";
        for (const { name, heading } of headings) {
            heading.hidden = name === "range" && !View.range();
            heading.ariaSort = name !== sortedBy() ? "none" : rising ? "ascending" : "descending";
        }
        const { key } = columns[sortedBy()];
        sites.sort((a, b) => (Number(key(a) > key(b)) - Number(key(a) < key(b))) * (rising ? 1 : -1));
        const shown = headings.filter(({ heading }) => !heading.hidden).map(({ name }) => columns[name]);
        const rows = View.get("all") ? sites : sites.slice(0, FIRST_ROWS);
        byId("sites").children[1].replaceChildren(
            ...rows.map((site) => make("tr", ...shown.map(({ cell }) => make("td", cell(site))))),
        );
        byId("more").hidden = rows.length === sites.length;
    }

    /** @param {string} id @param {HTMLElement[]} items @param {string} otherwise */
    const fill = (id, items, otherwise) => byId(id).replaceChildren(...(items.length ? items : [make("li", otherwise)]));

    /** @param {Share[]} shares */
    function show(shares) {
        const suspects = Profile.suspects.map(({ frame, estimated, growth, rate }) =>
            make("li", make("b", `+${Page.bytes(rate)}/s`), link(Profile.frames[frame]), make("small", ` · grew by ${estimated ? "~" : ""}${Page.bytes(growth)}`), ...keptBy(Profile.frames[frame])),
        );
        fill("suspects", suspects, Profile.history ? Profile.doubt || "None: no site grows steadily." : "Not known.");
        const sites = gather(shares);
        const heaviest = sites.filter(({ value, frame, parts }) => value > 0 && frame.name !== "[merged]" && !parts.has("remainder"));
        const row = (/** @type {Site} */ { value, frame, parts }) =>
            make("li", make("b", parts.has("objects") ? "~" : "", Page.short(value)), link(frame), ...keptBy(frame));
        fill("top", heaviest.slice(0, 5).map(row), "None.");
        showRoots();
        showTable(sites);
    }
    return { show };
})();
