"""`lost`: native blocks that nothing points to, as memcheck has them, and the gates on it."""

import json
import re
from pathlib import Path

import pytest

from support import BUILD, ROOT, SYMBOLIZE, Profile, compile_program, record, run, runtime
from support.collectors import preload
from workloads.leaky import LEAKY_COMMANDS, LEAKY_ENV, prepare_leaky

MEMTRACK = BUILD / "memtrack"
PROGRAMS = ROOT / "tests/programs/retainers"
SCAN = {"MEMTRACK_RETAINERS": "1"}
BELOW = "[hangs on a lost block]"
LOST_BYTES = {
    "owner": 64 + 1000 * 40,
    "heap": 100 * 100,
    "stack": 500 * 24,
    "threads": 3000 + 500 * 24,
    "exit": 500 * 24,
    "seeming": 0,
    "hidden": 0,
}


def lost_program(*flags):
    return compile_program(PROGRAMS / "lost.c", f"-I{ROOT}", "-pthread", *flags)


def memcheck(command, env=None):
    summary = run([runtime("valgrind"), "--leak-check=full", *command], env=env).stderr.replace(",", "")
    assert "HEAP SUMMARY" in summary
    return sum(map(int, re.findall(r"(?:definitely|indirectly) lost: (\d+)", summary)))


@pytest.mark.parametrize("level", ["-O0", "-O2"])
@pytest.mark.parametrize("way", LOST_BYTES)
def test_each_way_of_losing_blocks(way, level):
    command = [lost_program(level), way]
    lost = record(command, env=SCAN).json()["totals"]["lost_bytes"]

    assert lost == LOST_BYTES[way]
    if level == "-O2":
        assert lost == pytest.approx(memcheck(command), rel=0.01)


@pytest.mark.parametrize("name", LEAKY_COMMANDS)
def test_real_programs_lose_what_memcheck_says(name):
    prepare_leaky(Path.cwd())
    lost = record(LEAKY_COMMANDS[name], env=LEAKY_ENV | SCAN).json()["totals"]["lost_bytes"]

    assert lost == pytest.approx(memcheck(LEAKY_COMMANDS[name], LEAKY_ENV), rel=0.01)
    assert bool(lost) == (name in ("perl", "sort", "as", "ld"))


def test_heads_are_apart_from_what_hangs_on_them():
    profile = record([lost_program(), "owner"], env=SCAN)

    stacks = profile.stacks("lost")
    assert (stacks.total("lose_owner"), stacks.total("make_list", BELOW), stacks.total(BELOW)) == (
        40_064,
        40_000,
        40_000,
    )
    sites = profile.json("--metric", "lost")["top_sites"]
    assert [(site["name"], site["value"], site["head_bytes"], site["retained_by"]) for site in sites] == [
        ("make_list", 40_000, 0, ["[lost]", "block from lose_owner", "block from make_list"]),
        ("lose_owner", 64, 64, ["[lost]", "block from lose_owner"]),
    ]
    assert re.search(
        r"nothing points to\n +64 B +0\.2%  lose_owner .*\n\n"
        r"Lost with them.*\n +39\.1 KiB +99\.8%  make_list",
        profile.symbolize("-f", "text"),
    )


def test_a_forked_child_is_scanned_through_its_parents_blocks():
    summary = record([lost_program(), "fork"], env=SCAN).json()

    assert [process["totals"]["lost_bytes"] for process in summary["processes"]] == [0, LOST_BYTES["owner"]]
    assert {site["name"]: site["retained_by"] for site in summary["top_sites"]}["forked"][0] == "kept (lost)"


def test_lost_with_another_allocator():
    jemalloc = run(["cc", "-print-file-name=libjemalloc.so.2"]).stdout.strip()
    profile = record([lost_program("-Wl,--no-as-needed", jemalloc), "heap"], env=SCAN)

    assert profile.stacks("lost").total("stale_in_heap") == LOST_BYTES["heap"]


@pytest.mark.parametrize(
    ("env", "reason"),
    [
        (
            SCAN | {"MEMTRACK_SAMPLE": "1k"},
            "the run was sampled, so the blocks that were not sampled are unknown",
        ),
        ({}, "no process was scanned. Record with --retainers 1"),
    ],
    ids=["sampled", "not scanned"],
)
def test_lost_is_refused_with_the_reason(env, reason):
    profile = record([lost_program(), "owner"], env=env)

    assert reason in run([SYMBOLIZE, "profile", "--metric", "lost"], status=2).stderr
    assert profile.json()["totals"]["lost_bytes"] is None


def test_without_a_collector_the_report_says_so():
    summary = record([lost_program(), "owner"], env=SCAN | preload(collector=False)).json()

    assert summary["totals"]["lost_bytes"] is None
    assert any("not scanned at its exit, because the run had no collector" in w for w in summary["warnings"])


@pytest.mark.parametrize("place", [12, -12], ids=["header", "forest"])
def test_a_damaged_scan_is_left_out(place):
    profile = record([lost_program(), "owner"], env=SCAN)
    before = profile.exact_totals()
    (scan,) = profile.folder.glob("runs/1/scan-*")
    content = bytearray(scan.read_bytes())
    content[place] ^= 0x55
    scan.write_bytes(content)

    assert profile.json()["totals"]["lost_bytes"] is None
    assert any("is damaged, so that scan is left out" in warning for warning in profile.json()["warnings"])
    assert profile.exact_totals() == before


@pytest.mark.parametrize(
    "command",
    [["node20", "kept.mjs"], ["node26", "kept.mjs"], ["py313", "kept.py"], ["py313t", "kept.py"]],
    ids=lambda command: command[0],
)
def test_a_clean_script_loses_nothing(command):
    stacks = record([runtime(command[0]), PROGRAMS / command[1]], env=SCAN).stacks("lost")

    assert [stack for stack in stacks if any(command[1] in frame for frame in stack)] == []


def bench(output, *arguments, status=0):
    return run([MEMTRACK, "bench", "--rounds", "1", "-o", output, *arguments], status=status)


def test_compare_fails_on_more_lost_bytes_and_names_the_function():
    program = lost_program()
    for name, way in {"base.json": "seeming", "head.json": "stack"}.items():
        bench(name, "--retainers", "1", "--name", "job", "--", program, way)

    assert json.loads(Path("head.json").read_text())["benchmarks"][0]["lost_bytes"] == LOST_BYTES["stack"]
    limits = ["--floor", "1m", "--floor", "allocations=1000", "--floor", "lost=1k"]
    said = run([MEMTRACK, "compare", *limits, "base.json", "head.json"], status=1).stdout
    assert "lost" in said
    assert "stale_on_stack" in said
    run([MEMTRACK, "compare", "head.json", "head.json"])


def test_a_budget_for_lost_switches_the_scan_on_and_never_passes_blind():
    program = lost_program()
    for way, options, status in [("seeming", [], 0), ("stack", [], 1), ("seeming", ["--sample", "1k"], 2)]:
        config = {"benchmarks": [{"name": "job", "command": [str(program), way], "budgets": {"lost": 0}}]}
        Path("memtrack.yml").write_text(json.dumps(config))
        said = bench("head.json", *options, status=status)
    assert "its budget for `lost` cannot be checked, because the run was sampled" in said.stderr


MARKED = """
import ctypes
import pytest

libc = ctypes.CDLL(None)
libc.strdup.restype = None
libc.strdup(b"before the tests" * 1000)
kept = []

def copy_all():
    for _ in range(100):
        libc.strdup(b"x" * 999)

@pytest.mark.memory_limit(lost=0)
def test_clean():
    kept.append(bytearray(1_000_000))

@pytest.mark.memory_limit(lost="10 kB")
def test_leaky():
    copy_all()
"""


def test_the_marker_fails_a_test_that_loses_blocks():
    Path("test_marked.py").write_text(MARKED)
    pytest_run = [runtime("py313"), "-B", "-m", "pytest", "-q", "--strict-markers", "-p", "no:cacheprovider"]
    output = run([MEMTRACK, "run", "--no-report", "--", *pytest_run], status=1).stdout

    assert "1 failed, 1 passed in" in output
    found = re.search(r"lost memory of ([\d,]+) bytes is over the limit of 10,000\n.* in copy_all", output)
    assert 90_000 <= int(found[1].replace(",", "")) <= 100_000
    region = Profile(Path("profile"), None).json("--region", "test_marked.py::test_clean")
    assert region["totals"]["lost_bytes"] == 0
