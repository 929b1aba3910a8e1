"""Packages from PyPI, for the tests that run real programs."""

from .commands import run
from .runtimes import runtime


def install_packages(folder, python, *packages):
    """Returns the environment in which `python` finds them. The folder is named as users' are."""
    target = folder / "site-packages"
    run([runtime(python), "-m", "pip", "install", "--quiet", "--target", target, *packages])
    return {"PYTHONPATH": target}
