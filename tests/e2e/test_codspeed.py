"""CodSpeed's real plugins under `memtrack bench`."""

import json
import shutil
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from support import BUILD, ROOT, run, runtime

TINYBENCH = {"tiny.mjs::small": 1_000_000, "tiny.mjs::large": 4_000_000}
VITEST = {
    "first.bench.mjs::buffers::small": 2_000_000,
    "first.bench.mjs::buffers::large": 5_000_000,
    "second.bench.mjs::other": 3_000_000,
}
SUITES = {
    "tinybench": (["tiny.mjs"], TINYBENCH),
    "vitest": (["node_modules/vitest/vitest.mjs", "bench", "--run", "--configLoader=native"], VITEST),
}
# What V8 and the plugin allocate beside the benchmark's buffer.
HARNESS_BYTES_MAX = 8192

# They would only wait for each other.
pytestmark = pytest.mark.xdist_group("codspeed")


@pytest.fixture(autouse=True)
def _project():
    runtime("@codspeed/tinybench-plugin")
    runtime("@codspeed/vitest-plugin")
    shutil.copytree(ROOT / "tests/programs/codspeed", ".", dirs_exist_ok=True)
    Path("node_modules").symlink_to(ROOT / "node_modules")
    run(["git", "init", "-q"])
    yield
    assert not Path("connections").exists()


def bench(*arguments, output="results.json", status=0):
    command = [BUILD / "memtrack", "bench", "--rounds", "1", "-o", output, *arguments]
    run(command, env={"NODE_OPTIONS": f'--require "{Path("offline.js").absolute()}"'}, status=status)
    return json.loads(Path(output).read_text())


def check(results, expected):
    assert sorted(one["name"] for one in results["benchmarks"]) == sorted(expected)
    for one in results["benchmarks"]:
        size = expected[one["name"]]
        assert abs(one["peak_bytes"] - size) < HARNESS_BYTES_MAX, one["name"]
        in_fill = [
            stack[2]
            for stack in one["stacks"]
            if any(one["frames"][frame].startswith("fill") for frame in stack[4:])
        ]
        assert size <= sum(in_fill) < size + HARNESS_BYTES_MAX, one["name"]


@pytest.mark.parametrize("suite", SUITES)
def test_entrypoint(suite):
    arguments, expected = SUITES[suite]
    command = " ".join([runtime("node"), *arguments])
    Path("codspeed.yml").write_text(f"benchmarks:\n  - name: suite\n    entrypoint: {command}\n")
    check(bench(), expected)


def test_two_detected_suites_at_once():
    node = runtime("node")
    with ThreadPoolExecutor() as pool:
        running = {
            name: pool.submit(bench, "--", node, *arguments, output=f"{name}.json")
            for name, (arguments, _) in SUITES.items()
        }
    for name, (_, expected) in SUITES.items():
        check(running[name].result(), expected)


def test_entrypoint_without_a_plugin_is_an_error():
    Path("codspeed.yml").write_text("benchmarks:\n  - name: suite\n    entrypoint: /bin/true\n")
    results = bench(status=2)
    assert results["benchmarks"] == []
    assert "reported no benchmark" in json.dumps(results["errors"])


@pytest.mark.parametrize(
    ("messages", "cause"),
    [("start start stop name stop name", "with one worker"), ("start stop name start", "never stopped")],
)
def test_unpaired_start_is_an_error(messages, cause):
    results = bench("--codspeed", "--", sys.executable, "client.py", *messages.split(), status=2)
    assert results["benchmarks"] == []
    assert cause in json.dumps(results["errors"])


def test_silent_pytest_plugin_is_measured_whole_with_a_warning():
    process = run([BUILD / "memtrack", "bench", "--name", "old", "--", "/bin/echo", "--codspeed"])
    assert process.stderr.count("old reported no benchmark, so it is measured whole") == 1
    assert process.stdout.startswith("old\n")
