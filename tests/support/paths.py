"""Where things are."""

import atexit
import os
import re
import shutil
import tempfile
from pathlib import Path


def _plainly_named(folder):
    """The build folder, or a copy of it if its path has a character that LD_PRELOAD or make cannot take."""
    if re.fullmatch(r"[\w/.+-]*", str(folder)):
        return folder
    copy = Path(tempfile.mkdtemp(prefix="memtrack-build-"))
    atexit.register(shutil.rmtree, copy)
    shutil.copytree(folder, copy, symlinks=True, dirs_exist_ok=True)
    # pytest's workers inherit this, and so share the copy.
    os.environ["MEMTRACK_BUILD"] = str(copy)
    return copy


ROOT = Path(__file__).resolve().parents[2]
BUILD = _plainly_named(Path(os.environ.get("MEMTRACK_BUILD") or ROOT / "build").resolve())
LIBRARY = BUILD / "libmemtrack.so"
SYMBOLIZE = BUILD / "memtrack-symbolize"
RUNTIMES = Path(os.environ.get("MEMTRACK_TEST_RUNTIMES") or Path.home() / ".cache/memtrack/runtimes")


def sample(name):
    """A script in samples/, such as `image_cache.py`, or a program that make built from there: `leak`."""
    return (ROOT if Path(name).suffix else BUILD) / "samples" / name


def line_of(source, text):
    """The number of the first line of a file that holds the text."""
    return next(n for n, line in enumerate(source.read_text().splitlines(), 1) if text in line)
