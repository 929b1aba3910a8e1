// Opens a file in Chromium for a driver script, which is called as `node DRIVER CHROMIUM FILE`.
"use strict";

const { pathToFileURL } = require("node:url");
const { chromium } = require("playwright-core");

/** Prints what `drive(page)` returns as JSON, with the page's errors and its requests for other files. */
async function observe(drive) {
    const [executablePath, file] = process.argv.slice(2);
    const url = pathToFileURL(file).href;
    const browser = await chromium.launch({ executablePath, args: ["--disable-gpu", "--disable-quic"] });
    try {
        const page = await browser.newPage({ offline: true });
        const problems = [];
        page.on("pageerror", (error) => problems.push(error.message));
        page.on("console", (message) => message.type() === "error" && problems.push(message.text()));
        page.on("request", (request) => request.url() !== url && problems.push(`fetched ${request.url()}`));
        await page.goto(url);
        console.log(JSON.stringify({ ...(await drive(page)), problems }));
    } finally {
        await browser.close();
    }
}

module.exports = { observe };
