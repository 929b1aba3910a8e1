// Works out, for one filter, the figures that memtrack-symbolize gives with the same options. Every part of the page
// takes its numbers from here.
/* global Profile */

/**
 * @typedef {{entry: Entry, value: number}} Share An entry's part of a metric.
 * @typedef {{frame: Frame, value: number, isEstimate: boolean, shares: Share[]}} Site
 */

export class Figures {
    /** @type {Map<Metric, Site[]>} */
    #sites = new Map();

    /** @param {Filter} filter @param {Entry[]} among at least those of the filter's process */
    constructor(filter, among = Profile.entries) {
        const { pid, tid, memory, module } = filter;
        this.filter = filter;
        /** Whether it counts less than the run, in a way that moves the peak. */
        this.isNarrowed = pid !== 0 || tid !== 0 || memory !== "all";
        this.isFiltered = this.isNarrowed || module !== "" || filter.range !== null;
        this.inModule = module ? Profile.stackTest((frame) => frame.module === module) : () => true;
        /** @param {Entry} entry */
        const hasMemory = (entry) => memory === "all" || memory === entry.memory || (memory === "mapped" && entry.memory === "objects");
        this.entries = among.filter(
            (entry) => hasMemory(entry) && (!pid || entry.thread.pid === pid) && (!tid || entry.thread.tid === tid || entry.part === "remainder"),
        );
    }

    /** Whether the page holds what this takes. If not, the printed command does. @param {Metric} metric */
    knows({ name }) {
        const { pid, tid, memory, range } = this.filter;
        if (range) return name === "leaked";
        if (memory === "objects") return name === "peak" || name === "leaked" || (name === "allocated" && Boolean(Profile.history?.peakSteps));
        if (name !== "resident") return true;
        return !tid && memory !== "mapped" && !Profile.processes.find((process) => process.pid === pid)?.sharesPages;
    }

    /** An entry's bytes at this filter's own peak, with a runtime's pages still whole. @param {Entry} entry */
    atPeak(entry) {
        const { pid, tid, memory } = this.filter;
        return entry.shares[3 * (tid ? 2 : pid ? 1 : 0) + (memory === "all" ? 0 : memory === "objects" ? 2 : 1)];
    }

    /** Those that the range allocated. @param {Entry} entry */
    cohortsOf(entry) {
        const range = this.filter.range;
        return range ? entry.cohorts.filter(({ born }) => range[0] <= born && born < range[1]) : entry.cohorts;
    }

    /** @param {Entry} entry @param {Metric} metric */
    #undivided(entry, metric) {
        const [LEAKED, ALLOCATED] = [9, 10];
        const { range, memory } = this.filter;
        if (range) return this.cohortsOf(entry).reduce((sum, c) => sum + (c.died >= range[1] || c.leaked ? c.bytes : 0), 0);
        if (metric.name === "allocated" && memory === "objects") return entry.shares[ALLOCATED];
        if (metric.name === "peak" && this.isNarrowed) return this.atPeak(entry);
        return metric.name === "leaked" && this.isNarrowed ? entry.shares[LEAKED] : entry.values[metric.index];
    }

    /** Moves the bytes of one image's pages to its objects and its remainder, as heap_pages.c does. @param {Share[]} shares */
    #divide(shares) {
        const [pages, objects, remainders] = ["pages", "objects", "remainder"].map((part) => shares.filter(({ entry }) => entry.part === part));
        if (!objects.some(({ entry }) => !this.filter.range || this.cohortsOf(entry).length)) return;
        const sum = (/** @type {Share[]} */ parts) => parts.reduce((total, { value }) => total + value, 0);
        const wanted = sum(objects);
        const room = Math.max(sum(pages), Profile.lacksOlderPages ? wanted : 0);
        if (wanted > room) for (const share of objects) share.value = Math.floor((share.value * room) / wanted);
        if (!remainders.length) return;
        for (const share of pages) share.value = 0;
        remainders[0].value = room - sum(objects);
    }

    /** @param {Metric} metric @returns {Share[]} */
    #shares(metric) {
        const shares = this.entries.map((entry) => ({ entry, value: this.#undivided(entry, metric) }));
        const isUndivided = (this.isNarrowed || this.filter.range) && (metric.name === "peak" || metric.name === "leaked");
        if (isUndivided && this.filter.memory !== "objects") {
            /** @type {Map<number, Share[]>} */
            const byImage = new Map(shares.map(({ entry }) => [entry.thread.image, []]));
            for (const share of shares) byImage.get(share.entry.thread.image)?.push(share);
            byImage.forEach((each) => this.#divide(each));
        }
        return shares.filter(({ entry }) => this.inModule(entry));
    }

    /** By falling value, with remainders and with those that have none of the metric. @param {Metric} metric @returns {Site[]} */
    sites(metric) {
        const known = this.#sites.get(metric);
        if (known) return known;
        /** @type {Map<number, Site>} */
        const byPlace = new Map();
        for (const share of this.#shares(metric)) {
            const { place, isEstimate } = share.entry;
            let site = byPlace.get(place);
            if (!site) byPlace.set(place, (site = { frame: Profile.frames[place], value: 0, isEstimate: false, shares: [] }));
            site.value += share.value;
            site.isEstimate ||= isEstimate && share.value > 0;
            site.shares.push(share);
        }
        const label = (/** @type {Site} */ { frame }) => frame.label || frame.name;
        const sites = [...byPlace.values()].sort((a, b) => b.value - a.value || (label(a) < label(b) ? -1 : 1));
        this.#sites.set(metric, sites);
        return sites;
    }

    /** Those in the program's code that have some of the metric. @param {Metric} metric */
    topSites(metric) {
        return this.sites(metric).filter(({ value, frame }) => value > 0 && !frame.isRemainder && frame.name !== "[merged]");
    }

    /** @param {Metric} metric @param {Frame} frame */
    site(metric, frame) {
        return this.sites(metric).find((site) => site.frame === frame);
    }

    /** @param {Metric} metric */
    total(metric) {
        return this.isFiltered ? this.sites(metric).reduce((sum, { value }) => sum + value, 0) : Profile.totals[metric.index];
    }

    isEstimate() {
        return Profile.allEstimated || this.filter.memory === "objects";
    }

    /** Live bytes at the end of each step. @param {Cohort[]} cohorts */
    static overTime(cohorts) {
        const live = Array(Profile.steps + 1).fill(0);
        for (const { born, died, bytes } of cohorts) {
            live[born] += bytes;
            live[died] -= bytes;
        }
        for (let step = 1; step < Profile.steps; step++) live[step] += live[step - 1];
        return /** @type {number[]} */ (live.slice(0, -1));
    }

    /** @param {Site} site */
    historyOf(site) {
        return Figures.overTime(site.shares.flatMap(({ entry }) => (entry.part === "pages" ? [] : this.cohortsOf(entry))));
    }

    /** @returns {Growth} */
    growth() {
        const { pid, tid, memory, module, range } = this.filter;
        if (range || !Profile.history) return { suspects: null, doubt: "" };
        const owner = pid || (tid && Profile.threads.find((thread) => thread.tid === tid)?.pid);
        const growth = Profile.growth[`${owner}/${tid}/${memory}`] ?? { suspects: [], doubt: "" };
        if (!module || !growth.suspects) return growth;
        const places = new Set(this.entries.filter(this.inModule).map(({ place }) => place));
        return { suspects: growth.suspects.filter(({ frame }) => places.has(frame)), doubt: "" };
    }

    /** What keeps a site's memory alive, if a scan has found that. @param {Frame} frame @param {Metric} metric */
    keptBy(frame, metric) {
        const path = (metric.name === "lost" ? Profile.scan?.lost : Profile.scan?.kept)?.[frame.index];
        return path && this.isFiltered ? `${path} (without the filter)` : (path ?? "");
    }

    /** The command that prints these figures. No option stands for a module. @param {Metric | null} metric null for the default */
    command(metric) {
        const { pid, tid, memory, range } = this.filter;
        const words = ["memtrack-symbolize", Profile.profile, Profile.filters];
        if (pid) words.push(`--pid ${pid}`);
        if (tid) words.push(`--thread ${tid}`);
        if (memory !== "all") words.push(`--memory ${memory}`);
        if (range && Profile.history) {
            const { start, step } = Profile.history;
            // The last step has no end.
            words.push(`--from ${start + range[0] * step}ns`, range[1] < Profile.steps ? `--to ${start + range[1] * step}ns` : "");
        }
        // A process alone would have another highest sample. The time is rounded up, to be sure that it is not before this one.
        if (pid && metric?.name === "resident" && Profile.resident && Profile.instant === null) words.push(`--at ${Profile.resident.at + 2}ns`);
        return [...words, metric && `--metric ${metric.name}`].filter(Boolean).join(" ");
    }
}
