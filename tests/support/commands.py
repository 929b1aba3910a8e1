"""Runs and compiles programs."""

import contextlib
import os
import shlex
import signal
import subprocess
from dataclasses import dataclass
from pathlib import Path

HANG_SECONDS = 600
# The caller's settings would change what is measured. NODE_EXTRA_CA_CERTS alone adds 430,000 allocations.
UNSET_PREFIXES = ("MEMTRACK_", "NODE_", "PYTHON", "LD_PRELOAD", "DEBUGINFOD_")
FLAGS = ["-O2", "-g", "-fno-builtin", "-fno-optimize-sibling-calls"]


@dataclass
class Process:
    pid: int
    status: int  # minus the signal's number if one ended it
    stdout: str
    stderr: str


def environment(added):
    variables = {name: value for name, value in os.environ.items() if not name.startswith(UNSET_PREFIXES)}
    return variables | {name: str(value) for name, value in (added or {}).items()}


def run(command, *, env=None, stdin=None, cwd=None, status=0):
    """Runs until every descendant has closed its output.

    `env` adds variables, `stdin` names a file, and `status` is the one to expect, or None for any.
    """
    command = [str(word) for word in command]
    with open(stdin or os.devnull) as source:
        child = subprocess.Popen(
            command,
            cwd=cwd,
            env=environment(env),
            stdin=source,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            encoding="utf-8",
            errors="backslashreplace",
            start_new_session=True,
        )
    with child:
        try:
            stdout, stderr = child.communicate(timeout=HANG_SECONDS)
        except BaseException:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(child.pid, signal.SIGKILL)
            raise
    if status is not None and child.returncode != status:
        raise AssertionError(f"{shlex.join(command)} ended with {child.returncode}, not {status}:\n{stderr}")
    return Process(child.pid, child.returncode, stdout, stderr)


def compile_program(source, *flags, output=None):
    """Compiles a C or C++ file into the current folder, and returns the result's path."""
    source = Path(source)
    output = Path(output or source.stem).absolute()
    run(["c++" if source.suffix == ".cpp" else "cc", *FLAGS, source, "-o", output, *flags])
    return output
