// Prints what report.html says about retainers and lost memory.
"use strict";

const { observe } = require("../support/browser.js");

observe(async (page) => {
    const seen = { top: await page.locator("#top li").allTextContents() };
    seen.roots = await page.locator("#roots li").allTextContents();
    await page.click("#metric-lost");
    seen.lost = await page.textContent("#total");
    seen.topLost = await page.locator("#top li").allTextContents();
    return seen;
});
