"""Marks parts of a Python program for memtrack. Without the preload, all of this does nothing."""

import contextlib
import os
from collections.abc import Iterator

__all__ = ["active", "paused", "region"]

_NAME_MAX = 1000


def _request(verb: bytes, name: str = "") -> bytes:
    """The path that memtrack.h would use. It is made beforehand, so that it is no part of a region."""
    text = name.encode("utf-8", "backslashreplace").replace(b"\0", b" ")
    return b"/dev/null/memtrack/" + verb + b"/" + text[:_NAME_MAX]


@contextlib.contextmanager
def _between(first: bytes, last: bytes) -> Iterator[None]:
    os.access(first, os.F_OK)
    try:
        yield
    finally:
        os.access(last, os.F_OK)


def active() -> bool:
    """Whether the program is being recorded."""
    return os.access(_request(b"active"), os.F_OK)


def region(name: str) -> contextlib.AbstractContextManager[None]:
    """Measures a `with` block by itself. See `memtrack-symbolize --region`."""
    return _between(_request(b"begin", name), _request(b"end", name))


def paused() -> contextlib.AbstractContextManager[None]:
    """Leaves out what the process allocates during a `with` block."""
    return _between(_request(b"pause"), _request(b"resume"))
