import { bench } from "vitest";
import { fill } from "./work.mjs";

bench("other", () => fill(3_000_000));
