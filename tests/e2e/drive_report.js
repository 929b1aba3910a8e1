// Works through report.html with the mouse and the keyboard, and prints what a user would see.
"use strict";

const { observe } = require("../support/browser.js");

observe(async (page) => {
    const text = (id) => page.textContent(`#${id}`);
    const seen = { totals: {}, command: await text("command"), merged: await text("merged") };
    seen.suspects = await page.locator("#suspects li").allTextContents();
    for (const metric of ["temporary", "allocations", "allocated", "leaked", "peak"]) {
        await page.click(`#metric-${metric}`);
        seen.totals[metric] = await text("total");
    }
    seen.sites = await page.locator("#sites td:first-child").allTextContents();

    await page.keyboard.press("/");
    await page.keyboard.insertText(process.env.SEARCH);
    seen.matched = await text("matched");

    // The first box of the second row is the heaviest innermost frame.
    await page.check("#inverted");
    await page.click("#flame", { position: { x: 2, y: 28 } });
    await page.mouse.move(0, 0);
    await page.reload();
    seen.zoomed = await text("frame");
    await page.press("#flame", "Escape");
    seen.reset = await text("frame");
    await page.press("#flame", "ArrowDown");
    seen.walked = await text("frame");

    await page.locator("#timeline").scrollIntoViewIfNeeded();
    const { x, y, width } = await page.locator("#timeline").boundingBox();
    await page.mouse.move(x + 0.3 * width, y + 50);
    await page.mouse.down();
    await page.mouse.move(x + 0.7 * width, y + 50);
    await page.mouse.up();
    seen.range = { total: await text("total"), options: await text("range") };
    return seen;
});
