// Makes elements, and writes figures and places as the terminal's summary does.
/* global document, getComputedStyle, devicePixelRatio */

export const Page = {
    /** @param {string} id */
    byId: (id) => /** @type {HTMLElement} */ (document.getElementById(id)),

    /** Strings become text, never markup. @param {string} kind a tag and its classes, as in `p.note` @param {...(string | Node)} children */
    make(kind, ...children) {
        const [tag, ...classes] = kind.split(".");
        const element = document.createElement(tag);
        element.classList.add(...classes.filter(Boolean));
        element.append(...children);
        return element;
    },

    /** An element with nothing to show is hidden. @param {string} id @param {...(string | Node)} children */
    fill(id, ...children) {
        Page.byId(id).replaceChildren(...children);
        Page.byId(id).hidden = !children.some(Boolean);
    },

    /** @param {string} name */
    colour: (name) => getComputedStyle(document.documentElement).getPropertyValue(`--${name}`),

    /** Clears a canvas and scales it to CSS pixels. @param {HTMLElement} element @param {number} height */
    context(element, height) {
        const canvas = /** @type {HTMLCanvasElement} */ (element);
        canvas.style.height = `${height}px`;
        canvas.width = canvas.clientWidth * devicePixelRatio;
        canvas.height = height * devicePixelRatio;
        const context = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
        context.scale(devicePixelRatio, devicePixelRatio);
        context.font = "12px system-ui, sans-serif";
        return context;
    },

    /** @param {{value: number}[]} parts */
    sum: (parts) => parts.reduce((sum, part) => sum + part.value, 0),

    count: new Intl.NumberFormat("en-US").format,

    /** A tie goes to the even digit, as with printf. @param {number} value @param {number} digits */
    fixed(value, digits) {
        const isTie = Number.isInteger(value * 2 ** (digits + 1)) && !Number.isInteger(value * 2 ** digits);
        const lower = Math.floor(value * 10 ** digits);
        return (isTie && lower % 2 === 0 ? lower / 10 ** digits : value).toFixed(digits);
    },

    /** @param {number} value @returns {string} */
    bytes(value) {
        let unit = 0;
        for (; value >= 1023.95 && unit < 6; unit++) value /= 1024;
        return `${Page.fixed(value, unit ? 1 : 0)} ${["B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"][unit]}`;
    },

    /** @param {number} value in nanoseconds */
    time(value) {
        if (!value) return "0";
        if (value >= 120e9) return value < 7200e9 ? `${(value / 60e9).toFixed(1)} min` : `${(value / 3600e9).toFixed(1)} h`;
        let unit = 0;
        for (; value >= 1000 && unit < 3; unit++) value /= 1000;
        return `${Number(value.toPrecision(3))} ${["ns", "µs", "ms", "s"][unit]}`;
    },

    /** @param {number} part @param {number} whole @returns {string} */
    percent(part, whole) {
        const percent = whole ? (100 * part) / whole : 0;
        if (percent > 0 && percent < 0.1) return "<0.1%";
        return `${Page.fixed(part < whole ? Math.min(percent, 99.9) : percent, 1)}%`;
    },

    /** @param {number} value @param {{bytes: boolean}} unit @returns {string} */
    short: (value, unit) => (unit.bytes ? Page.bytes(value) : Page.count(value)),

    /** @param {number} value @param {{bytes: boolean}} unit @returns {string} */
    exact: (value, unit) => (unit.bytes ? `${Page.bytes(value)} (${Page.count(value)} bytes)` : Page.count(value)),

    /** A rounded figure that holds the exact one. @param {number} value @param {{bytes: boolean}} unit @returns {HTMLElement} */
    figure(value, unit = { bytes: true }, isEstimate = false) {
        const element = Page.make(isEstimate ? "data.estimate" : "data", isEstimate ? "~" : "", Page.short(value, unit));
        element.setAttribute("value", String(value));
        element.title = `${Page.count(value)}${unit.bytes ? " bytes" : ""}${isEstimate ? ", estimated" : ""}`;
        return element;
    },

    /** @param {number} part @param {number} whole @returns {HTMLElement} */
    bar(part, whole, look = "") {
        const filled = Page.make(`span.${look}`);
        filled.style.width = `${Math.min(100, (100 * part) / (whole || 1))}%`;
        return Page.make("span.bar", filled);
    },

    /** An area chart on a scale of its own. @param {number[]} values */
    chart(values) {
        const most = Math.max(1, ...values);
        const [svg, path] = ["svg", "path"].map((tag) => document.createElementNS("http://www.w3.org/2000/svg", tag));
        svg.setAttribute("viewBox", `0 0 ${values.length} 100`);
        svg.setAttribute("preserveAspectRatio", "none");
        svg.setAttribute("role", "img");
        svg.setAttribute("aria-label", `Live bytes over time, on a scale of ${Page.bytes(Math.max(0, ...values))}`);
        path.setAttribute("d", `M0 100${values.map((bytes) => `V${Math.round(98 - (98 * bytes) / most)}h1`).join("")}V100z`);
        svg.append(path);
        return svg;
    },

    /** @param {Frame} frame */
    where: (frame) => (frame.file ? frame.file + (frame.line ? `:${frame.line}` : "") : ""),

    /** Without folders, but for the one that gives `__init__.py` its meaning. @param {Frame} frame @returns {string} */
    shortWhere(frame) {
        const parts = Page.where(frame).split("/");
        return parts.slice(/\/(__init__|index)\.\w+$/.test(frame.file) ? -2 : -1).join("/");
    },

    /** For a tooltip, where the text may be cut. @param {Frame} frame @returns {string} */
    describe: (frame) => [frame.name, Page.where(frame) || frame.module, frame.source].filter(Boolean).join("\n"),

    /** A frame's name and place. @param {Frame} frame @returns {(string | Node)[]} */
    place(frame, whole = false) {
        const where = (whole ? Page.where : Page.shortWhere)(frame) || (frame.name.startsWith(`${frame.module}+`) ? "" : frame.module);
        return [Page.make("span.name", frame.name), ...(where ? [" ", Page.make("span.where", where)] : [])];
    },
};
