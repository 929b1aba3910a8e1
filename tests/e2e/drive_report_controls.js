// Tries each choice of report.html's filters and sorts its table by each column, and prints what a user would see.
"use strict";

const { observe } = require("../support/browser.js");

observe(async (page) => {
    const view = async () => ({
        total: await page.textContent("#total"),
        sites: (await page.locator("#sites td:first-child").allTextContents()).map((text) => text.split(" ")[0]),
    });
    const seen = { process: {}, thread: {}, module: {}, sorted: {} };
    await page.click("#metric-allocated");

    for (const filter of ["process", "thread", "module"]) {
        const [all, ...choices] = await page.locator(`#${filter} option`).allTextContents();
        for (const label of choices) {
            await page.selectOption(`#${filter}`, { label });
            seen[filter][label] = await view();
        }
        await page.selectOption(`#${filter}`, { label: all });
    }
    seen.unfiltered = await view();

    for (const title of ["Site", "Leaked", "Allocations", "Sizes"]) {
        seen.sorted[title] = {};
        const heading = page.locator("#sites th", { hasText: new RegExp(`^${title}$`) });
        for (let click = 0; click < 2; click++) {
            await heading.locator("button").click();
            seen.sorted[title][await heading.getAttribute("aria-sort")] = (await view()).sites;
        }
    }

    await page.selectOption("#process", { index: 1 });
    await page.selectOption("#module", { label: process.env.MODULE });
    await page.reload();
    seen.combined = await view();
    return seen;
});
