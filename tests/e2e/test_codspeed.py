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
PYTEST = {
    "suite.py::test_fixture": 2_000_000,
    "suite.py::test_marked": 3_000_000,
    "suite.py::test_pedantic[1000000]": 1_000_000,
    "suite.py::test_pedantic[4000000]": 4_000_000,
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


def test_pytest_codspeed():
    check(bench("--", runtime("codspeed"), "-m", "pytest", "--codspeed", "suite.py"), PYTEST)


def test_bash_runs_an_entrypoint():
    Path("settings").write_text(f"words=({runtime('codspeed')} -m pytest suite.py)")
    Path("codspeed.yml").write_text(
        'benchmarks:\n  - entrypoint: source settings && "${words[@]}" |& tee log\n'
    )
    check(bench(), PYTEST)
    Path("suite.py").write_text(
        Path("suite.py").read_text() + "\ndef test_last(benchmark):\n    assert False\n"
    )
    assert [one["error"] for one in bench(status=2)["errors"]] == ["it exited with status 1"]


@pytest.mark.extended
def test_vitest_4():
    Path("node_modules").unlink()
    Path("package.json").write_text("{}")
    run([runtime("npm"), "install", "--ignore-scripts", "@codspeed/vitest-plugin@6", "vitest@4", "vite@8"])
    results = bench("--", runtime("node24"), "node_modules/vitest/vitest.mjs", "bench", "--run")
    check(results, VITEST)
    # Vite's bundler brings an allocator of its own, which is none of Node's business.
    assert all(text.startswith("rolldown") for one in results["benchmarks"] for text in one["warnings"])


def test_plugin_without_a_memory_mode_is_warned_of():
    runtime("tinybench-plugin-4")
    suite = Path("tiny.mjs").read_text().replace("@codspeed/tinybench-plugin", "tinybench-plugin-4")
    Path("old.mjs").write_text(suite.replace("Bench()", "Bench({ time: 0, iterations: 1, warmup: false })"))
    (whole,) = bench("--name", "old", "--", runtime("node"), "old.mjs")["benchmarks"]
    assert whole["name"] == "old"
    report = run([BUILD / "memtrack", "compare", "results.json", "results.json"]).stdout
    assert "old reported no benchmark, so it is measured whole" in report
    assert "5.2 or later" in report
    assert (
        "5.2 or later"
        in bench("--codspeed", "--", runtime("node"), "old.mjs", status=2)["errors"][0]["error"]
    )


def test_other_command_of_the_project_is_not_warned_of():
    assert "warnings" not in bench("--", runtime("node"), "work.mjs")["benchmarks"][0]


@pytest.mark.extended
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
    [
        ("start start stop name stop name", "with one worker"),
        ("start stop name start", "never stopped"),
        ("start stop name start stop", "never gave its name"),
        ("start stop stranger", "could not be recorded"),
        ("version-1", "pytest-codspeed 4.3 or later"),
    ],
)
def test_suite_that_cannot_be_measured_is_an_error(messages, cause):
    results = bench("--codspeed", "--", sys.executable, "client.py", *messages.split(), status=2)
    assert results["benchmarks"] == []
    assert cause in json.dumps(results["errors"])


def test_silent_pytest_plugin_is_measured_whole_with_a_warning():
    process = run([BUILD / "memtrack", "bench", "--name", "old", "--", "/bin/echo", "--codspeed"])
    assert process.stderr.count("old reported no benchmark, so it is measured whole") == 1
    assert process.stdout.startswith("old\n")
