// Zoom and search for the flamegraph that svg.c draws. Names are only ever read and written as text.
(function () {
  "use strict";

  const SVG = "http://www.w3.org/2000/svg";
  const XHTML = "http://www.w3.org/1999/xhtml";
  const MIN_LABELLED_WIDTH = 24;
  const MIN_DRAWN_WIDTH = 0.1;
  const HINT = "Callers are above, callees below. Click a frame to zoom; / searches; Esc resets.";

  /**
   * @typedef {object} Box
   * @property {Element} element
   * @property {string} name
   * @property {string} amount the exact value, in words
   * @property {bigint} start
   * @property {bigint} end
   * @property {number} y
   */

  /** @param {string} id */
  function byId(id) {
    const element = document.getElementById(id);
    if (!element) throw new Error(`no element #${id}`);
    return element;
  }

  /**
   * @param {Element} element
   * @param {string} attribute
   */
  function numberOf(element, attribute) {
    return Number(element.getAttribute(attribute));
  }

  /**
   * @template {keyof HTMLElementTagNameMap} Tag
   * @param {Element} parent
   * @param {Tag} tag
   * @param {Record<string, string>} attributes
   */
  function addHtml(parent, tag, attributes) {
    const element = /** @type {HTMLElementTagNameMap[Tag]} */ (document.createElementNS(XHTML, tag));
    for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
    parent.append(element);
    return element;
  }

  /**
   * @param {Element} element
   * @returns {Box}
   */
  function readBox(element) {
    const [name, amount] = (element.querySelector("title")?.textContent ?? "").split("\n");
    const start = BigInt(element.getAttribute("data-start") ?? 0);
    const end = start + BigInt(element.getAttribute("data-value") ?? 0);
    return { element, name, amount, start, end, y: numberOf(element, "y") };
  }

  /**
   * The controls are made here, so that a viewer without scripts shows none.
   * @param {Element} parent
   */
  function addControls(parent) {
    const holder = document.createElementNS(SVG, "foreignObject");
    holder.setAttribute("width", "100%");
    holder.setAttribute("height", "100%");
    parent.append(holder);
    const controls = addHtml(holder, "div", { class: "controls" });
    const query = addHtml(controls, "input", {
      id: "search",
      type: "search",
      placeholder: "Search: text or /regex/",
      "aria-label": "Search frames",
    });
    const resetButton = addHtml(controls, "button", { id: "reset" });
    resetButton.textContent = "Reset";
    const status = addHtml(controls, "div", { class: "status" });
    const details = addHtml(status, "span", { id: "details" });
    details.textContent = HINT;
    return { query, resetButton, details, matched: addHtml(status, "output", { id: "matched" }) };
  }

  const page = document.documentElement;
  const graph = byId("graph");
  const toolbar = byId("toolbar");
  const toolbarTop = numberOf(toolbar, "y");
  const margin = numberOf(graph, "x");
  const { query, resetButton, details, matched } = addControls(toolbar);

  // Depth first: a box comes after its ancestors, and after everything to its left.
  const boxes = Array.from(graph.children, readBox);
  const boxOfElement = new Map(boxes.map((box) => [box.element, box]));
  const root = boxes[0];
  const rowHeight = numberOf(root.element, "height");
  const hasMerged = graph.querySelector(".merged") !== null;
  let zoomed = root;

  /** @param {Box} target */
  function zoom(target) {
    zoomed = target;
    const width = Math.max(page.getBoundingClientRect().width - 2 * margin, 1);
    const span = Number(target.end - target.start);
    let bottom = 0;
    for (const box of boxes) {
      const overlaps = box.start < target.end && box.end > target.start;
      const ancestor = overlaps && box.y < target.y;
      const share = ancestor ? 1 : Number(box.end - box.start) / span;
      const shown = overlaps && share * width >= MIN_DRAWN_WIDTH;
      box.element.classList.toggle("hidden", !shown);
      if (!shown) continue;
      box.element.classList.toggle("ancestor", ancestor);
      box.element.classList.toggle("narrow", share * width < MIN_LABELLED_WIDTH);
      box.element.setAttribute("x", `${ancestor ? 0 : (100 * Number(box.start - target.start)) / span}%`);
      box.element.setAttribute("width", `${100 * share}%`);
      bottom = Math.max(bottom, box.y + rowHeight);
    }
    graph.setAttribute("width", String(width));
    page.setAttribute("height", String(numberOf(graph, "y") + bottom + margin));
  }

  /**
   * Plain text unless it is between slashes, since C++ names are full of what a regex takes for operators.
   * @param {string} text
   * @returns {(name: string) => boolean}
   */
  function matcherFor(text) {
    if (/^\/.+\/$/.test(text)) {
      try {
        const pattern = new RegExp(text.slice(1, -1), "i");
        return (name) => pattern.test(name);
      } catch {
        // Not a regex, so perhaps a path.
      }
    }
    const lower = text.toLowerCase();
    return (name) => lower !== "" && name.toLowerCase().includes(lower);
  }

  /** @param {bigint} sum */
  function describeMatches(sum) {
    if (sum === 0n) return hasMerged ? "No match among the frames drawn" : "No match";
    const tenths = (1000n * sum + root.end / 2n) / root.end;
    const percent = tenths === 0n ? "<0.1" : (Number(tenths) / 10).toFixed(1);
    const unit = graph.getAttribute("data-unit") + (sum === 1n ? "" : "s");
    const bound = hasMerged && sum < root.end ? "at least " : "";
    return `Matched ${bound}${sum.toLocaleString("en-US")} ${unit} (${percent}% of all)`;
  }

  function search() {
    const matches = matcherFor(query.value);
    let sum = 0n;
    let countedUpTo = 0n;
    for (const box of boxes) {
      const match = box !== root && !box.element.classList.contains("merged") && matches(box.name);
      box.element.classList.toggle("match", match);
      // A match under another match is already counted.
      if (!match || box.start < countedUpTo) continue;
      sum += box.end - box.start;
      countedUpTo = box.end;
    }
    matched.textContent = query.value ? describeMatches(sum) : "";
  }

  function reset() {
    query.value = "";
    search();
    zoom(root);
  }

  /** @param {Event} event */
  function boxAt(event) {
    const element = event.target instanceof Element ? event.target.closest("svg") : null;
    return element ? boxOfElement.get(element) : undefined;
  }

  graph.addEventListener("click", (event) => zoom(boxAt(event) ?? zoomed));
  page.addEventListener("mouseover", (event) => {
    const box = boxAt(event);
    details.textContent = box ? `${box.amount} ${box.name}` : HINT;
  });
  query.addEventListener("input", search);
  resetButton.addEventListener("click", reset);
  window.addEventListener("keydown", (event) => {
    if (event.key === "Escape") {
      reset();
    } else if (event.key === "/" && event.target !== query) {
      event.preventDefault();
      query.focus();
    }
  });
  window.addEventListener("resize", () => zoom(zoomed));
  window.addEventListener("scroll", () => {
    toolbar.setAttribute("y", String(Math.max(toolbarTop, window.scrollY)));
  });

  page.setAttribute("width", "100%");
  zoom(root);
})();
