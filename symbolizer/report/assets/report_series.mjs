// What the timeline draws for a filter.
/* global Profile, Figures */

/**
 * @typedef {{colour: string, title: string, values: number[]}} Layer The bytes in each step.
 * @typedef {{layers: Layer[], line: Layer | null, mark: {title: string, step: number} | null}} Chart Layers are stacked.
 */

export const Series = (() => {
    const KINDS = ["heap", "mapped", "objects"];
    const SORTS = [["heap", "malloc's heaps"], ["mapped", "other anonymous"], ["objects", "generated code"], ["stacks", "stacks"], ["files", "files"]];

    /** @param {Steps} history @param {number} time */
    const stepOf = ({ start, step }, time) => (time - start) / (step || 1);

    /** Samples of pages are of whole processes. @param {Steps} history @param {Figures} figures @returns {number[][] | undefined} */
    function residentSteps(history, { filter: { pid, tid, memory, module } }) {
        return tid || module || memory !== "all" ? undefined : history.resident[pid];
    }

    /** @param {Steps} history @param {Filter} filter */
    function ownPeakStep({ peakSteps }, { pid, tid, memory }) {
        const owner = pid || (tid && Profile.threads.find((thread) => thread.tid === tid)?.pid);
        return peakSteps?.[`${owner}/${tid}`]?.[KINDS.indexOf(memory) + 1];
    }

    /** The bytes of each kind: at the end of each step, but at the peak in its step. @param {Figures} figures @param {number | undefined} peakStep */
    function filteredKinds(figures, peakStep) {
        /** @param {Entry} entry */
        const kindOf = ({ memory, part }) => (memory === "objects" && part !== "objects" && figures.filter.memory !== "objects" ? "mapped" : memory);
        return KINDS.map((kind) => {
            const entries = figures.entries.filter((entry) => kindOf(entry) === kind && figures.inModule(entry));
            const live = Figures.overTime(entries.flatMap(({ cohorts }) => cohorts));
            if (peakStep !== undefined) live[peakStep] = entries.reduce((sum, entry) => sum + figures.atPeak(entry), 0);
            return live;
        });
    }

    /** @param {Steps} history @param {Figures} figures @returns {Chart} */
    function live(history, figures) {
        const isWhole = !figures.isNarrowed && !figures.filter.module;
        const own = isWhole ? undefined : ownPeakStep(history, figures.filter);
        const [heap, mapped, objects] = isWhole ? KINDS.map((_, kind) => history.moments.map((moment) => moment[kind])) : filteredKinds(figures, own);
        // Objects lie inside mapped memory.
        const inside = figures.filter.memory === "objects" ? objects : Profile.onlyObjects ? mapped : objects.map((bytes, i) => Math.min(bytes, mapped[i]));
        const layers = [
            { colour: "heap", title: "heap", values: heap },
            { colour: "objects", title: "objects", values: inside },
            { colour: "mapped", title: inside.some(Boolean) ? "other mapped" : "mapped", values: mapped.map((bytes, i) => Math.max(0, bytes - inside[i])) },
        ];
        const inRam = residentSteps(history, figures)?.map((sorts) => sorts.reduce((sum, bytes) => sum + bytes));
        const rss = isWhole ? history.moments.map((moment) => moment[KINDS.length]) : [];
        const line = inRam ? { colour: "rss", title: "resident", values: inRam } : rss.some(Boolean) ? { colour: "rss", title: "RSS", values: rss } : null;
        const step = own === undefined ? stepOf(history, history.peak) : own + 0.5;
        return { layers, line, mark: { title: Profile.instant === null ? "peak" : "shown", step } };
    }

    /** @param {Steps} history @param {Figures} figures @returns {Chart | null} */
    function resident(history, figures) {
        const steps = residentSteps(history, figures);
        if (!steps) return null;
        const layers = SORTS.map(([colour, title], sort) => ({ colour, title, values: steps.map((sorts) => sorts[sort]) }));
        return { layers, line: null, mark: Profile.resident && { title: "shown", step: stepOf(history, Profile.resident.at) } };
    }
    return { live, resident };
})();
