import { withCodSpeed } from "@codspeed/tinybench-plugin";
import { Bench } from "tinybench";
import { fill } from "./work.mjs";

const bench = withCodSpeed(new Bench());
bench.add("small", () => fill(1_000_000));
bench.add("large", async () => fill(await Promise.resolve(4_000_000)));
await bench.run();
