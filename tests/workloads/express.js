// An Express service on a Unix socket, which keeps its latest sessions. `express_load.js` is its client.
"use strict";

const express = require("express");

const sessions = new Map();
let requests = 0;

express()
    .use(express.json())
    .post("/products/:shop", (request, response) => {
        sessions.set(requests++ % 5000, { shop: request.params.shop, ...request.body });
        response.json(Array.from({ length: 40 }, (_, n) => ({ id: n, name: `product ${n}`, tags: ["a", `b${n}`] })));
    })
    .post("/stop", (_request, response) => response.end(() => process.exit(0)))
    .listen("socket")
    // A client that a busy machine has held up must still find its connection.
    .keepAliveTimeout = 0;
