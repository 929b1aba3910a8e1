// Opens an export in speedscope, as `node DRIVER CHROMIUM INDEX_HTML EXPORT`, and prints its table of functions.
"use strict";

const { observe } = require("../support/browser.js");

observe(async (page) => {
    await page.locator("input[type=file]").setInputFiles(process.argv[4]);
    await page.getByText("Sandwich").click();
    const rows = page.locator("tr:has(td)");
    await rows.first().waitFor();
    return {
        title: await page.title(),
        rows: await rows.evaluateAll((all) => all.map((row) => [...row.cells].map((cell) => cell.textContent))),
    };
});
