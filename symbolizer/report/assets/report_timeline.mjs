// Draws memory over time, and lets the user choose a range of whole steps.
/* global Profile, View, Page, Series */

export const Timeline = (() => {
    const [HEIGHT, LEFT, TOP, BOTTOM] = [124, 68, 16, 106];
    const { make, byId } = Page;
    const canvas = byId("timeline");
    const { history, steps } = Profile;
    byId("history").hidden = !history;
    if (!history) return { show() {} };
    const { start, step, regions } = history;
    /** @type {Chart} */
    let chart = { layers: [], line: null, mark: null };

    /** @param {number} index */
    const xOf = (index) => LEFT + (canvas.clientWidth - LEFT) * Math.max(0, Math.min(1, index / steps));
    /** @param {number} time */
    const xAt = (time) => xOf((time - start) / (step || 1));
    /** @param {number} index */
    const clamp = (index) => Math.max(0, Math.min(steps - 1, index));
    /** @param {MouseEvent} event */
    const stepAt = (event) => clamp(Math.floor(((event.offsetX - LEFT) * steps) / (canvas.clientWidth - LEFT)));

    /** Returns the bytes at the top of the chart. @param {CanvasRenderingContext2D} context */
    function drawLayers(context) {
        const tops = Array.from({ length: steps }, (_, i) => chart.layers.reduce((sum, { values }) => sum + values[i], 0));
        const most = Math.max(1, ...tops, ...(chart.line?.values ?? []));
        const yOf = (/** @type {number} */ bytes) => BOTTOM - ((BOTTOM - TOP) * bytes) / most;
        context.fillStyle = Page.colour("line");
        for (const bytes of [0, most / 2, most]) context.fillRect(LEFT, Math.round(yOf(bytes)), canvas.clientWidth, 1);
        for (const { colour, values } of [...chart.layers].reverse()) {
            context.fillStyle = Page.colour(colour);
            values.forEach((bytes, i) => {
                const x = Math.round(xOf(i));
                if (bytes) context.fillRect(x, yOf(tops[i]), Math.round(xOf(i + 1)) - x, BOTTOM - yOf(tops[i]));
                tops[i] -= bytes;
            });
        }
        context.strokeStyle = Page.colour("rss");
        context.lineWidth = 2;
        chart.line?.values.forEach((bytes, i) => bytes && context.lineTo(xOf(i + 0.5), yOf(bytes)));
        context.stroke();
        return most;
    }

    /** @param {number[] | null} range @param {number | null} cursor */
    function draw(range, cursor = null) {
        const context = Page.context(canvas, HEIGHT);
        const most = drawLayers(context);
        if (range) {
            context.fillStyle = Page.colour("veil");
            context.fillRect(LEFT, TOP - 1, xOf(range[0]) - LEFT, BOTTOM - TOP + 1);
            context.fillRect(xOf(range[1]), TOP - 1, canvas.clientWidth, BOTTOM - TOP + 1);
        }
        /** @param {string} text @param {number} x @param {number} y @param {CanvasTextAlign} align */
        const label = (text, x, y, align) => {
            context.textAlign = align;
            context.fillText(text, x, y);
        };
        context.fillStyle = Page.colour("quiet");
        for (const [half, align] of /** @type {const} */ (["left", "center", "right"]).entries()) {
            label(Page.bytes((half * most) / 2), LEFT - 6, BOTTOM - (half * (BOTTOM - TOP)) / 2 + 4, "right");
            label(Page.time(start + (half * steps * step) / 2), xOf((half * steps) / 2), HEIGHT - 3, align);
        }
        context.fillStyle = Page.colour("text");
        for (const edge of range ?? []) context.fillRect(xOf(edge) - 1, TOP, 2, BOTTOM - TOP);
        if (cursor !== null) context.fillRect(xOf(cursor + 0.5), TOP, 1, BOTTOM - TOP);
        if (chart.mark) {
            const x = xOf(chart.mark.step);
            for (let y = TOP - 3; y < BOTTOM; y += 6) context.fillRect(x - 1, y, 1, 3);
            label(chart.mark.title, x, 10, x > canvas.clientWidth - 20 ? "right" : "center");
        }
        let free = 0; // where the next region's name would not cover the last
        for (const { name, from, to } of regions) {
            context.fillRect(xAt(from), TOP, Math.max(1, xAt(to) - xAt(from) - 1), 3);
            if (xAt(from) < free) continue;
            label(name, xAt(from), TOP + 15, "left");
            free = xAt(from) + context.measureText(name).width + 6;
        }
    }

    /** @param {number | null} cursor */
    function describe(cursor) {
        const layers = chart.line ? [...chart.layers, chart.line] : chart.layers;
        Page.fill("layers", ...layers.map(({ colour, title }) => make("span", make(`i.${colour}`), title)));
        const parts = cursor === null ? [] : layers.map(({ title, values }) => `${title} ${Page.bytes(values[cursor])}`);
        byId("range").textContent = cursor === null
            ? "Drag over a range, or use ← → and Shift, to see what it allocated and did not free."
            : `${Page.time(start + cursor * step)}: ${parts.join(", ")}`;
    }

    /** @param {Figures} figures @param {Metric} metric */
    const show = (figures, metric) => {
        const resident = Series.resident(history, figures);
        const showsResident = resident !== null && (View.get("chart") || metric.name) === "resident";
        chart = showsResident ? resident : Series.live(history, figures);
        chart.layers = chart.layers.filter(({ values }) => values.some(Boolean));
        byId("charts").hidden = !resident;
        byId("chart-live").ariaPressed = String(!showsResident);
        byId("chart-resident").ariaPressed = String(showsResident);
        draw(View.range());
        describe(null);
    };

    for (const name of ["live", "resident"]) byId(`chart-${name}`).onclick = () => View.set({ chart: name });
    /** @type {number | null} */
    let anchor = null;
    /** @param {number} a @param {number} b */
    const spanning = (a, b) => [Math.min(a, b), Math.max(a, b) + 1];
    canvas.addEventListener("pointerdown", (event) => {
        anchor = stepAt(event);
        canvas.setPointerCapture(event.pointerId);
    });
    canvas.addEventListener("pointermove", (event) => {
        describe(stepAt(event));
        draw(anchor === null ? View.range() : spanning(anchor, stepAt(event)), stepAt(event));
    });
    canvas.addEventListener("pointerup", (event) => {
        if (anchor !== null) View.set({ range: anchor === stepAt(event) ? "" : spanning(anchor, stepAt(event)).join("-") });
    });
    for (const name of ["lostpointercapture", "pointerleave"]) {
        canvas.addEventListener(name, () => {
            anchor = null;
            draw(View.range());
            describe(null);
        });
    }
    canvas.addEventListener("keydown", (event) => {
        if (event.key === "Escape") return View.set({ range: "" });
        const move = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
        if (!move) return;
        event.preventDefault();
        const [from, to] = View.range() ?? [0, steps];
        const range = event.shiftKey ? spanning(from, clamp(to - 1 + move)) : spanning(clamp(from + move), to - 1);
        View.set({ range: range.join("-") }, View.range() !== null);
    });
    return { show };
})();
