// The short lists: what grows, the top sites, the remainders, the parts of the resident memory and the roots.
/* global Profile, Page, View */

export const Lists = (() => {
    const { make, byId, figure, fill } = Page;
    const [SITES_SHOWN, REMAINDERS_SHOWN] = [5, 3];

    /** @param {Frame} frame @param {string} list @param {Element} amount @param {Element | string} share @param {Element} picture @param {string} kept */
    function row(frame, list, amount, share, picture, kept) {
        const item = make("li.row", amount, make("span.share", share), View.link(frame, list), picture);
        if (kept) item.append(make("span.kept", make("span.quiet", "kept by "), kept));
        if (View.get("site") === String(frame.index) && View.get("list") === list) item.ariaCurrent = "true";
        return item;
    }

    /** @param {Figures} figures @param {Metric} metric */
    function showSuspects(figures, metric) {
        const { suspects, doubt } = figures.growth();
        byId("growing").hidden = !suspects?.length;
        fill("suspects", ...(suspects ?? []).map(({ frame: index, estimated, growth, rate }) => {
            const frame = Profile.frames[index];
            const site = figures.site(metric, frame);
            const chart = Page.chart(site ? figures.historyOf(site) : []);
            return row(frame, "growth", figure(growth, undefined, estimated), make("span", figure(rate), "/s"), chart, figures.keptBy(frame, Profile.metrics[0]));
        }));
        // With no suspects, the finding has said it.
        fill("doubt", suspects?.length ? doubt : "");
    }

    /** @param {Figures} figures @param {Metric} metric */
    function showSites(figures, metric) {
        const total = figures.total(metric);
        /** @param {Site} site */
        const siteRow = ({ frame, value, isEstimate }) => {
            const bar = Page.bar(value, total, frame.isRemainder ? "remainder" : isEstimate ? "estimate" : "");
            return row(frame, "", figure(value, metric, isEstimate), Page.percent(value, total), bar, figures.keptBy(frame, metric));
        };
        const top = figures.topSites(metric).slice(0, SITES_SHOWN);
        fill("top", ...(top.length ? top.map(siteRow) : [make("li.quiet", "None.")]));
        const remainders = figures.sites(metric).filter(({ frame, value }) => frame.isRemainder && value > 0);
        byId("at-no-site").hidden = !remainders.length;
        fill("remainders", ...remainders.slice(0, REMAINDERS_SHOWN).map(siteRow));
    }

    /** @param {Figures} figures @param {Metric} metric */
    function showResident(figures, metric) {
        const parts = metric.name === "resident" && !figures.isFiltered ? (Profile.resident?.parts ?? []) : [];
        const total = figures.total(metric);
        byId("in-ram").hidden = !parts.length;
        fill("parts", ...parts.map(([title, bytes]) =>
            make("li.row", figure(bytes), make("span.share", Page.percent(bytes, total)), make("span", title), Page.bar(bytes, total))));
    }

    /** @param {Figures} figures */
    function showRoots(figures) {
        const roots = Profile.scan?.roots ?? [];
        byId("retainers").hidden = !roots.length;
        byId("roots-note").hidden = !figures.isFiltered;
        fill("roots", ...(figures.isFiltered ? [] : roots).map(({ name, bytes, estimated, sites }) => {
            const makers = sites.flatMap(([frame, part]) => [` ${Page.percent(part, bytes)} `, View.link(Profile.frames[frame])]);
            return make("li.row", figure(bytes, undefined, estimated), make("span.root", name), make("span.kept", make("span.quiet", "made by"), ...makers));
        }));
    }

    /** @param {Figures} figures @param {Metric} metric */
    function show(figures, metric) {
        showSuspects(figures, metric);
        showSites(figures, metric);
        showResident(figures, metric);
        showRoots(figures);
    }
    return { show };
})();
