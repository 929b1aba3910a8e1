"""Includes point one way, as docs/architecture.md describes."""

import re
from pathlib import PurePath

from support import ROOT

PRELOAD = ["arch", "process", "stack", "record", "runtimes", "hooks", ""]
SYMBOLIZER = [
    "elf",
    "debug_files",
    "store",
    "jit",
    "profile",
    "symbols",
    "runtimes",
    "unwind",
    "analysis",
    "scan",
    "report",
    "",
]
RUNNER = ["collector", "scan", "results", "", "attach", "live", "bench", "compare"]
# A folder may include itself and those before it in its list.
ORDERS = [
    ["common", *(str(PurePath("preload", name)) for name in PRELOAD)],
    [
        "common",
        "base",
        *(str(PurePath("symbolizer", name)) for name in SYMBOLIZER),
        *(str(PurePath("runner", name)) for name in RUNNER),
    ],
]
# These two include nothing of the preload's.
PLACED_BY_HAND = {
    "preload/base.h": "preload/arch/base.h",
    "preload/memtrack.h": "preload/arch/memtrack.h",
}


def layer(path):
    """A folder with those inside it, which only common/ does not divide further."""
    folders = PurePath(PLACED_BY_HAND.get(str(path), path)).parent.parts
    return "/".join(folders[: 1 if folders[:1] == ("common",) else 2])


def test_each_file_includes_only_its_own_folder_and_earlier_ones():
    allowed = {name: order[: place + 1] for order in ORDERS for place, name in enumerate(order)}
    tops = {name.split("/")[0] for name in allowed}
    sources = [path.relative_to(ROOT) for top in tops for path in (ROOT / top).rglob("*.[chS]")]
    assert {layer(source) for source in sources} == set(allowed), "each folder needs a place in the order"
    against = [
        f"{source} includes {header}"
        for source in sources
        for header in re.findall(r'^\s*#\s*include\s+"(.*)"', (ROOT / source).read_text(), re.MULTILINE)
        if layer(header) not in allowed[layer(source)]
    ]
    assert against == []


def test_the_runner_sees_only_the_public_header_of_the_symbolizer():
    def included(*paths):
        text = "".join(path.read_text() for path in paths)
        return set(re.findall(r'^\s*#\s*include\s+["<](.*symbolizer/.*)[">]', text, re.MULTILINE))

    assert included(*(ROOT / "runner").rglob("*.[ch]")) == {"symbolizer/symbolizer.h"}
    assert included(ROOT / "symbolizer/symbolizer.h") == set()
