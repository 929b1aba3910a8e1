// Each function queues one kind of work, and all of it competes for the pool at once.
const crypto = require('node:crypto');
const dns = require('node:dns');
const fs = require('node:fs');
const zlib = require('node:zlib');
const { Worker, isMainThread } = require('node:worker_threads');
const addon = require(`${process.cwd()}/addon.node`);

function ignore() {}
function small() {
  addon.queue(1000);
}
function large() {
  addon.queue(30000);
}
function inWorker() {
  addon.queue(500000);
}
function cancelled() {
  addon.cancel(7);
}
function compress() {
  zlib.gzip('text', ignore);
}
function derive() {
  crypto.scrypt('password', 'salt', 16, { N: 4096 }, ignore);
}
function list() {
  fs.readdir(__dirname, ignore);
}
function lookUp() {
  dns.lookup('localhost', ignore);
}
// The decoder fills 64 bytes at a time. It allocates its window for the second block, in a later round.
function unpack(packed) {
  zlib.createBrotliDecompress({ chunkSize: 64 }).resume().end(packed);
}
// Node writes to this stream from its own code, so nobody is known to have queued the work.
function pipe() {
  fs.createReadStream(__filename).pipe(zlib.createGzip()).resume();
}

if (isMainThread) {
  new Worker(__filename);
  derive();
  for (let i = 0; i < 200; i++) {
    small();
    if (i % 20 === 0) lookUp();
    cancelled();
    large();
  }
  compress();
  list();
  pipe();
  const packer = zlib.createBrotliCompress({ params: { [zlib.constants.BROTLI_PARAM_QUALITY]: 4 } });
  const parts = [];
  packer.on('data', (part) => parts.push(part)).on('end', () => unpack(Buffer.concat(parts)));
  packer.write('a'.repeat(1000));
  packer.flush(() => packer.end('b'.repeat(70000)));
} else {
  for (let i = 0; i < 20; i++) inWorker();
}
