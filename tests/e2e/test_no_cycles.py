"""No file depends on itself by way of others, through includes or through linked symbols.

A source and its header count as one file, under their name without the ending.
"""

import graphlib
import re
from collections import defaultdict
from pathlib import Path

import pytest

from support import BUILD, ROOT, run

PRODUCTS = {
    "preload": (["common", "preload"], "obj-preload"),
    "tools": (["common", "base", "symbolizer", "runner"], "obj"),
}


def sources(root, folders):
    return sorted(path.relative_to(root) for folder in folders for path in (root / folder).rglob("*.[chS]"))


def includes(root, files):
    """Yields (user, used, why)."""
    for file in files:
        for header in re.findall(r'^\s*#\s*include\s+"(.*)"', (root / file).read_text(), re.MULTILINE):
            beside = file.parent / header
            yield file, beside if (root / beside).exists() else Path(header), f"includes {header}"


def links(objects, files):
    """Yields (user, used, why). It goes by the sources, since a build keeps objects of deleted ones."""
    built = {str(objects / file.with_suffix(".o")): file for file in files if file.suffix != ".h"}
    built = {path: file for path, file in built.items() if Path(path).exists()}
    absent = [file for file in files if file.suffix == ".c" and file not in built.values()]
    # The preload is built for one architecture, and without the reader of metadata.
    assert [file for file in absent if "arch" not in file.parts and file.name != "metadata_read.c"] == []
    definers, uses = defaultdict(list), []
    for line in run(
        ["nm", "--portability", "--print-file-name", "--extern-only", *built]
    ).stdout.splitlines():
        path, _, rest = line.rpartition(": ")
        symbol, kind = rest.split()[:2]
        if kind in "Uvw":
            uses.append((built[path], symbol))
        else:
            definers[symbol].append(built[path])
    assert uses
    assert definers
    for user, symbol in uses:
        for used in definers[symbol]:
            yield user, used, f"uses {symbol}"


def cycles(dependencies):
    """Each as a list of its steps. One step of a cycle is dropped before the next is looked for."""
    graph = defaultdict(dict)
    for user, used, why in dependencies:
        if user.with_suffix("") != used.with_suffix(""):
            graph[user.with_suffix("")].setdefault(used.with_suffix(""), f"{user} {why}")
    found = []
    while True:
        try:
            graphlib.TopologicalSorter(graph).prepare()
        except graphlib.CycleError as error:
            ring = error.args[1][::-1]
            found.append(sorted(graph[user][used] for user, used in zip(ring, ring[1:], strict=False)))
            del graph[ring[0]][ring[1]]
        else:
            return found


def cycles_in(root, folders, objects):
    files = sources(root, folders)
    return cycles([*includes(root, files), *links(objects, files)])


@pytest.mark.parametrize("product", PRODUCTS)
def test_the_files_form_no_cycle(product):
    folders, objects = PRODUCTS[product]
    found = cycles_in(ROOT, folders, BUILD / objects)
    assert not found, "\n\n".join("\n".join(steps) for steps in found)


@pytest.mark.parametrize(
    ("last", "expected"),
    [
        ("int c(void) { return 0; }", []),
        ('#include "x/a.h"\nint c(void) { return 0; }', ["x/c.c includes x/a.h"]),
        ('#include "a.h"\nint c(void) { return 0; }', ["x/c.c includes a.h"]),
        ("int a(void);\nint c(void) { return a(); }", ["x/c.c uses a"]),
    ],
    ids=["none", "include", "relative_include", "symbol"],
)
def test_the_check_finds_a_cycle_of_three_files(tmp_path, last, expected):
    files = {
        "a.h": "int a(void);",
        "a.c": '#include "x/a.h"\n#include "x/b.h"\nint a(void) { return b(); }',
        "b.h": "int b(void);",
        "b.c": '#include "x/b.h"\nint c(void);\nint b(void) { return c(); }',
        "c.c": last,
    }
    (tmp_path / "x").mkdir()
    for name, text in files.items():
        (tmp_path / "x" / name).write_text(text + "\n")
    run(["cc", "-I..", "-c", "a.c", "b.c", "c.c"], cwd=tmp_path / "x")
    way_there = ["x/a.c includes x/b.h", "x/b.c uses c"]
    assert cycles_in(tmp_path, ["x"], tmp_path) == [[*way_there, way_back] for way_back in expected]
