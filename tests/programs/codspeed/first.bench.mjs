import { bench, describe } from "vitest";
import { fill } from "./work.mjs";

describe("buffers", () => {
    bench("small", () => fill(2_000_000));
    bench("large", () => fill(5_000_000));
});
