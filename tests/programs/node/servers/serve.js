// serve.js http|express|next ENDING: a server that is its own client. It ends by `exit`, by a signal, or with a `snapshot`.
"use strict";

const http = require("node:http");

const REQUESTS = 2500;
const [kind, ending] = process.argv.slice(2);

const handlers = {
    http() {
        const { answer } = require("./leaks.js");
        return (_request, response) => response.end(answer());
    },
    express() {
        const { answer } = require("./leaks.js");
        return require("express")().get("/page", (_request, response) => response.type("json").send(answer()));
    },
    async next() {
        const app = require("next")({ dev: false, dir: __dirname });
        await app.prepare();
        return app.getRequestHandler();
    },
};

function end() {
    if (ending === "snapshot") require("node:v8").writeHeapSnapshot("end.heapsnapshot");
    if (ending.startsWith("SIG")) process.kill(process.pid, ending);
    else process.exit(0);
}

Promise.resolve(handlers[kind]()).then((handler) => {
    let sent = 0;
    const server = http.createServer(handler).listen(0, "127.0.0.1", function send() {
        if (sent++ === REQUESTS) return end();
        http.get({ host: "127.0.0.1", port: server.address().port, path: "/page" }, (reply) => {
            if (reply.statusCode !== 200) throw new Error(`status ${reply.statusCode}`);
            reply.resume().on("end", send);
        });
    });
});
