"""Node started from bytecode, a snapshot or under another name: it runs as it does alone, and is named."""

import json
import shutil
from pathlib import Path

import pytest

from support import ROOT, record, run, runtime

PROGRAMS = ROOT / "tests/programs/node"
# `node` is the system's, and the others have a shared libnode.
every_version = pytest.mark.parametrize("node", ["node", "node20", "node22", "node24", "node26"])
TAGS = """const v8 = require("v8"), first = v8.cachedDataVersionTag();
v8.setFlagsFromString("--no-flush-bytecode");
function grab() { return globalThis.kept = Buffer.alloc(20_000_000); }
grab();
console.log(first, v8.cachedDataVersionTag());
"""


def block_stack(profile):
    """The one stack that allocated 20,000,000 bytes."""
    (stack,) = (
        stack for stack, size in profile.stacks("allocated", "--memory", "heap").items() if size == 2e7
    )
    return stack


def names(stack):
    return [frame.split(" (")[0] for frame in stack]


def unrecorded(command):
    """Records a command whose profile is of no interest."""
    return record(command, env={"MEMTRACK_OUTPUT": "other"})


@every_version
def test_bytecode_loads_with_and_without_memtrack(node):
    command = [runtime(node), PROGRAMS / "bytecode_only.js"]
    run([*command, "save"])
    profile = record(command)
    assert (profile.process.stdout, profile.process.stderr) == ("20000000\n", "")
    assert "fromCache" in names(block_stack(profile))

    Path("lib.cache").unlink()
    unrecorded([*command, "save"])
    assert run(command).stdout == "20000000\n"


@pytest.mark.parametrize(
    ("node", "flags"),
    [
        ("node", []),
        ("node", ["--interpreted-frames-native-stack", "--no-compact-code-space"]),
        ("node", ["--prof"]),
        ("node22", ["--freeze-flags-after-init"]),
        ("node24", ["--max-old-space-size-percentage=50", "--interpreted-frames-native-stack"]),
        ("node26", ["--log-code"]),
    ],
)
def test_the_version_tag_is_what_it_is_alone(node, flags):
    script = TAGS.replace("v8.setFlags", "// ") if "--freeze-flags-after-init" in flags else TAGS
    command = [runtime(node), *flags, "-e", script]
    profile = record(command)
    assert profile.process.stdout == run(command).stdout
    assert "grab" in names(block_stack(profile))


def test_the_programs_own_arguments_are_no_flags():
    profile = record([runtime("node"), "-e", TAGS, "--", "--jitless", "--perf-prof", "--prof"])
    assert "grab" in names(block_stack(profile))
    assert [path.name for path in Path().iterdir()] == ["profile"]


@pytest.mark.parametrize(
    "node", ["node", "node26", *(pytest.param(f"node{n}", marks=pytest.mark.extended) for n in (20, 22, 24))]
)
def test_a_snapshot_loads_with_and_without_memtrack(node):
    start = [runtime(node), "--snapshot-blob", "app.blob"]
    built = unrecorded([*start, "--build-snapshot", PROGRAMS / "snapshot.js"])
    assert any("JS frames are unnamed" in line and "snapshot" in line for line in built.json()["warnings"])
    assert run(start).stdout == "ok\n"
    profile = record(start)
    assert (profile.process.stdout, profile.process.stderr) == ("ok\n", "")
    assert {"serve", "fillCache"} <= set(names(block_stack(profile)))


@pytest.mark.parametrize("node", ["node", "node22", "node24", "node26"])
def test_functions_from_a_code_cache_have_their_lines(node):
    stacks = record([runtime(node), PROGRAMS / "cached_lines.js"]).stacks("allocated", "--memory", "heap")
    for line in (100, 200, 300, 400):
        blocks = [
            size
            for stack, size in stacks.items()
            if size >= 1e6 and stack_ends_at(stack, f"cached.js:{line})")
        ]
        assert sum(blocks) // 10_000 == 3 * line


def stack_ends_at(stack, place):
    return next((frame for frame in reversed(stack) if "cached.js" in frame), "").endswith(place)


def assert_node_is_recognised(profile, first_site):
    stacks = profile.stacks("allocations")
    assert stacks.total("[gap]") < stacks.total() / 1000
    assert profile.json("--memory", "heap")["top_sites"][0]["name"] == first_site


def copy_node():
    if "libnode" in run(["ldd", runtime("node")]).stdout:
        pytest.skip("the system's Node is not one executable")
    shutil.copy(runtime("node"), "service")


def test_node_under_another_name():
    copy_node()
    profile = record(["./service", "-e", TAGS + "require('zlib').gzip('text', () => {})"])
    assert_node_is_recognised(profile, "grab")
    assert "[thread pool: zlib]" in profile.stacks("allocated").frames()


@pytest.mark.extended
@pytest.mark.parametrize("option", ["disableExperimentalSEAWarning", "useCodeCache", "useSnapshot"])
def test_single_executable(option):
    copy_node()
    Path("package.json").write_text("{}")
    run([runtime("npm"), "install", "--ignore-scripts", "postject@1.0.0-alpha.6"])
    config = {"main": str(PROGRAMS / "snapshot.js"), "output": "sea.blob", option: True}
    Path("sea.json").write_text(json.dumps({**config, "disableExperimentalSEAWarning": True}))
    unrecorded([runtime("node"), "--experimental-sea-config", "sea.json"])
    fuse = "NODE_SEA_FUSE_fce680ab2cc467b6e072b8b5df1996b2"
    run(["node_modules/.bin/postject", "service", "NODE_SEA_BLOB", "sea.blob", "--sentinel-fuse", fuse])
    for process in (run(["./service"]), (profile := record(["./service"])).process):
        assert (process.stdout, process.stderr) == ("ok\n", "")
    assert {"serve", "fillCache"} <= set(names(block_stack(profile)))
    assert_node_is_recognised(profile, "fillCache")


@pytest.mark.extended
@every_version
def test_bytenode(node):
    Path("package.json").write_text("{}")
    run([runtime("npm"), "install", "--ignore-scripts", "bytenode@1"])
    shutil.copy(runtime("typescript/lib/typescript.js"), "compiler.js")
    run([runtime(node), "node_modules/bytenode/lib/cli.js", "--compile", "compiler.js"])
    script = "require('bytenode'); console.log(require('./compiler.jsc').transpile('let a: number = 1'))"
    profile = record([runtime(node), "-e", script])
    assert profile.process.stdout == "var a = 1;\n\n"
    assert profile.stacks("allocations").total("transpile") > 0
