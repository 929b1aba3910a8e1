"""Where things are."""

import os
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("MEMTRACK_BUILD") or ROOT / "build").resolve()
LIBRARY = BUILD / "libmemtrack.so"
SYMBOLIZE = BUILD / "memtrack-symbolize"
RUNTIMES = Path(os.environ.get("MEMTRACK_TEST_RUNTIMES") or Path.home() / ".cache/memtrack/runtimes")


def sample(name):
    """A script in samples/, such as `image_cache.py`, or a program that make built from there: `leak`."""
    return (ROOT if Path(name).suffix else BUILD) / "samples" / name
