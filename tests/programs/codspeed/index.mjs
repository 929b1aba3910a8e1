// Each benchmark keeps KEEP percent of one of the SIZES in records.
import { withCodSpeed } from "@codspeed/tinybench-plugin";
import { Bench } from "tinybench";

function buildIndex(count) {
  const index = new Map();
  for (let i = 0; i < count; i++) index.set(i, { id: i, name: "user" + i, tags: [i, i + 1] });
  return index;
}

const bench = withCodSpeed(new Bench());
for (const size of process.env.SIZES.split(",")) {
  const count = (Number(size) * Number(process.env.KEEP)) / 100;
  bench.add(`index ${size}`, () => {
    globalThis.kept = buildIndex(count);
  });
}
await bench.run();
