"""Python's small objects: sampled by default, or each one when asked."""

import json
from pathlib import Path
from xml.etree import ElementTree

import pytest

from support import BUILD, ROOT, compile_program, record, run, runtime
from support.runtimes import PYTHONS, libpython

PROGRAMS = ROOT / "tests/programs/python"
COUNT = 200_000
BUILD_OBJECTS = f"def build():\n    return [bytes(100) for _ in range({COUNT})]\n"
KEEP_OBJECTS = BUILD_OBJECTS + "kept = build()\n"
# 4,000 samples of those, which is an error of 1.6%.
DENSE = {"MEMTRACK_OBJECTS": 6650}
OBJECTS = "[objects, estimated]"


def object_size(python):
    return int(run([runtime(python), "-c", "print(bytes(100).__sizeof__())"]).stdout)


def estimate(profile, *options, metric="peak"):
    return profile.stacks(metric, *options).total("build", OBJECTS)


@pytest.mark.parametrize("python", PYTHONS)
def test_small_objects_are_tracked_when_asked_also_in_children(python):
    Path("job.py").write_text(KEEP_OBJECTS)
    parent = "import subprocess, sys; subprocess.run([sys.executable, 'job.py'], check=True)"
    profile = record([runtime(python), "-c", parent], env={"MEMTRACK_PYTHON_OBJECTS": 1})
    size = object_size(python)
    # The first turn of the loop can take another way through the interpreter. The list is the odd one out.
    blocks = [value for value in profile.stacks("peak").holding("build").values() if value % size == 0]
    assert sum(blocks) == COUNT * size
    assert profile.stacks("peak", "--memory", "mapped").total("build") == 0


@pytest.mark.parametrize("python", ["py39", "py313", "/usr/bin/python3"])
def test_the_arenas_are_divided_and_the_totals_stay(python):
    command = [runtime(python), "-c", KEEP_OBJECTS]
    sampled = record(command, env={**DENSE, "MEMTRACK_OUTPUT": "sampled"})
    whole = record(command, env={"MEMTRACK_OBJECTS": "off"})
    summary = sampled.json()
    assert estimate(sampled) == pytest.approx(COUNT * object_size(python), rel=0.08)
    assert summary["top_sites"][0]["estimated"]
    assert [entry["name"] for entry in summary["remainders"]] == ["[Python heap: free]"]
    assert sampled.stacks("peak").total() == summary["totals"]["peak_bytes"]
    assert summary["totals"]["peak_bytes"] == pytest.approx(
        whole.json()["totals"]["peak_bytes"], abs=1.1 * 2**20
    )
    assert whole.json()["peak"]["python_arena_bytes"] == pytest.approx(COUNT * 144, rel=0.1)
    assert "see MEMTRACK_OBJECTS" in " ".join(whole.symbolize().split())


@pytest.mark.parametrize(
    ("python", "env"),
    [("py313t", {}), ("py314t", {"MEMTRACK_SAMPLE": "4k"}), ("py314", {"PYTHONMALLOC": "mimalloc"})],
)
def test_objects_in_a_reservation_count_by_themselves(python, env):
    script = KEEP_OBJECTS + "def grab():\n    return bytes(5_000_000)\nfor _ in range(3): grab()"
    profile = record([runtime(python), "-c", script], env={**DENSE, **env})
    summary, stacks = profile.json(), profile.stacks("peak")
    assert estimate(profile) == pytest.approx(COUNT * object_size(python), rel=0.08)
    assert stacks.total("grab") == pytest.approx(5_000_000, rel=0.01)
    assert stacks.total() == summary["totals"]["peak_bytes"]
    assert estimate(profile, metric="allocated") == 0
    assert [text for text in summary["warnings"] if "one sample in" not in text] == []


@pytest.mark.parametrize("python", PYTHONS)
@pytest.mark.parametrize(
    "env", [{"MEMTRACK_OBJECTS": 128}, {"MEMTRACK_PYTHON_OBJECTS": 1}], ids=["sampled", "each"]
)
def test_an_object_from_a_free_list_is_charged_to_its_own_line(python, env):
    profile = record([runtime(python), PROGRAMS / "free_lists.py"], env=env)
    view = ["--memory", "objects"] if "MEMTRACK_OBJECTS" in env else []
    stacks, expected = profile.stacks("peak", "--at", "end", *view), json.loads(profile.process.stdout)
    # An integer that comes from a sum has room for one more digit than it reports.
    assert {name: stacks.total(name) for name in expected} == pytest.approx(expected, rel=0.22)
    assert stacks.total("garbage") < 5000


@pytest.mark.parametrize("python", ["py39", "py311", "py313"])
def test_deeply_nested_objects_are_freed_without_recursion(python):
    script = (
        "for wrap in (lambda x: [x], lambda x: (x,), lambda x: {0: x}):\n"
        "    nest = None\n"
        "    for _ in range(300_000): nest = wrap(nest)\n"
        "    del nest\n"
        "print('freed')"
    )
    assert record([runtime(python), "-c", script]).process.stdout == "freed\n"


def test_a_block_from_malloc_is_no_object_however_small():
    shrink = "def build():\n    block = bytearray(1000); del block[100:]; return block\n"
    script = shrink + "kept = [build() for _ in range(20_000)]"
    for env in ({}, {"MEMTRACK_SAMPLE": 256}):
        stacks = record([runtime("py313"), "-c", script], env={"MEMTRACK_OBJECTS": 256, **env}).stacks("peak")
        assert stacks.total("build", OBJECTS) == pytest.approx(20_000 * 56, rel=0.1)
        assert stacks.total("build") == pytest.approx(20_000 * (56 + 101), rel=0.1)
    summary = record([runtime("py313"), "-c", script], env={"PYTHONMALLOC": "malloc"}).json()
    assert (summary["object_sample_bytes"], summary["warnings"]) == (None, [])


def test_another_thread_or_a_forked_child_can_free_an_object():
    script = BUILD_OBJECTS + (
        "import os, threading\n"
        "made = []\n"
        "thread = threading.Thread(target=lambda: made.append(build())); thread.start(); thread.join()\n"
        "if not os.fork():\n    kept = build(); made.clear(); os._exit(0)\n"
        "os.wait(); made.clear(); os._exit(0)"
    )
    profile, size = record([runtime("py313"), "-c", script], env=DENSE), COUNT * object_size("py313")
    assert estimate(profile, "--memory", "objects") == pytest.approx(2 * size, rel=0.08)
    stacks = profile.stacks("leaked", "--memory", "objects")
    assert (stacks.total("<lambda>", "build"), stacks.total("build")) == (0, pytest.approx(size, rel=0.08))


@pytest.mark.parametrize("python", ["py39", "py313", "py315"])
@pytest.mark.parametrize("env", [DENSE, {"MEMTRACK_PYTHON_OBJECTS": 1}], ids=["sampled", "each"])
def test_stopping_tracemalloc_leaves_the_hooks_in_place(python, env):
    script = "import tracemalloc; tracemalloc.stop()\n" + BUILD_OBJECTS + "build().clear(); kept = build()"
    stacks = record([runtime(python), "-X", "tracemalloc", "-c", script], env=env).stacks("peak")
    assert stacks.total("build") == pytest.approx(COUNT * (object_size(python) + 8), rel=0.08)


def test_a_raw_domain_that_does_not_end_in_malloc_is_seen():
    library, env = libpython("py313")
    script = (
        "import lzma\n"
        "def compress():\n    return lzma.LZMACompressor(preset=6)\n"
        "def grab():\n    return bytearray(5_000_000)\n"
        "grab(); kept = compress(), grab()"
    )
    stacks = record([compile_program(PROGRAMS / "raw_allocator.c"), library, script], env=env).stacks(
        "peak", "--memory", "heap"
    )
    # The manual of xz gives 94 MiB for this preset.
    assert stacks.total("compress") == pytest.approx(94 * 2**20, rel=0.02)
    assert stacks.total("grab") == 5_000_001


# One object in each arena stays, so the arenas stay too, and are nearly empty.
MAKE_ROOM = BUILD_OBJECTS + "pins = [bytes(100) for _ in range(300_000)][::1000]\n"


def test_a_region_counts_its_objects_though_they_need_no_new_arena():
    script = "import memtrack\n" + MAKE_ROOM + "with memtrack.region('r'):\n    kept = build()"
    profile = record([runtime("py313"), "-c", script], env={"PYTHONPATH": BUILD / "share/memtrack/python"})
    expected = COUNT * object_size("py313")
    assert estimate(profile, "--region", "r") == pytest.approx(expected, rel=0.08)
    assert profile.json("--region", "r")["totals"]["peak_bytes"] == pytest.approx(
        expected + COUNT * 8, rel=0.08
    )


def test_the_pytest_marker_counts_objects():
    limited = "@pytest.mark.memory_limit('{}')\ndef test_{}():\n    {}\n"
    Path("test_objects.py").write_text(
        "import pytest\n"
        + MAKE_ROOM
        + limited.format("24 MB", "over", "build()")
        + limited.format("32 MB", "within", "build()")
        + limited.format("100 kB", "garbage", "for n in range(200_000): str(n)")
    )
    command = [BUILD / "memtrack", "run", "--", runtime("py313"), "-m", "pytest", "-q"]
    output = run(command, status=1).stdout
    assert "1 failed, 2 passed" in output
    assert "FAILED test_objects.py::test_over" in output
    assert "test_objects.py:3)" in output


@pytest.mark.extended
@pytest.mark.parametrize("env", [{}, {"MEMTRACK_OBJECTS": "1k"}], ids=["default", "dense"])
@pytest.mark.parametrize("name", ["gc", "weakref", "tracemalloc", "sys_settrace", "generators", "asyncio"])
def test_cpythons_own_tests_give_the_same_results(name, env):
    def results(runner, **options):
        command = [
            runtime("/usr/bin/python3"),
            "-m",
            "test",
            "--junit-xml",
            Path("results.xml").absolute(),
            f"test_{name}",
        ]
        runner(command, status=None, **options)
        cases = ElementTree.parse("results.xml").iter("testcase")
        return {
            case.get("name"): {child.tag for child in case} & {"error", "failure", "skipped"}
            for case in cases
        }

    expected = results(run)
    print(f"test_{name}: {len(expected)} tests")
    assert len(expected) > 10
    assert results(record, env=env) == expected
