"""Runs the test programs with a collector or without one, and finds a run's collector."""

import contextlib
import os
import shutil
from pathlib import Path

import pytest

from .paths import LIBRARY

with_and_without_collector = pytest.mark.parametrize("collector", [True, False], ids=["collector", "alone"])


def preload(collector):
    """The variables that load the library. A copy with no `memtrack` beside it starts no collector."""
    if collector:
        return {"LD_PRELOAD": LIBRARY}
    folder = Path("alone/lib/only").absolute()
    if not folder.exists():
        folder.mkdir(parents=True)
        shutil.copy(LIBRARY, folder)
    return {"LD_PRELOAD": folder / LIBRARY.name}


def collector_of(run_folder):
    """The pid of the collector of this very run, or None."""
    wanted = [b"memtrack", b"collect", os.fsencode(run_folder.resolve()), b""]
    for path in Path("/proc").glob("[0-9]*/cmdline"):
        with contextlib.suppress(OSError):
            if path.read_bytes().split(b"\0") == wanted:
                return int(path.parent.name)
    return None
