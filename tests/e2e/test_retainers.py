"""What keeps each site's memory alive, as the scan at exit finds it."""

import re
import subprocess
from pathlib import Path

import pytest

from support import BUILD, ROOT, compile_program, record, runtime
from support.installing import in_namespace
from support.marks import quick_only
from support.profiles import Profile
from support.runtimes import PYTHONS

PROGRAMS = ROOT / "tests/programs/retainers"
SCAN = {"MEMTRACK_RETAINERS": "1"}
NODES = quick_only(["node20", "node26"], ["node", "node20", "node22", "node24", "node26"])
FORMATS = ["text", "html", "svg", "folded", "json", "speedscope", "massif"]


def paths_of_makers(profile):
    sites = profile.json("--at", "end")["top_sites"]
    makers = [site for site in sites if site["name"].startswith("make") and "/kept." in site["file"]]
    return {site["name"]: " > ".join(site["retained_by"]) for site in makers}


def test_native_paths():
    profile = record([compile_program(PROGRAMS / "kept.cpp", "-pthread")], env=SCAN)

    assert paths_of_makers(profile) == {
        "make_payload": "store::tables (kept) > store::Cache > block from make_payload",
        "make_last": "chain (kept) > block from make_node > block from make_last",
        "make_node": "chain (kept) > block from make_node",
        "make_local": "frame of work (thread worker) > block from make_local",
        "make_of_thread": "scratch (thread-local) > block from make_of_thread",
        "make_shared": "most (kept) > block from make_shared",
    }
    summary = profile.json()
    assert {site["name"]: site["retained_share"] for site in summary["top_sites"]}["make_shared"] == 0.75
    first, second = summary["scan"]["roots"][:2]
    assert (first["name"], first["value"]) == ("store::tables (kept)", 1_000_016)
    assert [(site["name"], site["value"]) for site in second["sites"]] == [
        ("make_last", 900_000),
        ("make_node", 1001 * 16),
    ]
    text = profile.symbolize("-f", "text")
    assert re.search(r"make_shared .*\n +kept by  most \(kept\) → block from make_shared  \(75\.0%\)\n", text)
    assert re.search(
        r"Roots that keep most alive.*\n +976\.6 KiB  store::tables \(kept\)\n.* make_payload", text
    )


def test_a_stripped_program_gets_no_wrong_name():
    profile = record([compile_program(PROGRAMS / "kept.cpp", "-pthread", "-s")], env=SCAN)

    assert profile.json()["top_sites"][0]["retained_by"][0] == "[a global] (kept)"


def test_a_scan_changes_no_total():
    command = [compile_program(PROGRAMS / "kept.cpp", "-pthread")]
    plain = record(command, env={"MEMTRACK_OUTPUT": "plain"})

    assert record(command, env=SCAN).exact_totals() == plain.exact_totals()


@pytest.mark.parametrize("node", NODES)
def test_js_paths(node):
    profile = record([runtime(node), PROGRAMS / "kept.mjs"], env=SCAN)

    assert paths_of_makers(profile) == {
        "makeExported": "exported (kept.mjs) > Array",
        "makePrivate": "store (kept.mjs) > Store > #rows > Set > Array",
        "makeKeyed": "byToken (kept.mjs) > [key]",
        "makeWeak": "keys (kept.mjs) > Array > Object > [its value in a WeakMap]",
        "makeLinked": "head (kept.mjs) > Link > load",
        "makeGlobal": "history (global) > Array",
        "makeHeard": "bus (kept.mjs) > EventEmitter > _events > [key] > Array > closure listen > context",
        "makeBuffer": "uploads (kept.mjs) > Map > Object > body > Buffer > ArrayBuffer",
    }
    assert profile.json()["warnings"] == []


@pytest.mark.parametrize(
    ("ending", "status"),
    [("", 0), ("process.exit(3)", 3), ("throw new Error()", 1)],
    ids=["end", "exit", "error"],
)
def test_each_way_that_node_ends(ending, status):
    Path("app.js").write_text(
        "const kept = [];\nconst keep = () => kept.push(new Array(2000).fill(0));\n"
        f"setImmediate(() => {{ for (let n = 0; n < 1000; n++) keep(); {ending} }});\n"
    )
    profile = record([runtime("node24"), "app.js"], env=SCAN, status=status)

    assert profile.paths("--at", "end")["keep"] == ["kept (app.js)", "Array"]


@pytest.mark.parametrize("node", NODES)
def test_the_variables_of_a_function_that_had_finished(node):
    Path("app.js").write_text(
        "const size = 2000;\nfunction main() {\n  const rows = [];\n"
        "  const keep = () => rows.push(new Array(size).fill(0));\n"
        "  for (let n = 0; n < 1000; n++) keep();\n}\nmain();\n"
    )
    profile = record([runtime(node), "app.js"], env=SCAN)

    path = profile.paths("--at", "end")["keep"]
    assert path == ["[a function that had finished]", "function keep", "rows", "Array"]


def test_the_heap_snapshot_is_no_part_of_the_programs_memory():
    command = [runtime("node22"), ROOT / "tests/bench/heaps/records.js", 20]
    plain, scanned = (record(command, env={"MEMTRACK_RETAINERS": on, "MEMTRACK_OUTPUT": on}) for on in "01")

    for key in ("peak_bytes", "resident_bytes"):
        assert scanned.json()["totals"][key] == pytest.approx(plain.json()["totals"][key], rel=0.25)
    assert scanned.json()["scan"]["roots"][0]["name"] == "records (records.js)"


@pytest.mark.parametrize("python", quick_only(["py39", "py312", "py313t", "py315"], PYTHONS))
def test_python_paths(python):
    profile = record([runtime(python), PROGRAMS / "kept.py"], env=SCAN)

    assert paths_of_makers(profile) == {
        "make_attribute": "sessions (kept.py) > dict > Session > history",
        "make_slot": "uploads (kept.py) > dict > list > Upload > title",
        "make_buffer": "uploads (kept.py) > dict > list > Upload > body",
        "make_captured": "handlers (kept.py) > list > function on_failure.<locals>.<lambda> > rows > str",
        "make_linked": "head (kept.py) > Link > load",
        "make_local": "pending (local of work) > list > str",
        "make_of_class": "Session (kept.py) > seen > deque > str",
    }
    assert (profile.process.stdout, profile.process.stderr) == ("", "")


def test_a_numpy_array_leads_to_its_data():
    Path("job.py").write_text(
        "import numpy\ndef load():\n    return numpy.ones(2_000_000)[5:]\nframes = {'a': load()}\n"
    )
    profile = record([runtime("py313"), "job.py"], env=SCAN)

    assert profile.paths()["load"] == ["frames (job.py)", "dict", "ndarray"]


def test_python_that_ends_abruptly_gets_the_native_scan_and_says_so():
    summary = record([runtime("py313"), "-c", "import os; os._exit(0)"], env=SCAN).json()

    assert summary["totals"]["lost_bytes"] is not None
    assert any("ended without its runtime's own exit" in warning for warning in summary["warnings"])


def contents(path):
    """Its bytes, and those of every zstd frame in it."""
    data = path.read_bytes()
    yield data
    for frame in re.finditer(rb"\x28\xb5\x2f\xfd", data):
        yield subprocess.run(
            [runtime("zstd"), "-dc"], input=data[frame.start() :], capture_output=True
        ).stdout


@pytest.mark.parametrize(
    "command",
    [["node20", "secrets.js"], ["node26", "secrets.js"], ["py39", "secrets.py"], ["py313", "secrets.py"]],
    ids=lambda command: command[0],
)
def test_no_secret_reaches_the_profile_or_a_report(command):
    secret = "hunter" + "2xyzzy"
    env = SCAN | {"SECRET": secret, "MEMTRACK_KEEP_RAW": "1"}
    profile = record([runtime(command[0]), PROGRAMS / command[1]], env=env)

    assert any(root["name"].startswith("held (") for root in profile.json()["scan"]["roots"])
    (scan,) = profile.folder.glob("runs/1/scan-*")
    assert any(b"[key]" in data for data in contents(scan)), "the search would not see into this file"
    for name in FORMATS:
        Path(f"profile/report.{name}").write_text(profile.symbolize("-f", name, "-o", "-"))
    files = [path for path in profile.folder.rglob("*") if path.is_file() and "modules" not in path.parts]
    assert [path for path in files if any(secret.encode() in data for data in contents(path))] == []


def scan_under_limit(left_mib, *command):
    """The cgroup's files are made up."""
    is_old = ":memory:" in Path("/proc/self/cgroup").read_text()
    limit, usage = (
        ("memory/memory.limit_in_bytes", "memory/memory.usage_in_bytes")
        if is_old
        else ("memory.max", "memory.current")
    )
    script = (
        "mount -t tmpfs none /sys/fs/cgroup; mkdir /sys/fs/cgroup/memory;"
        f"echo {1000 << 20} > /sys/fs/cgroup/{limit};"
        f"echo {(1000 - left_mib) << 20} > /sys/fs/cgroup/{usage};"
        '"$@"'
    )
    in_namespace(script, BUILD / "memtrack", "run", "--retainers", "1", "--no-report", "--", *command)
    return Profile(Path("profile"), None).json()


@pytest.mark.parametrize("left_mib", [10, 40], ids=["at once", "on the way"])
def test_near_the_memory_limit_the_scan_is_skipped(left_mib):
    summary = scan_under_limit(left_mib, compile_program(ROOT / "tests/bench/heaps/records.c"), 50)

    assert (summary["scan"], summary["totals"]["lost_bytes"]) == (None, None)
    assert any("was not scanned, because it is near its memory limit" in w for w in summary["warnings"])


def test_without_room_for_a_heap_snapshot_the_native_scan_remains():
    summary = scan_under_limit(200, runtime("node22"), ROOT / "tests/bench/heaps/records.js", 20)

    assert summary["totals"]["lost_bytes"] is not None
    assert any("leaves no room for a heap snapshot" in warning for warning in summary["warnings"])
    assert summary["top_sites"][0]["retained_by"] == ["[no reference found]"]


def test_a_process_that_is_being_debugged_is_left_alone():
    Path("traced.c").write_text("""
        #include <sys/ptrace.h>
        #include <sys/wait.h>
        #include <stdlib.h>
        #include <unistd.h>
        int main(void) {
            int status;
            if (!fork()) exit(ptrace(PTRACE_TRACEME, 0, 0, 0) ? 1 : 7);
            wait(&status);
            return WEXITSTATUS(status);
        }
    """)
    summary = record([compile_program("traced.c")], env=SCAN, status=7).json()

    assert any(re.search(r"because process \d+ traces it already", w) for w in summary["warnings"])
    assert summary["totals"]["lost_bytes"] is None
