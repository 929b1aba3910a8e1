"""Finds the programs that tests need."""

import os
import shutil
from pathlib import Path

import pytest

from .paths import ROOT, RUNTIMES

PYTHONS = [
    *("py39", "py310", "py311", "py3121", "py312", "py313", "py314", "py315"),
    *("py313t", "py314t", "/usr/bin/python3"),
]


def _locate(name):
    if os.path.isabs(name):
        return shutil.which(name)
    if (RUNTIMES / name).is_dir():
        return shutil.which("node" if name.startswith("node") else "python", path=RUNTIMES / name / "bin")
    if (RUNTIMES / name).is_file():
        return str(RUNTIMES / name)
    if (package := ROOT / "node_modules" / name).exists():
        return str(package)
    return shutil.which(name) or shutil.which(name, path=RUNTIMES / "tools/bin")


def missing(reason):
    """Skips the test, or in CI fails it."""
    if os.environ.get("CI"):
        pytest.fail(reason, pytrace=False)
    pytest.skip(reason)


def runtime(name):
    """The path of an interpreter from scripts/install-runtimes (`py313`), of something under node_modules
    (`typescript/bin/tsc`), or of a program (`node`). Without it the test is skipped, or in CI fails.
    """
    if path := _locate(name):
        return path
    return missing(f"{name} is missing: CONTRIBUTING.md says how to install what the tests need")


def libpython(name):
    """The shared library of a Python, and the environment in which it finds its modules."""
    home = Path(runtime(name)).parents[1]
    return next((home / "lib").glob("libpython3.*.so.1.0")), {"PYTHONHOME": home}
