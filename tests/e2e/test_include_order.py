"""Includes point one way, as docs/architecture.md describes."""

import re
from pathlib import PurePath

from support import ROOT

SYMBOLIZER = ["base", "modules", "jit", "profile", "unwind", "symbols", "analysis", "report", ""]
RUNNER = ["collector", "results", "", "bench", "compare"]
# A folder may include itself and those before it in its list.
ORDERS = [
    ["common", "preload"],
    [
        "common",
        *(str(PurePath("symbolizer", name)) for name in SYMBOLIZER),
        *(str(PurePath("runner", name)) for name in RUNNER),
    ],
]


def layer(path):
    """A folder with those inside it, which only the symbolizer and the runner divide further."""
    folders = PurePath(path).parent.parts
    return "/".join(folders[: 2 if folders and folders[0] in ("symbolizer", "runner") else 1])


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
