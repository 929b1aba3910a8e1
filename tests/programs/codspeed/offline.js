// Loaded into each process of a suite: a connection is refused, and leaves a file for the test to find.
"use strict";

require("node:net").Socket.prototype.connect = (...target) => {
    require("node:fs").appendFileSync(`${__dirname}/connections`, JSON.stringify(target));
    throw new Error("the suite tried to connect");
};
