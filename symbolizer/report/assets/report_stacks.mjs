// The distinct stacks of a site, as its reader sees them.
/* global Profile */

/** @typedef {{value: number, callers: Frame[], via: Frame[], threads: Set<Thread>}} Stack Both lists begin next to the site. */

export const Stacks = {
    /** An inline function has a frame in each module. @param {Frame} a @param {Frame} b */
    isSamePlace: (a, b) => a.name === b.name && a.file === b.file && a.line === b.line,

    /**
     * By falling value. A site that has none of the metric is weighed by the bytes that it had at other times.
     * @param {Site} site @param {boolean} withRuntime @returns {Stack[]}
     */
    of(site, withRuntime) {
        /** @type {Map<string, Stack & {weight: number}>} */
        const stacks = new Map();
        for (const { entry, value } of site.shares) {
            const weight = site.value ? value : entry.cohorts.reduce((sum, { bytes }) => sum + bytes, entry.largest);
            if (!weight) continue;
            const frames = Profile.stackOf(entry);
            const own = frames.findIndex((frame) => Stacks.isSamePlace(frame, site.frame));
            const above = frames.slice(own + 1);
            const outside = above.filter((frame) => frame.owner !== "runtime" || frame.kind === "marker");
            const callers = withRuntime || site.frame.owner === "runtime" ? above : outside;
            const via = withRuntime ? frames.slice(0, Math.max(own, 0)).reverse() : [];
            const key = [callers, via].map((part) => part.map(({ index }) => index)).join("/");
            const stack = stacks.get(key) ?? { value: 0, weight: 0, callers, via, threads: new Set() };
            stacks.set(key, stack);
            stack.value += value;
            stack.weight += weight;
            stack.threads.add(entry.thread);
        }
        return [...stacks.values()].sort((a, b) => b.weight - a.weight);
    },
};
