// Fills in the summary, connects the controls to the view, and redraws when the view changes.
/* global Profile, View, Page, Flame, Timeline, Sites, document, location, Option, addEventListener, matchMedia */

(() => {
    const { make, byId } = Page;
    const control = (/** @type {string} */ id) => /** @type {HTMLInputElement} */ (byId(id));
    const FIELDS = ["search", "process", "thread", "module"];
    const SWITCHES = ["inverted", "runtime"];

    document.title = `${Profile.command} – memtrack`;
    byId("command").textContent = Profile.command;
    byId("duration").textContent = `ran for ${Page.time(Profile.duration)}`;
    const warnings = [...Profile.warnings];
    if (Profile.cutStacks && !warnings.some((warning) => /truncated|\bcut\b/.test(warning)))
        warnings.push(`The stacks of ${Page.count(Profile.cutStacks)} allocations were cut short: see [truncated].`);
    byId("warnings").append(...warnings.map((warning) => make("li", warning)));

    const cards = Profile.metrics.map(({ name, title, meaning, bytes }, metric) => {
        const card = make("button", title, make("b", (bytes ? Page.bytes : Page.count)(Profile.totals[metric])));
        card.append(make("small", meaning));
        card.id = `metric-${name}`;
        card.onclick = () => View.set({ metric: name, range: "", sort: "", rising: "" });
        return card;
    });
    byId("metrics").append(...cards);

    /** @param {string} id @param {[string | number, string][]} choices values and their labels */
    function offer(id, choices) {
        for (const [value, label] of new Map(choices)) byId(id).append(new Option(label, String(value)));
    }
    offer("process", Profile.threads.map(({ process, command }) => [process, command]));
    offer("thread", Profile.threads.map(({ name }, index) => [index, name]));
    offer("module", Profile.frames.map(({ module }) => module).filter(Boolean).sort().map((name) => [name, name]));

    function show() {
        const shares = View.shares();
        const total = Page.sum(shares);
        const range = View.range();
        cards.forEach((card, metric) => (card.ariaPressed = String(!range && metric === View.metric())));
        for (const id of FIELDS) control(id).value = View.get(id);
        for (const id of SWITCHES) control(id).checked = View.get(id) !== "";

        const title = range ? "Allocated in the range and still live at its end" : Profile.metrics[View.metric()].title;
        byId("title").textContent = title;
        byId("top-title").textContent = title.toLowerCase();
        byId("total").textContent = Page.exact(total);
        const merged = Page.sum(
            shares.filter(({ entry }) => entry.node && Profile.frames[Profile.frameOf(entry.node)].name === "[merged]"),
        );
        byId("merged").textContent = merged ? `${Page.percent(merged, total)} is in small stacks that end in [merged]` : "";
        Sites.show(shares);
        Flame.show(shares);
        Timeline.show();
    }

    for (const id of FIELDS) byId(id).oninput = () => View.set({ [id]: control(id).value });
    for (const id of SWITCHES) byId(id).onchange = () => View.set({ [id]: control(id).checked ? "1" : "", zoom: "" });
    byId("reset").onclick = () => View.set({ zoom: "" });
    byId("clear-range").onclick = () => View.set({ range: "" });
    byId("more").onclick = () => View.set({ all: "1" });
    addEventListener("keydown", (event) => {
        if (event.key !== "/" || event.target === byId("search")) return;
        event.preventDefault();
        byId("search").focus();
    });
    addEventListener("hashchange", () => {
        View.params = new URLSearchParams(location.hash.slice(1));
        show();
    });
    addEventListener("viewchange", show);
    addEventListener("resize", show);
    matchMedia("(prefers-color-scheme: dark)").addEventListener("change", show);
    show();
})();
