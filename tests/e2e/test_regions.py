"""Regions, from memtrack.h, the Python module and its pytest marker, and the Node module."""

import json
import re
from pathlib import Path

import pytest

from support import BUILD, ROOT, SYMBOLIZE, Profile, record, run, runtime

PROGRAMS = ROOT / "tests/programs/regions"
MEMTRACK = BUILD / "memtrack"
MODULES = BUILD / "share/memtrack"
FIGURES = ("peak_bytes", "leaked_bytes", "allocated_bytes", "allocations")
EXPECTED = {
    "plain": (7000, 300, 7300, 2),
    "replace": (10_000, 0, 60_000, 1),
    "repeated": (3000, 6000, 6000, 3),
    "outer": (2100, 634, 2634, 5),
    "in/ner": (2000, 34, 2034, 3),
    "threads": (8080, 8080, 8080, 2),
    "child": (9000, 0, 9000, 1),
    "paused": (600, 60, 660, 2),
    "empty": (0, 0, 0, 0),
    "unended": (11, 11, 11, 1),
}


def figures(totals):
    return tuple(totals[name] for name in FIGURES)


def build(*flags):
    strict = ["-Wall", "-Wextra", "-Werror", "-pedantic", "-pthread", "-D_POSIX_C_SOURCE=200809L"]
    run(
        [
            "cc",
            "-O2",
            "-g",
            "-fno-builtin",
            "-fno-inline",
            *strict,
            *flags,
            PROGRAMS / "regions.c",
            "-o",
            "regions",
        ]
    )
    return Path("regions").absolute()


def run_recorded(*command, status=0):
    process = run([MEMTRACK, "run", "--", *command], env={"PYTHONDONTWRITEBYTECODE": 1}, status=status)
    return Profile(Path("profile").absolute(), process)


@pytest.mark.parametrize(
    "flags", ["-std=c11", "-std=c89", "-x c++", "-fno-pie -no-pie", "-D_FORTIFY_SOURCE=2"]
)
def test_header(flags):
    program = build(*flags.split())
    assert run([program]).stdout == "active 0, errno kept 1\n"
    profile = record([program])
    assert profile.process.stdout == "active 1, errno kept 1\n"
    assert {name: figures(profile.json("--region", name)["totals"]) for name in EXPECTED} == EXPECTED


def test_region_has_only_its_own_stacks():
    profile = record([build()])
    stacks = profile.stacks("leaked", "--region", "threads")
    assert (stacks.total("worker"), stacks.total("main"), stacks.total()) == (8000, 80, 8080)
    assert "had freed 50000 bytes" in json.dumps(profile.json("--region", "replace"))


def test_unknown_region():
    record([build()])
    message = run([SYMBOLIZE, "profile", "--region", "plian"], status=2).stderr
    assert 'no region "plian"; it has plain, replace' in message


def test_run_without_regions():
    record(["/bin/ls"])
    assert "has no regions" in run([SYMBOLIZE, "profile", "--region", "plain"], status=2).stderr


@pytest.mark.parametrize(
    ("bounds", "expected"),
    [
        (["--from", "1us", "--to", "3600s"], EXPECTED["repeated"]),
        (["--from", "3600s"], (0, 0, 0, 0)),
        (["--to", "1us"], (0, 0, 0, 0)),
    ],
)
def test_region_within_bounds(bounds, expected):
    assert figures(record([build()]).json("--region", "repeated", *bounds)["totals"]) == expected


def test_regions_are_results_of_bench():
    run([MEMTRACK, "bench", "--name", "all", "-o", "results.json", "--", build()])
    results = {
        one["name"]: figures(one) for one in json.loads(Path("results.json").read_text())["benchmarks"]
    }
    del results["all"]
    assert results == {f"all::{name}": values for name, values in EXPECTED.items()}


def test_python_module():
    command = [runtime("py313"), "-B", PROGRAMS / "blocks.py"]
    assert run(command, env={"PYTHONPATH": MODULES / "python"}).stdout == "False\n"
    profile = run_recorded(*command)
    assert profile.process.stdout == "True\n"

    def loaded(metric, region):
        return profile.stacks(metric, "--region", region).total("load")

    # A bytearray has one more byte, for a terminator.
    assert loaded("peak", "größe") == 3_000_001
    assert loaded("leaked", "größe") == 1_000_001
    assert loaded("allocated", "größe") == 4_000_002
    assert loaded("allocated", "raises") == 2_000_001


def pytest_command():
    Path("test_limits.py").write_text((PROGRAMS / "limits.py").read_text())
    return [runtime("py313"), "-B", "-m", "pytest", "-q", "--strict-markers", "-p", "no:cacheprovider"]


def test_marker_fails_only_the_test_over_its_limit():
    output = run_recorded(*pytest_command(), status=1).process.stdout
    assert "1 failed, 2 passed in" in output
    assert "FAILED test_limits.py::test_over" in output
    assert re.search(
        r"over the limit of 10,000,000\n +20,000,001 bytes in build_table \(.*test_limits.py:7\)", output
    )


def test_marker_warns_without_memtrack():
    output = run(pytest_command(), env={"PYTHONPATH": MODULES / "python"}).stdout
    assert "3 passed, 2 warnings" in output
    assert "memory_limit is checked only under `memtrack run`" in output


@pytest.mark.parametrize("node", ["node", "node26"])
def test_node_module(node):
    command = [runtime(node), PROGRAMS / "blocks.js"]
    assert run(command, env={"NODE_PATH": MODULES / "node"}).stdout == "false\n"
    profile = run_recorded(*command)
    assert profile.process.stdout == "true\n"
    sizes = {"sync": 3, "async": 5, "throws": 1, "rejects": 1, "paused": 2}
    for region, megabytes in sizes.items():
        stacks = profile.stacks("allocated", "--region", region, "--memory", "heap", "--all-frames")
        large = [size for size in stacks.holding("load").values() if size >= 1_000_000]
        assert large == [megabytes * 1_000_000], region
