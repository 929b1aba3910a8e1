// Drives Chromium or Firefox for page.py. Called as `node page_driver.js chrome|firefox PROGRAM`, it reads one action a
// line, as a JSON array of a name and arguments, and answers each with a line.
"use strict";

/* global document, location, window, requestAnimationFrame, addEventListener */

const { readFileSync } = require("node:fs");
const { createInterface } = require("node:readline");
const puppeteer = require("puppeteer-core");

function actionsFor(page) {
    /** The point of an element at a fraction of its width, and some pixels below its top. */
    const pointIn = (selector, across, down) =>
        page.$eval(selector, (element, across, down) => {
            const top = () => element.getBoundingClientRect().top + down;
            if (top() < 60 || top() > window.innerHeight - 20) window.scrollBy(0, top() - 200);
            return [element.getBoundingClientRect().left + across * element.clientWidth, top()];
        }, across, down);
    return {
        async open(url) {
            await page.goto("about:blank");
            await page.goto(url);
        },
        evaluate: (expression) => page.evaluate(expression),
        async click(selector) {
            await page.$eval(selector, (element) => element.scrollIntoView({ block: "nearest" }));
            await page.click(selector);
        },
        select: (selector, value) => page.select(selector, value),
        type: (text) => page.keyboard.type(text),
        async press(selector, ...keys) {
            if (selector) await page.focus(selector);
            for (const key of keys) await page.keyboard.down(key);
            for (const key of keys.reverse()) await page.keyboard.up(key);
        },
        async drag(selector, from, to, down) {
            await page.mouse.move(...(await pointIn(selector, from, down)));
            await page.mouse.down();
            await page.mouse.move(...(await pointIn(selector, to, down)));
            await page.mouse.up();
        },
        point: async (selector, across, down) => page.mouse.move(...(await pointIn(selector, across, down))),
        travel: (steps) =>
            page.evaluate((steps) => new Promise((resolve) => {
                addEventListener("hashchange", () => resolve(), { once: true });
                window.history.go(steps);
            }), steps),
        resize: (width, height) => page.setViewport({ width, height }),
        scheme: (value) => page.emulateMediaFeatures([{ name: "prefers-color-scheme", value }]),
        screenshot: (path, fullPage) => page.screenshot({ path, fullPage }).then(() => null),
        async violations() {
            await page.evaluate(readFileSync(require.resolve("axe-core/axe.min.js"), "utf8"));
            const { violations } = await page.evaluate(() => window.axe.run({ resultTypes: ["violations"] }));
            return violations.map(({ id, nodes }) => `${id}: ${nodes[0].target} ${nodes[0].failureSummary}`);
        },
    };
}

/** A link's change of the fragment is drawn a moment after the click. */
function settle() {
    const wanted = () => `#${new URLSearchParams(location.hash.slice(1))}`;
    return new Promise((resolve) => {
        const check = () => ((document.body.dataset.view ?? wanted()) === wanted() ? resolve() : requestAnimationFrame(check));
        check();
    });
}

async function main() {
    const [name, executablePath] = process.argv.slice(2);
    const args = name === "chrome" ? ["--no-sandbox", "--disable-gpu", "--disable-quic"] : [];
    const browser = await puppeteer.launch({ browser: name, executablePath, args, defaultViewport: { width: 1280, height: 720 } });
    try {
        const page = await browser.newPage();
        const problems = [];
        page.on("pageerror", (error) => problems.push(error.message));
        page.on("console", (message) => message.type() === "error" && problems.push(message.text()));
        // Firefox reports the fonts of its own controls, which are data: URLs.
        const isFetch = (request) => !request.isNavigationRequest() && !request.url().startsWith("data:");
        page.on("request", (request) => isFetch(request) && problems.push(`fetched ${request.url()}`));
        const actions = actionsFor(page);
        for await (const line of createInterface({ input: process.stdin })) {
            const [action, ...parameters] = JSON.parse(line);
            const value = await actions[action](...parameters).catch((error) => void problems.push(error.message));
            if (action !== "evaluate") await page.evaluate(settle);
            console.log(JSON.stringify({ value: value ?? null, problems: problems.splice(0) }));
        }
    } finally {
        await browser.close();
    }
}

main();
