"""Finds and starts the native programs that belong to this copy of the module."""

import os
import signal
import sys
from pathlib import Path
from typing import NoReturn, Optional


def find(name: str) -> Optional[str]:
    """Looks in a wheel's folder, and then in the build folder or prefix that holds share/memtrack/python."""
    site = Path(__file__).resolve().parents[1]
    top = site.parent.parent.parent
    folders = [top, top / "bin"] if site.match("share/memtrack/python") else [site / "memtrack.programs"]
    return next((str(folder / name) for folder in folders if (folder / name).is_file()), None)


def _fail(message: str) -> NoReturn:
    print(f"memtrack: {message}", file=sys.stderr)
    sys.exit(2)


def require(name: str) -> str:
    return find(name) or _fail(
        f"cannot find the program {name} for {Path(__file__).parent}; install it again"
    )


def _first_environment() -> dict[bytes, bytes]:
    """In the C locale, Python adds LC_CTYPE to its own."""
    try:
        entries = Path("/proc/self/environ").read_bytes().split(b"\0")
    except OSError:
        return dict(os.environb)
    pairs = (entry.partition(b"=") for entry in entries)
    return {name: value for name, equals, value in pairs if name and equals}


def become(name: str, arguments: list[str]) -> NoReturn:
    """Replaces this process, so that signals and the exit status need no passing on."""
    path = require(name)
    # Python ignores these, and the profiled program would inherit that.
    for number in signal.SIGPIPE, signal.SIGXFSZ:
        signal.signal(number, signal.SIG_DFL)
    try:
        os.execve(path, [path, *arguments], _first_environment())
    except OSError as error:
        _fail(f"cannot run {path}: {error.strerror}")


def memtrack() -> NoReturn:
    become("memtrack", sys.argv[1:])


def symbolize() -> NoReturn:
    become("memtrack-symbolize", sys.argv[1:])
