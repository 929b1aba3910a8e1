"""Node, on every version: the right function, whatever is between it and the allocator."""

import json
import os
import re
import shutil
import signal
from collections import Counter
from pathlib import Path

import pytest

from support import ROOT, compile_program, record, run, runtime
from support.marks import quick_only
from workloads import WORKLOADS

PROGRAMS = ROOT / "tests/programs/node"
# `node` is the system's, and the others have a shared libnode.
every_version = pytest.mark.parametrize("node", ["node", "node20", "node22", "node24", "node26"])
unstripped = pytest.mark.parametrize("node", ["node20", "node22", "node24", "node26"])
GRAB = "function grab() { return globalThis.kept = Buffer.alloc(1000000); }\ngrab();\n"


def is_node_18(node):
    """Debian 12's. docs/node.md lists what it lacks."""
    return run([runtime(node), "--version"]).stdout.startswith("v18.")


def has_block(profile, size, *names):
    return size in profile.stacks("allocated", "--memory", "heap").holding(*names).values()


@every_version
def test_exact_bytes_are_under_their_function(node):
    compile_program(PROGRAMS / "addon.c", "-shared", "-fPIC", output="addon.node")
    profile = record([runtime(node), PROGRAMS / "shapes.mjs"])
    assert (profile.process.stdout, profile.process.stderr) == ("", "")
    assert sorted(os.listdir()) == ["addon.node", "profile"]
    stacks = profile.stacks("allocated", "--memory", "heap")
    paths = [
        ["inModule"],
        ["inWorker"],
        ["inChild"],
        ["throughWasm", "relay", "fromWasm"],
        ["throughAddon", "addon_grab"],
    ]
    assert [max(stacks.holding(*path).values(), default=0) for path in paths] == [
        n * 1_000_000 for n in range(1, 6)
    ]
    assert f"inModule ({PROGRAMS}/shapes.mjs:12)" in stacks.frames()
    assert any(frame.startswith("RegExp /^(?:a|ab)*c/") for frame in stacks.below("throughRegExp").frames())
    if re.search(r"libuv\S* is stripped", profile.inspect()):
        assert stacks.total("deflateInit2_") > 200_000
    else:
        assert stacks.total("[thread pool: zlib]") > 200_000


@every_version
def test_reused_code_addresses_are_never_misnamed(node):
    profile = record(
        [runtime(node), "--expose-gc", "--stress-flush-code", "--no-compilation-cache", PROGRAMS / "reuse.js"]
    )
    blocks = {}
    for stack, value in profile.stacks("allocated", "--memory", "heap").items():
        if 100_000 <= value < 101_200 and any("ArrayBuffer" in frame for frame in stack):
            blocks[value] = [frame.split(" ")[0] for frame in stack if frame.startswith("grab")]
    assert blocks == {100_000 + n: [f"grab{n}"] for n in range(1200)}
    symbols = set(
        re.findall(
            r"^(\w+) \w+ \w+:~(grab\d+)", profile.inspect("--perf-map", profile.process.pid), re.MULTILINE
        )
    )
    assert max(Counter(address for address, _ in symbols).values()) > 1, "V8 reused no address"


def deoptimizer_callers(node, env=None):
    """Counts what the deoptimizer allocates after dropping a frame, by the three frames outside it."""
    profile = record([runtime(node), "--allow-natives-syntax", PROGRAMS / "deoptimize.js"], env=env)
    counts = Counter()
    for stack, count in profile.stacks("allocations", "--memory", "heap").items():
        names = [frame.split(" ")[0] for frame in stack]
        inside = [i for i, name in enumerate(names) if re.match(r"v8.*::(Do)?ComputeOutputFrames", name)]
        if inside:
            counts[";".join(names[: inside[0]][-3:])] += count
    return counts


@unstripped
def test_the_deoptimizer_is_charged_to_the_true_caller(node):
    counts = deoptimizer_callers(node)
    assert counts["[truncated]"] < counts.total() / 20
    # Node's own code is deoptimized too.
    ours = {callers for callers in counts if re.search(r"caller_|litter|\[gap|\[unknown", callers)}
    assert ours == {f"main;deoptimize;caller_{p}_{s}" for p in range(4) for s in range(24)}


def test_a_sample_from_the_deoptimizer_takes_no_caller_from_the_sample_before():
    assert set(deoptimizer_callers("node24", {"MEMTRACK_SAMPLE": "1k"})) == {"[truncated]"}


@pytest.mark.parametrize("node", ["node22", "node26"])
def test_a_loop_that_moves_to_baseline_code_keeps_its_callers(node):
    """Node has such a loop as it starts."""
    builtin = "Builtins_InterpreterOnStackReplacement_ToBaseline"
    profile = record([runtime(node), "--no-baseline-batch-compilation", "-e", "0"])
    stacks = profile.stacks("allocations", "--all-frames")
    assert stacks.total("_start", "[gap]", builtin) == stacks.total(builtin) > 0


@every_version
def test_names_survive_sigkill(node):
    profile = record(
        [runtime(node), "-e", GRAB + "process.kill(process.pid, 'SIGKILL')"], status=-signal.SIGKILL
    )
    assert has_block(profile, 1_000_000, "grab")


@pytest.mark.parametrize("node", quick_only(["node26"], every_version.args[1]))
def test_tsc_is_complete_and_named(node):
    _, *arguments = next(workload for workload in WORKLOADS if workload.name == "tsc").command(runtime)
    profile = record([runtime(node), *arguments])
    quality = profile.json()["quality"]
    print(quality)
    assert quality["stacks_complete"] > 999 * quality["stacks_truncated"]
    uncovered = re.search(r"(\d+) unnamed, because .* covers them", profile.inspect())
    assert not uncovered or (is_node_18(node) and int(uncovered[1]) < 10)


@pytest.mark.parametrize("node", ["node", "node26"])
def test_the_users_own_flags_keep_their_files(node):
    profile = record(
        [runtime(node), "--perf-prof", "-e", GRAB], env={"NODE_OPTIONS": "--perf-basic-prof --no-warnings"}
    )
    profile.symbolize()
    for path in (Path(f"/tmp/perf-{profile.process.pid}.map"), Path(f"jit-{profile.process.pid}.dump")):
        data = path.read_bytes()
        path.unlink()
        assert b"grab" in data
    assert has_block(profile, 1_000_000, "grab")


@pytest.mark.parametrize("flag", ["--jitless", "--prof", "--cpu-prof"])
def test_other_flags_work_as_before(flag):
    command = [runtime("node"), flag, "-e", "console.log(process.execArgv.length)"]
    alone = run(command)
    files = len(os.listdir())
    process = record(command).process
    assert (process.stdout, process.stderr) == (alone.stdout, alone.stderr)
    assert len(os.listdir()) == 2 * files + 1


@pytest.mark.parametrize("command", [["npm", "run", "-s", "job"], ["npx", "--offline", "-c", "node job.js"]])
def test_through_npm(command):
    Path("job.js").write_text(GRAB)
    Path("package.json").write_text(json.dumps({"scripts": {"job": "node job.js"}}))
    profile = record([runtime(command[0]), *command[1:]], env={"npm_config_update_notifier": "false"})
    assert has_block(profile, 1_000_000, "grab")


ORIGINAL = """interface Unused {
  field: number;
}

function keepUpload(size: number): ArrayBuffer {
  return new ArrayBuffer(size);
}
const handleRequest = (size: number) => [keepUpload(size), keepUpload(1)];
(globalThis as any).kept = [handleRequest(1000000), handleRequest(2)];
"""


@pytest.mark.parametrize("tool", ["tsc", "esbuild", "esbuild inline"])
def test_source_maps_give_the_original_file_line_and_name(tool):
    Path("src").mkdir()
    source = Path("src/my app.ts").absolute()
    source.write_text(ORIGINAL)
    if tool == "tsc":
        run(
            [
                runtime("node"),
                runtime("typescript/bin/tsc"),
                "--target",
                "es2020",
                "--sourceMap",
                "--outDir",
                "dist",
                source,
            ]
        )
    else:
        kind = "--sourcemap=inline" if "inline" in tool else "--sourcemap"
        run(
            [
                runtime("node"),
                runtime("esbuild/bin/esbuild"),
                "--bundle",
                "--minify",
                kind,
                "--outdir=dist",
                source,
            ]
        )
        assert "keepUpload" not in Path("dist/my app.js").read_text()
    profile = record([runtime("node"), "dist/my app.js"])
    profile.inspect("--perf-map", profile.process.pid)  # waits for the collector, and harvests nothing
    shutil.rmtree("dist")
    stacks = profile.stacks("allocated", "--memory", "heap")
    if tool != "tsc" and is_node_18("node"):
        (stack,) = (stack for stack, value in stacks.items() if 1_000_000 <= value < 1_000_100)
        assert {frame.partition(" (")[2] for frame in stack if "my app" in frame} == {
            f"{Path.cwd()}/dist/my app.js:1)"
        }
    else:
        assert stacks.total(f"handleRequest ({source}:8)", f"keepUpload ({source}:6)") // 1_000_000 == 1
