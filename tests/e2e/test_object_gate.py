"""`object_bytes`: what `memtrack bench` measures, and how `memtrack compare` gates on it."""

import json
import shutil
from pathlib import Path

import pytest

from support import BUILD, ROOT, run, runtime

PROGRAMS = ROOT / "tests/programs/node/objects"
BASIC = {"name": "b", "peak_bytes": 1, "leaked_bytes": 1, "allocated_bytes": 1, "allocations": 1}
ARRAY_BYTES = 8048


def bench(output, *arguments, status=0, **variables):
    command = [BUILD / "memtrack", "bench", "--rounds", "1", "-o", output, *arguments]
    run(command, env={name: str(value) for name, value in variables.items()}, status=status)
    return {one["name"]: one for one in json.loads(Path(output).read_text())["benchmarks"]}


def compare(*flags, status):
    command = [BUILD / "memtrack", "compare", "base.json", "head.json", "-f", "json", *flags]
    return json.loads(run(command, status=status).stdout)


def check_gate(command, unchanged_runs, **variables):
    bench("base.json", *command, KEEP=100, **variables)
    bench("head.json", *command, KEEP=110, **variables)
    for one in compare(status=1)["benchmarks"]:
        assert one["object_bytes"]["result"] == "regressed", one["name"]
        assert one["object_bytes"]["functions"][0]["function"].startswith(("buildIndex", "build_index")), one[
            "name"
        ]
    for _ in range(unchanged_runs):
        bench("head.json", *command, KEEP=100, **variables)
        assert {one["result"] for one in compare(status=0)["benchmarks"]} == {"unchanged"}


@pytest.mark.extended
@pytest.mark.parametrize(("users", "unchanged_runs"), [(30_000, 20), (100_000, 1), (300_000, 1)])
def test_a_tenth_more_objects_fails_a_command(users, unchanged_runs):
    check_gate(["--name", "b", "--", runtime("node22"), PROGRAMS / "gate.js"], unchanged_runs, USERS=users)


@pytest.mark.parametrize(
    ("python", "users", "unchanged_runs"),
    [
        ("py313", 10_000, 1),
        *(
            pytest.param(*case, marks=pytest.mark.extended)
            for case in [
                ("py313", 30_000, 20),
                ("py313", 300_000, 1),
                ("py39", 30_000, 1),
                ("py314t", 30_000, 1),
            ]
        ),
    ],
)
def test_a_tenth_more_python_objects_fails_a_command(python, users, unchanged_runs):
    script = ROOT / "tests/programs/python/gate.py"
    check_gate(["--name", "b", "--", runtime(python), script], unchanged_runs, USERS=users)


@pytest.mark.xdist_group("codspeed")
@pytest.mark.parametrize(
    ("sizes", "unchanged_runs"),
    [("1000", 0), pytest.param("1000,10000,100000", 3, marks=pytest.mark.extended)],
)
def test_a_tenth_more_objects_fails_a_suite(sizes, unchanged_runs):
    runtime("@codspeed/tinybench-plugin")
    shutil.copy(ROOT / "tests/programs/codspeed/index.mjs", ".")
    Path("node_modules").symlink_to(ROOT / "node_modules")
    run(["git", "init", "-q"])
    check_gate(["--", runtime("node"), "index.mjs"], unchanged_runs, SIZES=sizes)


@pytest.mark.parametrize(
    "node", ["node20", "node26", *(pytest.param(f"node{n}", marks=pytest.mark.extended) for n in (22, 24))]
)
def test_a_region_counts_what_it_holds_and_no_garbage(node):
    results = bench("head.json", "--name", "b", "--", runtime(node), PROGRAMS / "regions.js")
    assert results["b::held"]["object_bytes"] == pytest.approx(100 * ARRAY_BYTES, rel=0.04)
    assert results["b::garbage"]["object_bytes"] < 3 * ARRAY_BYTES
    assert results["b"]["object_bytes"] > results["b::held"]["object_bytes"]


def test_measuring_objects_moves_no_other_figure():
    command = ["--name", "b", "--", runtime("node"), PROGRAMS / "gate.js"]
    measured = bench("head.json", *command, USERS=1000, KEEP=100)["b"]
    left_out = bench("base.json", "--objects", "off", *command, USERS=1000, KEEP=100)["b"]
    assert left_out["object_bytes"] is None
    assert measured["object_bytes"] > 100_000
    for key in ("peak_bytes", "leaked_bytes", "allocated_bytes", "allocations"):
        assert measured[key] == pytest.approx(left_out[key], rel=0.005), key


def test_a_native_program_has_no_such_figure_and_no_extra_round():
    assert bench("head.json", "--name", "b", "--", "sh", "-c", "echo >> runs")["b"]["object_bytes"] is None
    assert Path("runs").read_text() == "\n"


def write(name, **keys):
    Path(name).write_text(json.dumps({"format_version": 1, "benchmarks": [BASIC | keys]}))


@pytest.mark.parametrize(
    ("base", "head", "warning"),
    [
        ({}, {"object_bytes": 10**6}, "only the head measured it"),
        ({"object_bytes": 10**6}, {"object_bytes": None}, "only the base measured it"),
        ({"object_bytes": 1}, {"object_bytes": 10**6, "methods": {"object_bytes": "x"}}, "different ways"),
        ({}, {"budgets": {"object_bytes": 1}}, "a budget for `objects`, which was not measured"),
    ],
)
def test_what_was_not_measured_alike_is_left_out_and_said(base, head, warning):
    write("base.json", **base)
    write("head.json", **head)
    comparison = compare(status=0)
    assert comparison["benchmarks"][0]["result"] == "unchanged"
    assert [warning in text for text in comparison["warnings"]] == [True]


def test_objects_have_limits_of_their_own():
    write("base.json", object_bytes=100_000)
    write("head.json", object_bytes=110_000)
    assert compare(status=1)["benchmarks"][0]["object_bytes"]["floor"] == 8192
    compare("--threshold", "objects=11", status=0)
    compare("--floor", "objects=10k", status=0)
    write("head.json", object_bytes=100_000, budgets={"object_bytes": 99_999})
    assert compare(status=1)["benchmarks"][0]["result"] == "over_budget"
