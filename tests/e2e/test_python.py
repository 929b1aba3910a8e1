"""Python, on every version: the right function, and the running line."""

import json
import re
from collections import Counter
from pathlib import Path

import pytest

from support import ROOT, record, run, runtime

PROGRAMS = ROOT / "tests/programs/python"
WITH_PANDAS = ["py39", "py310", "py311", "py312", "py313", "py314", "py314t"]
VERSIONS = [*WITH_PANDAS, "py313t", "py3121", "py315", "/usr/bin/python3"]
GRAB = "def grab():\n    return bytearray(1_000_000)\n"
LARGE = 1_000_000


def large_blocks_by_frame(profile, suffix):
    """The bytes of large blocks, by the innermost frame in a file with this ending."""
    sizes = Counter()
    for stack, value in profile.stacks("allocated", "--memory", "heap").items():
        own = [frame for frame in stack if re.search(rf"{re.escape(suffix)}:\d+\)$", frame)]
        if own and value >= LARGE and "[import]" not in stack[stack.index(own[-1]) :]:
            sizes[own[-1]] += value
    return sizes


@pytest.mark.parametrize("python", VERSIONS)
def test_exact_bytes_are_under_their_line(python):
    script = PROGRAMS / "shapes.py"
    expected = {}
    for number, line in enumerate(script.read_text().splitlines(), 1):
        if found := re.search(r"def (\w+)", line):
            function = found[1]
        if found := re.search(r"# (\d+)$", line):
            expected[f"{function} ({script}:{number})"] = int(found[1])
    profile = record([runtime(python), "-B", script])
    assert profile.process.stderr == ""
    assert large_blocks_by_frame(profile, "shapes.py") == expected
    inherited = profile.stacks("allocated").holding("main", "start_children", "in_child")
    assert max(inherited.values()) == 7_000_000
    assert profile.json()["quality"]["stacks_truncated"] == 0


@pytest.mark.parametrize("python", VERSIONS)
def test_recursion_goes_as_deep_as_without_memtrack(python):
    command = [runtime(python), PROGRAMS / "recursion.py"]
    profile = record(command)
    assert profile.process.stdout == run(command).stdout
    assert LARGE in profile.stacks("allocated").holding("<module>", "after").values()


@pytest.mark.parametrize("python", VERSIONS)
def test_daemon_threads_that_allocate_while_python_ends(python):
    script = (
        "import threading, time, zlib\n"
        "def spin():\n    while True: zlib.compress(b'x')\n"
        "for _ in range(4): threading.Thread(target=spin, daemon=True).start()\n"
        "time.sleep(0.05)"
    )
    assert record([runtime(python), "-c", script]).stacks("allocations").total("spin") > 0


@pytest.mark.parametrize("how", ["-I", "-E", "-S", "-m", "venv", "pytest"])
def test_every_way_to_start_python(how):
    python = runtime("py313")
    Path("job.py").write_text(GRAB + "def test_grab():\n    grab()\nif __name__ == '__main__':\n    grab()\n")
    if how == "venv":
        run([python, "-m", "venv", "--without-pip", "venv"])
    commands = {
        "-m": [python, "-m", "job"],
        "venv": ["venv/bin/python", "job.py"],
        "pytest": [python, "-m", "pytest", "job.py"],
    }
    profile = record(commands.get(how, [python, how, "job.py"]))
    assert large_blocks_by_frame(profile, "job.py") == {f"grab ({Path('job.py').absolute()}:2)": LARGE + 1}


def test_each_import_is_one_frame():
    Path("inner.py").write_text(GRAB + "kept = grab()\n")
    Path("outer.py").write_text("import inner\n")
    stacks = record([runtime("py313"), "-c", "import outer"]).stacks("peak").holding("grab")
    here = Path.cwd()
    assert max(stacks, key=stacks.get)[:6] == (
        "<module> (<string>:1)",
        "[import]",
        f"<module> ({here}/outer.py:1)",
        "[import]",
        f"<module> ({here}/inner.py:3)",
        f"grab ({here}/inner.py:2)",
    )


SMALL_OBJECTS = "def build():\n    return [bytes(100) for _ in range(200_000)]\nkept = build()\n"


@pytest.mark.parametrize("python", VERSIONS)
def test_small_objects_are_tracked_when_asked_also_in_children(python):
    Path("job.py").write_text(SMALL_OBJECTS)
    parent = "import subprocess, sys; subprocess.run([sys.executable, 'job.py'], check=True)"
    profile = record([runtime(python), "-c", parent], env={"MEMTRACK_PYTHON_OBJECTS": 1})
    size = int(run([runtime(python), "-c", "print(bytes(100).__sizeof__())"]).stdout)
    # The first turn of the loop can take another way through the interpreter. The list is the odd one out.
    blocks = [value for value in profile.stacks("peak").holding("build").values() if value % size == 0]
    assert sum(blocks) == 200_000 * size
    assert profile.stacks("peak", "--memory", "mapped").total("build") == 0


@pytest.mark.parametrize("python", ["py39", "py313", "/usr/bin/python3"])
def test_without_that_the_report_points_at_the_arenas(python):
    profile = record([runtime(python), "-c", SMALL_OBJECTS])
    assert profile.json()["peak"]["python_arena_bytes"] == pytest.approx(200_000 * 144, rel=0.1)
    assert "MEMTRACK_PYTHON_OBJECTS=1" in profile.symbolize()


def test_runtimes_can_be_left_alone():
    profile = record([runtime("py313"), "-c", GRAB + "grab()"], env={"MEMTRACK_RUNTIMES": 0})
    stacks = profile.stacks("allocated")
    assert (stacks.total("grab"), LARGE + 1 in stacks.values()) == (0, True)


@pytest.mark.parametrize("python", ["py3121", "py313", "py314t", "py315"])
def test_the_program_can_switch_on_pythons_own_trampolines(python):
    script = (
        GRAB
        + "import sys; sys.activate_stack_trampoline('perf'); assert sys.is_stack_trampoline_active(); grab()"
    )
    profile = record([runtime(python), "-c", script])
    stacks = profile.stacks("allocated")
    Path(f"/tmp/perf-{profile.process.pid}.map").unlink()
    assert stacks.total("<module>", "grab") // LARGE == 1


def test_greenlets_keep_their_names():
    script = GRAB + (
        "import greenlet\n"
        "def task():\n    for _ in range(5): grab(); home.switch()\n"
        "home = greenlet.getcurrent()\n"
        "tasks = [greenlet.greenlet(task) for _ in range(4)]\n"
        "for _ in range(6): [each.switch() for each in tasks]\n"
    )
    profile = record([runtime("py313"), "-c", script])
    assert profile.stacks("allocated").total("task", "grab") // LARGE == 20
    assert "greenlet" in " ".join(profile.json()["warnings"])


@pytest.mark.parametrize("python", WITH_PANDAS)
def test_import_pandas_is_complete_and_named(python):
    profile = record([runtime(python), "-c", "import pandas"], env={"MEMTRACK_PYTHON_OBJECTS": 1})
    quality = profile.json()["quality"]
    print(quality)
    assert quality["stacks_complete"] > 999 * quality["stacks_truncated"]
    assert "covers them" not in profile.inspect()


def test_a_merge_peaks_where_memray_says():
    python, script = runtime("py313"), PROGRAMS / "merge.py"
    run([python, "-m", "memray", "run", "--native", "-q", "-o", "memray.bin", script])
    query = (
        "import json, memray; reader = memray.FileReader('memray.bin');"
        "top = max(reader.get_high_watermark_allocation_records(), key=lambda record: record.size);"
        "traces = top.stack_trace(), top.hybrid_stack_trace();"
        "print(json.dumps([reader.metadata.peak_memory, top.size, *traces]))"
    )
    peak, size, python_frames, frames = json.loads(run([python, "-c", query]).stdout)
    stacks = record([python, script]).stacks("peak")
    # OpenBLAS maps 128 MiB for each core while it is being loaded, which is before memray can hook it.
    comparable = stacks.total() - stacks.total("gotoblas_init")
    print(stacks.total(), comparable, peak)
    assert 150e6 < peak < 300e6
    assert comparable == pytest.approx(peak, rel=0.05)

    lines = [f"{file}:{line})" for _, file, line in reversed(python_frames)]
    lines = lines[lines.index(f"{script}:8)") :]  # without memray's own launcher
    (same,) = [
        stack
        for stack, value in stacks.items()
        if value == size
        and [frame.split(" (")[-1] for frame in stack if frame.endswith(")") and ".py:" in frame] == lines
    ]
    assert same[-1] == frames[0][0]
