"""A runtime is named only in its own folders, and in one list on each side."""

import re

import pytest

from support import ROOT

SIDES = ["preload", "symbolizer"]
CHECKED = [*SIDES, "common", "base"]
# By the name of the folders. A node of a tree or of the DOM, and the verb "go", are no runtimes.
NAMES = {
    "node": r"(?i:v8|javascript|nodejs|libnode|libuv|node_modules)|(?<!\| )\bNode\b(?! \d\b)|\bJS\b|_JS\b"
    r"|\buv_|\"(node|js)\b|\bnode::|\b(is|runs)_node\b",
    "python": r"(?i:[pc]ython)|\b_?Py[A-Z_]|\bpy::|-packages\b",
    "jvm": r"(?i:jvm|hotspot|java(?!script))|\bJNI",
    "bun": r"(?i:(?<![a-z])bun(?![a-z]))",
    "deno": r"(?i:(?<![a-z])deno(?![a-z]))",
    "ruby": r"(?i:ruby)",
    "go": r"\bGo\b|(?i:golang|cgo)",
    "dotnet": r"\.NET\b|(?i:dotnet|coreclr)",
}
LISTS = {f"{side}/runtimes/list.h" for side in SIDES}
EXCEPTIONS = {
    # MEMTRACK_V8_FLAGS and MEMTRACK_PYTHON_OBJECTS are released names. They stand in the one table of
    # settings, which also makes the runner's flags and help.
    "common/settings.c": {"node", "python"},
    "common/settings.h": {"node", "python"},
    # Where installed files lie is a fact about folders, needed before any runtime is detected.
    "preload/process/module_files.c": {"node", "python"},
}
# The advice for these two is to run the program with Node.
EXCEPTIONS |= {f"symbolizer/runtimes/{name}/{name}.c": {"node"} for name in ("bun", "deno")}


def strays(root):
    """The runtimes that each file names outside their folders, comments included."""
    found = {}
    for path in sorted(path for top in CHECKED for path in (root / top).rglob("*") if path.is_file()):
        name = str(path.relative_to(root))
        text = path.read_text()
        named = {
            runtime
            for runtime, pattern in NAMES.items()
            if f"/runtimes/{runtime}/" not in name
            and re.search(rf"{pattern}|runtimes/{runtime}/|\b{runtime}_runtime\b", text)
        }
        if named and name not in LISTS:
            found[name] = named
    return found


def test_no_runtime_is_named_outside_its_folders():
    assert strays(ROOT) == EXCEPTIONS


@pytest.mark.parametrize("side", SIDES)
def test_the_list_has_each_folder_and_the_check_knows_it(side):
    folder = ROOT / side / "runtimes"
    listed = re.findall(r"^\s*(?:RUNTIME|X)\((\w+)\)", (folder / "list.h").read_text(), re.MULTILINE)
    assert sorted(listed) == sorted(path.name for path in folder.iterdir() if path.is_dir())
    assert set(listed) <= set(NAMES)


@pytest.mark.parametrize(
    ("name", "text", "runtime"),
    [
        ("symbolizer/unwind/walker.c", "if (process->runs_v8) step();", "node"),
        ("symbolizer/report/json.c", '#include "symbolizer/runtimes/node/scripts.h"', "node"),
        ("preload/hooks/pages.c", 'symbol_find("PyMem_Malloc");', "python"),
        ("common/run.h", "/* As the JVM does. */", "jvm"),
        ("symbolizer/runtimes/node/node.c", "bool is_python;", "python"),
    ],
)
def test_the_check_finds_a_stray_name(tmp_path, name, text, runtime):
    (tmp_path / name).parent.mkdir(parents=True)
    (tmp_path / name).write_text(text)
    assert strays(tmp_path) == {name: {runtime}}
