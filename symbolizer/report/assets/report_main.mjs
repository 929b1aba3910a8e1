// Fills in what never changes, and redraws every part when the view does.
/* global Profile, Page, View, Figures, Filters, Finding, Detail, Lists, Timeline, Flame, Table */
/* global document, addEventListener, matchMedia */

(() => {
    const { make, byId, fill } = Page;
    const input = (/** @type {string} */ id) => /** @type {HTMLInputElement} */ (byId(id));
    const SWITCHES = ["inverted", "runtime"];
    const WARNINGS_IN_SIGHT = 2;

    document.title = `${Profile.command} – memtrack`;
    fill("command", Profile.command);
    fill("duration", `ran for ${Page.time(Profile.duration)}`);
    if (Profile.filters) fill("written-with", "All figures follow the options that this page was written with: ", make("code", Profile.filters));
    fill("ending", Profile.ending);
    const cut = Profile.cutStacks ? `The stacks of ${Page.count(Profile.cutStacks)} allocations were cut short: see [truncated].` : "";
    fill("estimate", [Profile.estimate, cut].filter(Boolean).join(" "));
    const { warnings } = Profile;
    const [first, rest] = [warnings.slice(0, WARNINGS_IN_SIGHT), warnings.slice(WARNINGS_IN_SIGHT)].map((part) => part.map((text) => make("p", text)));
    fill("warnings", ...first, rest.length ? make("details", make("summary", `${rest.length} more`), ...rest) : "");

    let figures = new Figures(View.filter());

    function chooseMetric() {
        const known = Profile.metrics.filter((metric) => figures.knows(metric));
        return known.find(({ name }) => name === (View.get("metric") || Profile.metric)) ?? known[0];
    }

    /** Returns a function that gives the focus to what has replaced the focused control. */
    function noteFocus() {
        const old = document.activeElement;
        const home = old?.closest("[id]")?.id;
        const index = home ? [...byId(home).querySelectorAll("a")].findIndex((link) => link === old) : -1;
        return () => {
            if (!home || old?.isConnected) return;
            (index < 0 ? byId(home) : byId(home).querySelectorAll("a")[index])?.focus({ preventScroll: true });
        };
    }

    function show() {
        const restoreFocus = noteFocus();
        if (JSON.stringify(View.filter()) !== JSON.stringify(figures.filter)) figures = new Figures(View.filter());
        const metric = chooseMetric();
        input("search").value = View.get("search");
        for (const id of SWITCHES) input(id).checked = View.get(id) !== "";
        for (const id of ["top-title", "family-title"]) fill(id, figures.filter.range ? "by what the range left live" : `by ${metric.title.toLowerCase()}`);

        const found = Finding.show(figures, metric);
        const opened = View.item("site", Profile.frames);
        Detail.show(figures, metric, opened ?? found.frame, opened ? View.get("list") === "growth" : found.grows);
        for (const part of [Filters, Lists, Table, Timeline, Flame]) part.show(figures, metric);
        restoreFocus();
        document.body.dataset.view = View.changed({});
    }

    byId("search").oninput = () => View.set({ search: input("search").value }, View.get("search") !== "");
    for (const id of SWITCHES) byId(id).onchange = () => View.set({ [id]: input(id).checked ? "1" : "", zoom: "" });
    addEventListener("keydown", (event) => {
        if (event.key !== "/" || event.target === byId("search")) return;
        event.preventDefault();
        byId("search").focus();
    });
    for (const name of ["hashchange", "viewchange"]) addEventListener(name, show);
    // A phone's keyboard and address bar change only the height.
    let width = document.body.clientWidth;
    addEventListener("resize", () => width !== (width = document.body.clientWidth) && show());
    matchMedia("(prefers-color-scheme: dark)").addEventListener("change", show);
    show();
    performance.mark("drawn");
})();
