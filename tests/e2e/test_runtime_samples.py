"""Node and Python under plain LD_PRELOAD: bytes under the right function, and no trace left behind."""

import os
import re
from pathlib import Path

import pytest

from support import record, runtime, sample

BLOCKS = 32
MIB = 1024 * 1024
SCRIPT_FRAME = re.compile(r" \(.+\)$")


def record_tidily(command, stdout, env=None, asked_for=None):
    """`asked_for` names the one file, with {} for the pid, that the user's own switch puts in /tmp."""
    before = set(Path("/tmp").iterdir())
    profile = record(command, env=env)
    new_files = set(Path("/tmp").iterdir()) - before

    assert (profile.process.stdout, profile.process.stderr) == (stdout, "")
    assert os.listdir() == ["profile"]
    # Other programs write to /tmp too. A runtime's files have its pid in their name.
    left = [path for path in new_files if str(profile.process.pid) in re.findall(r"\d+", path.name)]
    assert [path.name for path in left] == ([asked_for.format(profile.process.pid)] if asked_for else [])
    profile.symbolize()  # from here on, the profile must do without it
    for path in left:
        path.unlink()
    return profile


def large_blocks(profile, metric, *names):
    """The heap stacks of the samples' blocks, without the runtime's small bookkeeping beside them."""
    stacks = profile.stacks(metric, "--memory", "heap", "--all-frames").holding(*names).below(names[-1])
    return {stack: value for stack, value in stacks.items() if value >= MIB}


def test_node_leak_is_under_its_js_function():
    script = sample("leaky_service.js")
    profile = record_tidily([runtime("node"), script], "served 32 requests\n")
    line = script.read_text().splitlines().index("function rememberUpload() {") + 2

    blocks = large_blocks(profile, "leaked", "handleRequest", "rememberUpload")
    assert sum(blocks.values()) == BLOCKS * MIB
    assert {stack[0] for stack in blocks} == {f"rememberUpload ({script}:{line})"}

    shown = profile.stacks("leaked", "--memory", "heap").below("rememberUpload")
    assert shown.total() // MIB == BLOCKS
    assert re.match(r"(v8|node)::|libnode", max(shown, key=shown.get)[-1])
    assert [frame for frame in shown.frames() if "InterpreterEntryTrampoline" in frame] == []


@pytest.mark.parametrize(
    ("python", "switch"),
    [
        ("py312", None),
        ("py313", None),
        ("py312", "PYTHONPERFSUPPORT"),
        ("py313", "PYTHONPERFSUPPORT"),
        ("py313", "PYTHON_PERF_JIT_SUPPORT"),
    ],
)
def test_python_bytes_are_under_their_function(python, switch):
    script = sample("image_cache.py")
    asked_for = {"PYTHONPERFSUPPORT": "perf-{}.map", "PYTHON_PERF_JIT_SUPPORT": "jit-{}.dump"}.get(switch)
    env = {switch: 1} if switch else None
    profile = record_tidily([runtime(python), script], "cached 32 images\n", env, asked_for)

    blocks = large_blocks(profile, "peak", "<module>", "fill_cache", "load_image")
    assert sum(blocks.values()) == BLOCKS * (MIB + 1)  # a bytearray ends in a NUL
    for stack in blocks:
        assert re.fullmatch(rf"load_image \({re.escape(str(script))}(:\d+)?\)", stack[0])

    shown = profile.stacks("peak", "--memory", "heap").below("load_image")
    assert shown.total() // MIB == BLOCKS
    assert not SCRIPT_FRAME.search(max(shown, key=shown.get)[-1]), "no native frame is below the function"
    assert "_PyEval_EvalFrameDefault" not in shown.frames()
