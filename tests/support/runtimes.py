"""Finds the programs that tests need."""

import os
import shutil

import pytest

from .paths import ROOT, RUNTIMES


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
