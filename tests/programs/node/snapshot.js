// Keeps 20,000,000 bytes under serve and fillCache: at once, or when it is started from its snapshot.
const { startupSnapshot } = require("v8");

const kept = [];
function fillCache() {
    kept.push(Buffer.alloc(20_000_000, 1));
}
function serve() {
    fillCache();
    console.log("ok");
}
if (startupSnapshot.isBuildingSnapshot()) startupSnapshot.setDeserializeMainFunction(serve);
else serve();
