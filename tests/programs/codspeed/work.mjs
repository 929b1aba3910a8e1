const kept = [];

// Nothing is dropped, so no collection can change the figures.
export function fill(size) {
    kept.push(new ArrayBuffer(size));
}
