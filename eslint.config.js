"use strict";

const js = require("@eslint/js");
const globals = require("globals");

const browserFiles = ["symbolizer/report/assets/**/*.js"];

module.exports = [
    { ignores: ["build/", "profile/", ".venv/"] },
    js.configs.recommended,
    { rules: { eqeqeq: "error", "no-var": "error", "prefer-const": "error" } },
    { ignores: browserFiles, languageOptions: { sourceType: "commonjs", globals: globals.node } },
    { files: ["**/*.mjs"], languageOptions: { sourceType: "module" } },
    { files: browserFiles, languageOptions: { sourceType: "script", globals: globals.browser } },
];
