// Each way to define a function. The one on line N is called twice, and keeps N MB each time.
const kept: Buffer[] = ((globalThis as any).kept = []);
const M = 1e6;
function plainFunction(n: number) { kept.push(Buffer.alloc(n * M)); }
async function asyncFunction(n: number) { kept.push(Buffer.alloc(n * M)); }
const arrowTwo = (n: number, m: number) => { kept.push(Buffer.alloc(n * M + m)); };
const arrowOne = (n: number) => { kept.push(Buffer.alloc(n * M)); };
const asyncArrowOne = async (n: number) => { kept.push(Buffer.alloc(n * M)); };
const asyncArrowTwo = async (n: number, m: number) => { kept.push(Buffer.alloc(n * M + m)); };
const asyncExpression = async function (n: number) { kept.push(Buffer.alloc(n * M)); };
const generatorExpression = function* (n: number) { kept.push(Buffer.alloc(n * M)); yield 1; };
function* generatorFunction(n: number) { kept.push(Buffer.alloc(n * M)); yield 1; }
class ImageCache {
    constructor(n: number) { kept.push(Buffer.alloc(n * M)); }
    addEntry(n: number) { kept.push(Buffer.alloc(n * M)); }
}
class PageCache extends Map {
    count() { return M; }
    constructor(n: number) { super(); kept.push(Buffer.alloc(n * M)); }
}
const unnamed = (make: (n: number) => void, n: number) => make(n);
for (let i = 0; i < 2; i++) {
    plainFunction(4); asyncFunction(5); arrowTwo(6, 0); arrowOne(7); asyncArrowOne(8); asyncArrowTwo(9, 0);
    asyncExpression(10); generatorExpression(11).next(); generatorFunction(12).next();
    new ImageCache(14).addEntry(15); new PageCache(19);
    unnamed((n) => { kept.push(Buffer.alloc(n * M)); }, 26);
}
