// Zooms and searches in the flamegraph of samples/leak.c, and prints what a user would see.
"use strict";

const { observe } = require("../support/browser.js");

observe(async (page) => {
    const frame = (name) => page.locator("#graph > svg", { hasText: name }).locator("rect");
    // In percent of the root's width, and 0 for a frame that is hidden.
    const widths = async () => {
        const width = async (rect) => (await rect.boundingBox())?.width ?? 0;
        const root = await width(page.locator("#graph rect").first());
        const percent = async (name) => Math.round((100 * (await width(frame(name)))) / root);
        return { open_session: await percent("open_session"), parse_request: await percent("parse_request") };
    };
    const search = async (text) => {
        await page.fill("#search", text);
        const titles = await page.locator("#graph .match > title").allTextContents();
        return { frames: titles.map((title) => title.split("\n")[0]), status: await page.textContent("#matched") };
    };

    const initial = await widths();
    await frame("parse_request").click({ position: { x: 2, y: 2 }, force: true });
    const zoomed = await widths();
    await page.click("#reset");
    const reset = await widths();
    return { initial, zoomed, reset, nested: await search("_request"), absent: await search("no such name") };
});
