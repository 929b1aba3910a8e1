// Memory over time, and the choice of a range of whole steps.
/* global Profile, View, Page */

export const Timeline = (() => {
    const [HEIGHT, LEFT, TOP, BOTTOM] = [170, 70, 18, 150];
    const canvas = Page.byId("timeline");
    Page.byId("history").hidden = !Profile.history;
    if (!Profile.history) return { show() {} };
    const { start, step, peak, moments, regions } = Profile.history;
    const most = Math.max(1, ...moments.map(([heap, mapped, rss]) => Math.max(heap + mapped, rss)));

    /** @param {number} index */
    const xOf = (index) => LEFT + (canvas.clientWidth - LEFT) * Math.max(0, Math.min(1, index / moments.length));
    /** @param {number} time */
    const xAt = (time) => xOf((time - start) / (step || 1));
    /** @param {number} bytes */
    const yOf = (bytes) => BOTTOM - ((BOTTOM - TOP) * bytes) / most;
    /** @param {number} index */
    const clamp = (index) => Math.max(0, Math.min(moments.length - 1, index));
    /** @param {MouseEvent} event */
    const stepAt = (event) => clamp(Math.floor(((event.offsetX - LEFT) * moments.length) / (canvas.clientWidth - LEFT)));

    /** @param {number[] | null} range */
    function draw(range) {
        const context = Page.context(canvas, HEIGHT);
        for (const [part, name] of ["heap", "mapped"].entries()) {
            context.fillStyle = Page.colour(name);
            moments.forEach((moment, i) => {
                const x = Math.round(xOf(i));
                context.fillRect(x, yOf(part * moment[0]), Math.round(xOf(i + 1)) - x, yOf(moment[part]) - BOTTOM);
            });
        }
        context.strokeStyle = Page.colour("rss");
        context.lineWidth = 2;
        moments.forEach(([, , rss], i) => rss && context.lineTo(xOf(i + 0.5), yOf(rss)));
        context.stroke();

        context.fillStyle = Page.colour("text");
        /** @param {string} text @param {number} x @param {number} y @param {CanvasTextAlign} align */
        const label = (text, x, y, align) => {
            context.textAlign = align;
            context.fillText(text, x, y);
        };
        for (const bytes of [0, most / 2, most]) label(Page.bytes(bytes), LEFT - 6, yOf(bytes) + 4, "right");
        for (const [half, align] of /** @type {const} */ (["left", "center", "right"]).entries()) {
            const index = (half * moments.length) / 2;
            label(Page.time(start + index * step), xOf(index), HEIGHT - 5, align);
        }
        context.fillRect(xAt(peak) - 1, TOP - 4, 1, BOTTOM - TOP + 4);
        label("peak", xAt(peak), 10, xAt(peak) > canvas.clientWidth - 20 ? "right" : "center");
        let free = 0; // where the next region's name would not cover the last
        for (const { name, from, to } of regions) {
            context.fillRect(xAt(from), TOP, Math.max(1, xAt(to) - xAt(from) - 1), 3);
            if (xAt(from) < free) continue;
            label(name, xAt(from), TOP + 15, "left");
            free = xAt(from) + context.measureText(name).width + 6;
        }
        context.globalAlpha = 0.25;
        if (range) context.fillRect(xOf(range[0]), TOP, xOf(range[1]) - xOf(range[0]), BOTTOM - TOP);
    }

    function show() {
        const range = View.range();
        draw(range);
        Page.byId("clear-range").hidden = !range;
        // The last step has no end.
        const to = range && range[1] < moments.length ? ` --to ${start + range[1] * step}ns` : "";
        Page.byId("range").textContent = range
            ? `As options: --metric leaked --from ${start + range[0] * step}ns${to}`
            : "Drag over a range, or use ← → and Shift, to see what it allocated and did not free.";
    }

    /** @type {number | null} */
    let anchor = null;
    /** @param {number} a @param {number} b */
    const spanning = (a, b) => [Math.min(a, b), Math.max(a, b) + 1];
    canvas.addEventListener("pointerdown", (event) => {
        anchor = stepAt(event);
        canvas.setPointerCapture(event.pointerId);
    });
    canvas.addEventListener("pointermove", (event) => {
        const [heap, mapped, rss] = moments[stepAt(event)].map(Page.bytes);
        canvas.title = `${Page.time(start + stepAt(event) * step)}: heap ${heap}, mapped ${mapped}, RSS ${rss}`;
        if (anchor !== null) draw(spanning(anchor, stepAt(event)));
    });
    canvas.addEventListener("pointerup", (event) => {
        if (anchor !== null) View.set({ range: anchor === stepAt(event) ? "" : spanning(anchor, stepAt(event)).join("-") });
    });
    canvas.addEventListener("lostpointercapture", () => {
        anchor = null;
        show();
    });
    canvas.addEventListener("keydown", (event) => {
        if (event.key === "Escape") return View.set({ range: "" });
        const move = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
        if (!move) return;
        event.preventDefault();
        const [from, to] = View.range() ?? [0, moments.length];
        const range = event.shiftKey ? spanning(from, clamp(to - 1 + move)) : spanning(clamp(from + move), to - 1);
        View.set({ range: range.join("-") });
    });
    return { show };
})();
