"""Leaves most of a matrix to `make test-extended`."""

import re
import zlib
from collections import defaultdict

import pytest

RUNTIME = re.compile(r"node\d*|py3\d+t?|/usr/bin/python3")
RUNTIMES_KEPT = 2


def quick_only(quick, every):
    return [each if each in quick else pytest.param(each, marks=pytest.mark.extended) for each in every]


def thin_runtimes(items):
    """Of tests that differ only in their Node or Python, two stay quick. The test's name picks them, so that
    every runtime is in the quick suite somewhere."""
    groups = defaultdict(list)
    for item in items:
        values = list(item.callspec.params.values()) if hasattr(item, "callspec") else []
        others = [value for value in values if not (isinstance(value, str) and RUNTIME.fullmatch(value))]
        if len(others) < len(values) and not item.get_closest_marker("extended"):
            groups[item.originalname, item.path, repr(others)].append(item)
    for (name, _, _), group in groups.items():
        first = zlib.crc32(name.encode())
        kept = {(first + step * len(group) // RUNTIMES_KEPT) % len(group) for step in range(RUNTIMES_KEPT)}
        for index, item in enumerate(group):
            if index not in kept:
                item.add_marker(pytest.mark.extended)
