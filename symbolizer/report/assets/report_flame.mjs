// The flamegraph. A box's children are worked out only when it is wide enough to be drawn.
/* global Profile, View, Page, Stacks, document */

/**
 * @typedef {{stack: number[], value: number, matches: boolean}} Strand A stack's frames, in drawing order.
 * @typedef {{frame: number, parent: Box | null, depth: number, value: number, strands: Strand[],
 *     children?: Box[]}} Box The root's frame is -1.
 */

export const Flame = (() => {
    const ROW = 19;
    const MAX_ROWS = 300; // browsers limit a canvas's height; zooming in shows the rows below
    const canvas = Page.byId("flame");

    // Calls from several lines of one native function share a box.
    const firstByKey = new Map();
    const groups = Profile.frames.map((frame, index) => {
        const key = [frame.name, frame.file, frame.module, frame.kind === "native" ? 0 : frame.line].join("\n");
        if (!firstByKey.has(key)) firstByKey.set(key, index);
        return firstByKey.get(key);
    });

    /** @type {Box} */
    let root = { frame: -1, parent: null, depth: 0, value: 0, strands: [] };
    let zoomed = root;
    let cursor = root;
    /** @type {{box: Box, x: number, width: number, row: number}[]} */
    let placed = [];
    /** @type {boolean[]} */
    let matching = [];
    let metric = Profile.metrics[0];

    /** @param {Box} box */
    function childrenOf(box) {
        if (box.children) return box.children;
        /** @type {Map<number, Box>} */
        const children = new Map();
        for (const strand of box.strands) {
            const frame = strand.stack[box.depth];
            if (frame === undefined) continue;
            // Strands come by falling value, so a box shows the line of its heaviest stack.
            const child = children.get(groups[frame]) ?? { frame, parent: box, depth: box.depth + 1, value: 0, strands: [] };
            children.set(groups[frame], child);
            child.value += strand.value;
            child.strands.push(strand);
        }
        return (box.children = [...children.values()].sort((a, b) => b.value - a.value));
    }

    /** The boxes from the root down to this one. @param {Box} box */
    function pathTo(box) {
        const path = [box];
        while (box.parent) path.push((box = box.parent));
        return path.reverse();
    }

    function layOut() {
        const shown = pathTo(zoomed).slice(-MAX_ROWS / 10, -1);
        placed = shown.map((box, row) => ({ box, row, x: 0, width: canvas.clientWidth }));
        /** @param {Box} box @param {number} x @param {number} width @param {number} row */
        const place = (box, x, width, row) => {
            placed.push({ box, x, width, row });
            for (const child of row < MAX_ROWS ? childrenOf(box) : []) {
                const part = (width * child.value) / box.value;
                if (part < 1) break;
                place(child, x, part, row + 1);
                x += part;
            }
        };
        place(zoomed, 0, canvas.clientWidth, shown.length);
    }

    /** One of its two colours stands out from any box and from the page. @param {CanvasRenderingContext2D} context @param {number} x @param {number} y @param {number} width */
    function drawCursor(context, x, y, width) {
        for (const [inset, colour] of ["#fff", "#000", "#000"].entries()) {
            context.strokeStyle = colour;
            context.strokeRect(x + inset + 0.5, y + inset + 0.5, Math.max(1, width - 2 * inset - 2), ROW - 2 * inset - 2);
        }
    }

    function draw() {
        const context = Page.context(canvas, ROW * (1 + placed.reduce((most, { row }) => Math.max(most, row), 0)));
        const colours = Object.fromEntries(
            [...new Set(Profile.frames.map((frame) => frame.kind)), "marker", "match"].map((n) => [n, Page.colour(n)]));
        for (const { box, x, width, row } of placed) {
            const frame = Profile.frames[box.frame];
            const isOwn = frame?.owner === "user" && frame.kind !== "marker";
            const matches = matching[box.frame];
            const y = row * ROW;
            const inner = Math.max(width - 1, 0.5);
            context.fillStyle = colours[matches ? "match" : (frame?.kind ?? "marker")];
            context.fillRect(x, y, inner, ROW - 1);
            if (!isOwn && !matches) {
                context.fillStyle = frame?.owner === "library" ? "#ffffff90" : "#ffffffb8";
                context.fillRect(x, y, inner, ROW - 1);
            }
            if (box === cursor && document.activeElement === canvas) drawCursor(context, x, y, width);
            if (width < 24) continue;
            context.save();
            context.beginPath();
            context.rect(x, y, width - 4, ROW);
            context.clip();
            context.font = `${isOwn ? "bold " : ""}12px system-ui, sans-serif`;
            context.fillStyle = matches ? "#fff" : "#111";
            const where = frame?.file && frame.kind !== "native" ? ` ${Page.shortWhere(frame)}` : "";
            context.fillText(`${frame?.name ?? "all"}${where} · ${Page.short(box.value, metric)}`, x + 4, y + 13);
            context.restore();
        }
    }

    /** The lines that share a box, by falling value. @param {Box} box */
    function linesOf(box) {
        /** @type {Map<number, number>} */
        const values = new Map();
        for (const { stack, value } of box.strands) values.set(stack[box.depth - 1], (values.get(stack[box.depth - 1]) ?? 0) + value);
        return [...values].sort((a, b) => b[1] - a[1]).map(([index, value]) => ({ frame: Profile.frames[index], value }));
    }

    /** @param {Box} box */
    function describe(box) {
        const frame = Profile.frames[box.frame];
        const lines = [`${frame?.name ?? "all"}: ${Page.exact(box.value, metric)}, ${Page.percent(box.value, root.value)}`];
        if (!frame) lines.push("Point at a frame to see its file, module and source line.");
        else if (frame.name === "[merged]") lines.push("Small stacks, merged to keep this page small.");
        else if (frame.kind !== "marker") {
            const parts = linesOf(box);
            lines.push([parts.length > 1 ? frame.file : Page.where(frame), frame.module, `${frame.owner} code`].filter(Boolean).join(" · "));
            if (parts.length === 1) lines.push(frame.source);
            else if (frame.line) lines.push(...parts.map((part) => `line ${part.frame.line}: ${Page.short(part.value, metric)}  ${part.frame.source}`));
        }
        Page.byId("frame").textContent = lines.join("\n");
    }

    /** @param {Box} box */
    const zoom = (box) => View.set({ zoom: pathTo(box).slice(1).map(({ frame }) => groups[frame]).join(".") });

    /** @param {Entry} entry @param {boolean} withRuntime */
    function stackOf(entry, withRuntime) {
        const place = Profile.frames[entry.place];
        // The frame that the tables name stays, so that a stack inside the runtime is never empty.
        const isShown = (/** @type {Frame} */ frame) => withRuntime || frame.owner !== "runtime" || frame.kind === "marker" || Stacks.isSamePlace(frame, place);
        const stack = Profile.stackOf(entry).filter(isShown).map(({ index }) => index);
        return stack.length ? stack : [entry.place];
    }

    /** The shares of the open site, or else all. @param {Figures} figures */
    function chooseShares(figures) {
        const frame = View.item("site", Profile.frames);
        const site = frame && figures.site(metric, frame);
        const isNarrowed = Boolean(site?.value) && !View.get("whole");
        const shares = (site && isNarrowed ? [site] : figures.sites(metric)).flatMap((each) => each.shares);
        const total = isNarrowed ? Page.sum(shares) : figures.total(metric);
        Page.fill("title", site && isNarrowed ? `${metric.title} of ${site.frame.name}` : metric.title);
        Page.fill("total", Page.exact(total, metric));
        Page.byId("whole").hidden = !isNarrowed;
        const merged = Page.sum(shares.filter(({ entry }) => entry.node && Profile.frames[Profile.frameOf(entry.node)].name === "[merged]"));
        Page.fill("merged", merged ? `${Page.percent(merged, total)} is in small stacks that end in [merged]` : "");
        return shares;
    }

    /** @param {Figures} figures @param {Metric} chosen */
    function show(figures, chosen) {
        metric = chosen;
        const shares = chooseShares(figures);
        const isMatch = View.search();
        const hasMatch = isMatch ? Profile.stackTest(isMatch) : () => false;
        matching = isMatch ? Profile.frames.map(isMatch) : [];
        const [withRuntime, inverted] = ["runtime", "inverted"].map((key) => View.get(key) !== "");
        const strands = shares
            .filter(({ value }) => value > 0)
            .sort((a, b) => b.value - a.value)
            .map(({ entry, value }) => {
                const stack = stackOf(entry, withRuntime);
                return { stack: inverted ? stack : stack.reverse(), value, matches: hasMatch(entry) };
            });
        zoomed = root = { frame: -1, parent: null, depth: 0, value: Page.sum(strands), strands };
        for (const group of View.get("zoom").split(".")) {
            const child = childrenOf(zoomed).find(({ frame }) => String(groups[frame]) === group);
            if (!child) break;
            zoomed = child;
        }
        const matched = Page.sum(strands.filter((strand) => strand.matches));
        const found = matched ? `Matched ${Page.exact(matched, metric)}, ${Page.percent(matched, root.value)}` : "No match";
        Page.byId("matched").textContent = isMatch ? found : "";
        Page.byId("reset").hidden = zoomed === root;
        describe((cursor = zoomed));
        layOut();
        draw();
        // It never shrinks, so that what lies below stays under the pointer.
        Page.byId("graph").style.minHeight = `${Page.byId("graph").clientHeight}px`;
    }

    /** @param {MouseEvent} event */
    const boxAt = ({ offsetX, offsetY }) =>
        placed.find(({ x, width, row }) => row === Math.floor(offsetY / ROW) && x <= offsetX && offsetX < x + width)?.box;

    Page.byId("reset").onclick = () => View.set({ zoom: "" });
    Page.byId("whole").onclick = () => View.set({ whole: "1", zoom: "" });
    canvas.addEventListener("mousemove", (event) => describe(boxAt(event) ?? cursor));
    canvas.addEventListener("click", (event) => zoom(boxAt(event) ?? zoomed));
    canvas.addEventListener("focus", draw);
    canvas.addEventListener("blur", draw);
    canvas.addEventListener("keydown", (event) => {
        if (event.key === "Enter") return zoom(cursor);
        if (event.key === "Escape") return zoom(root);
        if (!event.key.startsWith("Arrow")) return;
        event.preventDefault();
        const row = placed.filter(({ box }) => box.depth === cursor.depth);
        const index = row.findIndex(({ box }) => box === cursor);
        const next = {
            ArrowUp: placed.find(({ box }) => box === cursor.parent),
            ArrowDown: placed.find(({ box }) => box.parent === cursor),
            ArrowLeft: row[index - 1],
            ArrowRight: row[index + 1],
        }[event.key];
        if (!next) return;
        describe((cursor = next.box));
        Page.byId("graph").scrollTop = next.row * ROW - Page.byId("graph").clientHeight / 2;
        draw();
    });
    return { show };
})();
