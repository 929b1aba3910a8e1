// The first thing on the page: the one site to look at, and why. Without a filter it is what finding.c wrote. With one,
// or with another metric, this says the same of the figures that are shown.
/* global Profile, Page, View, Stacks */

export const Finding = (() => {
    const { make, fill } = Page;
    const [GROWTH_PART, CALLERS_SHOWN, COMMAND_MAX] = [50, 3, 40];
    /** What a site did, the words after the figure, and what that is a share of. @type {Record<string, string[]>} */
    const WORDS = {
        peak: ["holds", "", Profile.instant === null ? "the peak" : "what was live"],
        leaked: ["left", " unfreed", "what was never freed"],
        allocated: ["allocated", "", "all that was allocated"],
        allocations: ["made", " allocations", "all"],
        temporary: ["made", " temporary allocations", "all"],
        resident: ["keeps", " in RAM", "the resident memory"],
        lost: ["lost", " that nothing points to", "what is lost"],
    };
    const about = (/** @type {boolean} */ isEstimate) => (isEstimate ? "about " : "");

    /** @param {Site} site @param {Figures} figures @param {Metric} metric */
    function sayFills({ frame, value, isEstimate }, figures, metric) {
        const [deed, after, whole] = WORDS[metric.name];
        const share = `${Page.percent(value, figures.total(metric))} of ${figures.filter.range ? "what the range left live" : whole}`;
        return `${frame.name} ${deed} ${about(isEstimate)}${Page.short(value, metric)}${after}, ${share}.`;
    }

    /** @param {Suspect} suspect @param {number} peak */
    function sayGrows({ frame, estimated, growth, rate }, peak) {
        const share = growth > peak ? "" : `, ${Page.percent(growth, peak)} of ${WORDS.peak[2]}`;
        return `${Profile.frames[frame].name} keeps growing: by ${about(estimated)}${Page.bytes(growth)}${share}, at ${Page.bytes(rate)}/s.`;
    }

    /** @param {Growth} growth */
    function sayOtherGrowth({ suspects, doubt }) {
        if (!suspects) return Profile.history ? "The page has not judged growth for this filter. The command below does." : "";
        if (!suspects.length) return doubt || "Nothing grows.";
        const [{ frame: index, estimated, growth }] = suspects;
        const frame = Profile.frames[index];
        const where = Page.where(frame) || frame.module;
        return `${frame.name}${where ? ` (${where})` : ""} grew by ${about(estimated)}${Page.bytes(growth)}.`;
    }

    /** @param {Site} site @param {Filter} filter */
    function sayWhere({ shares }, filter) {
        /** @type {Map<Thread, number>} */
        const sums = new Map();
        for (const { entry, value } of shares) if (value) sums.set(entry.thread, (sums.get(entry.thread) ?? 0) + value);
        const threads = [...sums].sort((a, b) => b[1] - a[1]).map(([thread]) => thread);
        if (!threads[0]?.tid) return "";
        const [{ pid, tid, name }] = threads;
        const isOnlyProcess = threads.every((thread) => thread.pid === pid);
        const command = Profile.processes.find((process) => process.pid === pid)?.command ?? "";
        const cut = command.length > COMMAND_MAX ? `${command.slice(0, COMMAND_MAX)}...` : command;
        const parts = Profile.processes.length > 1 && !filter.pid ? [`process ${pid} (${cut})${isOnlyProcess ? "" : " and others"}`] : [];
        if (isOnlyProcess && Profile.threads.some((thread) => thread.pid === pid && thread.tid && thread.tid !== tid))
            parts.push(`${tid === pid ? "the main thread" : `thread ${tid} (${name})`}${threads.length > 1 ? " and others" : ""}`);
        return parts.join(", ");
    }

    /** @param {Figures} figures @param {Metric} metric @param {boolean} mayGrow @returns {Found} */
    function derive(figures, metric, mayGrow) {
        const [top] = figures.topSites(metric);
        const growth = figures.growth();
        const suspect = growth.suspects?.[0];
        const grows = mayGrow && suspect !== undefined && suspect.growth >= (top?.value ?? 0) / GROWTH_PART;
        const site = grows ? figures.site(metric, Profile.frames[suspect.frame]) : top;
        return {
            grows,
            headline: grows ? sayGrows(suspect, figures.total(metric)) : top ? sayFills(top, figures, metric) : `${metric.title}${metric.bytes ? " memory" : metric.name === "temporary" ? " allocations" : ""}: none at any site.`,
            growth: grows ? "" : sayOtherGrowth(growth),
            frame: site?.frame.index ?? null,
            where: site ? sayWhere(site, figures.filter) : "",
            keptBy: site && metric.name !== "lost" ? figures.keptBy(site.frame, metric) : "",
            callers: (site && Stacks.of(site, false)[0]?.callers.map(({ index }) => index)) ?? [],
            next: [],
        };
    }

    /** @param {string} title @param {(string | Node)[]} parts */
    const fact = (title, parts) => (parts.some(Boolean) ? [make("dt", title), make("dd", ...parts)] : []);

    /** The nearest that a reader can act on, and the nearest of the user's if the site is not. @param {Frame} site @param {Frame[]} all */
    function callerFacts(site, all) {
        const callers = all.filter(({ isWrapper, kind, owner }) => !isWrapper && kind !== "marker" && (owner !== "runtime" || site.owner === "runtime"));
        const own = site.owner === "user" ? undefined : callers.find(({ owner }) => owner === "user");
        const nearest = callers.slice(0, own ? Math.min(CALLERS_SHOWN, callers.indexOf(own)) : CALLERS_SHOWN);
        return [
            ...fact("Called by", nearest.flatMap((frame, index) => [index ? " ← " : "", ...Page.place(frame)])),
            ...fact("Your code", own ? [...Page.place(own, true), " ", make("code", own.source)] : []),
        ];
    }

    /** Returns the site that it names. @param {Figures} figures @param {Metric} metric */
    function show(figures, metric) {
        const isWritten = !View.get("metric") && !figures.isFiltered;
        const mayGrow = View.mayGrow(metric) && !Profile.ending && Profile.instant === null;
        const found = isWritten ? Profile.finding : derive(figures, metric, mayGrow);
        const frame = found.frame === null ? undefined : Profile.frames[found.frame];
        // A figure stays on one line with its unit.
        fill("headline", ...found.headline.split(/([\d.]+ \w*B(?:\/s)?)/).map((part, index) => (index % 2 ? make("span", part) : part)));
        fill("finding-site", frame ? View.link(frame, found.grows ? "growth" : "", true) : "");
        fill("finding-source", frame?.source ?? "");
        fill(
            "finding-facts",
            ...(frame ? callerFacts(frame, found.callers.map((index) => Profile.frames[index])) : []),
            ...fact("Kept by", [found.keptBy]),
            ...fact("In", [found.where]),
            ...found.next.flatMap(([purpose, command]) => fact("Next", [purpose, " ", make("code", command)])),
        );
        const notes = [found.growth, isWritten && metric.name === "resident" ? Profile.reason : "", figures.isFiltered ? "" : Profile.resident?.advice];
        fill("finding-notes", notes.filter(Boolean).join(" "));
        return { frame, grows: found.grows };
    }
    return { show };
})();
