"""Python, on every version: the right function, and the running line."""

import json
import re
from collections import Counter
from pathlib import Path

import pytest

from support import ROOT, compile_program, record, run, runtime
from support.marks import quick_only
from support.python_packages import install_packages
from support.runtimes import PYTHONS, libpython

PROGRAMS = ROOT / "tests/programs/python"
WITH_PANDAS = ["py39", "py310", "py311", "py312", "py313", "py314", "py314t"]
GRAB = "def grab():\n    return bytearray(1_000_000)\n"
LARGE = 1_000_000


def large_blocks_by_frame(profile, suffix, least=LARGE):
    """The bytes of large blocks, by the innermost frame in a file with this ending."""
    sizes = Counter()
    for stack, value in profile.stacks("allocated", "--memory", "heap").items():
        own = [frame for frame in stack if re.search(rf"{re.escape(suffix)}:\d+\)$", frame)]
        if own and value >= least and "[import]" not in stack[stack.index(own[-1]) :]:
            sizes[own[-1]] += value
    return sizes


@pytest.mark.parametrize("python", PYTHONS)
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


@pytest.mark.parametrize("python", PYTHONS)
def test_recursion_goes_as_deep_as_without_memtrack(python):
    command = [runtime(python), PROGRAMS / "recursion.py"]
    profile = record(command)
    assert profile.process.stdout == run(command).stdout
    assert LARGE in profile.stacks("allocated").holding("<module>", "after").values()


@pytest.mark.parametrize("python", PYTHONS)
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


@pytest.mark.parametrize("python", PYTHONS)
def test_calls_that_the_interpreter_specializes_keep_their_frames(python):
    script = PROGRAMS / "warm_calls.py"
    lines = enumerate(script.read_text().splitlines(), 1)
    expected = {
        f"{line.split('# ')[1]} ({script}:{number})": 2_000_000 for number, line in lines if "# " in line
    }
    found = large_blocks_by_frame(record([runtime(python), script]), "warm_calls.py", 10_000)
    assert {re.sub(r"^\w+\.", "", frame): size for frame, size in found.items()} == expected


CALL_BACK = (
    "import ctypes\n"
    "library = ctypes.CDLL('./extension.so')\n"
    "def inner():\n    library.grab(1_000_000)\n"
    "def outer():\n    library.call_back(ctypes.CFUNCTYPE(None)(inner))\n"
    "outer()"
)


def record_call_back(python, **env):
    compile_program(PROGRAMS / "extension.c", "-shared", "-fPIC", "-pthread", output="extension.so")
    stacks = record([runtime(python), "-c", CALL_BACK], env=env).stacks("allocated")
    [stack] = (stack for stack, size in stacks.items() if size == LARGE)
    return [frame for frame in stack if "<string>" in frame or frame in ("call_back", "grab")]


@pytest.mark.parametrize("python", PYTHONS)
def test_native_and_python_frames_are_in_the_order_of_their_calls(python):
    frames = ["<module> (<string>:7)", "outer (<string>:6)", "call_back", "inner (<string>:4)", "grab"]
    assert record_call_back(python) == frames


@pytest.mark.parametrize("setting", [{"MEMTRACK_UNWIND": "fp"}, {"MEMTRACK_STACK_SIZE": 256}])
def test_a_native_stack_that_is_cut_keeps_every_python_frame(setting):
    frames = ["<module> (<string>:7)", "outer (<string>:6)", "inner (<string>:4)", "grab"]
    assert record_call_back("py313", **setting) == frames


def test_a_very_deep_stack_keeps_its_inner_end():
    script = GRAB + "def down(n):\n    down(n - 1) if n else grab()\n"
    script += "import sys; sys.setrecursionlimit(9999); down(5000)"
    stacks = record([runtime("py313"), "-c", script]).stacks("peak").holding("grab")
    stack = max(stacks, key=stacks.get)
    assert (stack[0], stack.count("down (<string>:4)")) == ("[outer Python frames]", 2046)


@pytest.mark.parametrize("python", ["py39", "py311", "py313", "py314t"])
def test_code_that_takes_the_place_of_dead_code_has_its_own_name_and_line(python):
    script = (
        "from array import array\n"
        "for n in range(50):\n"
        "    text = '\\n' * n + f'array(\"b\", [0]) * {1_000_000 + n}'\n"
        "    exec(compile(text, f'é€😀\\udcff{n:02}.py', 'exec'))"
    )
    found = large_blocks_by_frame(record([runtime(python), "-c", script]), ".py")
    assert found == {f"<module> (é€😀\\xff{n:02}.py:{n + 1})": LARGE + n for n in range(50)}


def test_short_lived_code_leaves_nothing_behind():
    script = "code = compile('bytes(1000)', '<rule>', 'eval')\nfor _ in range(50_000): eval(code.replace())"
    profile = record([runtime("py313"), "-c", script])
    assert profile.stacks("allocations").total("<module>", "<module>") >= 50_000
    assert profile.inspect("--perf-map", profile.process.pid).count("<rule>") == 1


SUBINTERPRETERS = {
    "py39": "import _xxsubinterpreters as sub; sub.run_string(sub.create(), SCRIPT)",
    "py311": "import _xxsubinterpreters as sub; sub.run_string(sub.create(), SCRIPT)",
    "py312": "import _xxsubinterpreters as sub; sub.run_string(sub.create(), SCRIPT)",
    "py314": "import concurrent.futures as f; f.InterpreterPoolExecutor(2).submit(exec, SCRIPT, {}).result()",
}
BLOCK_AND_OBJECTS = (
    GRAB + "def build():\n    return [(n, None) for n in range(200_000)]\nkept = grab(), build()\n"
)


def assert_has_block_and_objects(profile, times):
    assert profile.json()["warnings"] == []
    assert large_blocks_by_frame(profile, "<string>")["grab (<string>:2)"] == times * (LARGE + 1)
    made = profile.stacks("allocations", "--memory", "objects").total("build")
    assert made == pytest.approx(times * 400_000, rel=0.4)


@pytest.mark.parametrize("python", SUBINTERPRETERS)
def test_a_sub_interpreter_has_frames_and_objects(python):
    script = f"SCRIPT = {BLOCK_AND_OBJECTS!r}\n{SUBINTERPRETERS[python]}"
    assert_has_block_and_objects(record([runtime(python), "-c", script]), 1)


@pytest.mark.parametrize("python", ["py39", "py310", "py311", "py313", "py314"])
def test_a_libpython_that_is_opened_and_closed_has_frames_and_objects(python):
    library, env = libpython(python)
    assert_has_block_and_objects(
        record([compile_program(PROGRAMS / "embed.c"), library, BLOCK_AND_OBJECTS], env=env), 4
    )


@pytest.mark.extended
def test_a_program_that_pyinstaller_has_packed(tmp_path):
    Path("app.py").write_text(GRAB + "grab()")
    env = install_packages(tmp_path, "py313", "pyinstaller")
    run([runtime("py313"), "-m", "PyInstaller", "--onefile", "app.py"], env=env)
    assert large_blocks_by_frame(record(["dist/app"]), "app.py") == {"grab (app.py:2)": LARGE + 1}


def test_runtimes_can_be_left_alone():
    profile = record([runtime("py313"), "-c", GRAB + "grab()"], env={"MEMTRACK_RUNTIMES": 0})
    stacks = profile.stacks("allocated")
    assert (stacks.total("grab"), LARGE + 1 in stacks.values()) == (0, True)


@pytest.mark.parametrize("python", ["py3121", "py313", "py314t", "py315"])
def test_the_program_can_switch_pythons_own_trampolines_on_and_off(python):
    script = GRAB + (
        "import sys; sys.deactivate_stack_trampoline(); grab()\n"
        "sys.activate_stack_trampoline('perf'); assert sys.is_stack_trampoline_active(); grab()\n"
        "sys.deactivate_stack_trampoline(); grab()"
    )
    profile = record([runtime(python), "-c", script])
    stacks = profile.stacks("allocated").holding("grab")
    Path(f"/tmp/perf-{profile.process.pid}.map").unlink()
    found = {
        tuple(frame for frame in stack if "<string>" in frame) for stack in stacks if stacks[stack] >= LARGE
    }
    assert found == {(f"<module> (<string>:{line})", "grab (<string>:2)") for line in (3, 4, 5)}


def test_greenlets_have_their_own_frames_and_lines():
    script = GRAB + (
        "import greenlet\n"
        "def task():\n    for _ in range(5): grab(); home.switch()\n"
        "home = greenlet.getcurrent()\n"
        "tasks = [greenlet.greenlet(task) for _ in range(4)]\n"
        "for _ in range(3): [each.switch() for each in tasks], list(map(greenlet.greenlet.switch, tasks))\n"
    )
    profile = record([runtime("py313"), "-c", script])
    assert profile.json()["warnings"] == []
    stacks = profile.stacks("allocated", "--memory", "heap").holding("grab")
    assert {tuple(frame for frame in stack if "<string>" in frame) for stack in stacks} == {
        ("task (<string>:5)", "grab (<string>:2)")
    }
    assert stacks.total() == 20 * (LARGE + 1)


@pytest.mark.parametrize("python", quick_only(["py39", "py313"], WITH_PANDAS))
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
