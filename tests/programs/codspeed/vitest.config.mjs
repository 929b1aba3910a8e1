import codspeed from "@codspeed/vitest-plugin";

export default { plugins: [codspeed()], cacheDir: ".cache" };
