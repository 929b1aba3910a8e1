// An Express service on a Unix socket that keeps something of every request.
const express = require("express");

const visits = [];
function remember(request) {
    visits.push(Array.from({ length: 500 }, (_, n) => ({ n, path: request.path }))); // LEAK
}
express()
    .get("/", (request, response) => {
        remember(request);
        response.json(Array.from({ length: 200 }, (_, n) => ({ id: n, name: `product ${n}` })));
    })
    .listen("socket");
