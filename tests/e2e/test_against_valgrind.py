"""Heap totals equal memcheck's, and the peak equals DHAT's."""

import re

import pytest

from support import ROOT, record, run, runtime, sample

ENV = {"LC_ALL": "C.UTF-8"}
# Valgrind and the preload each add variables, so these are programs that do not copy their environment.
COMMANDS = [
    ["sed", "-E", r"s/([a-z]+) ([a-z]+)/\2 \1/g", ROOT / "LICENSE"],
    ["find", ROOT / "samples", "-regex", r".*\.\(c\|js\)"],
    ["sort", "--parallel=1", "--buffer-size=1M", ROOT / "LICENSE"],
]


def valgrind(tool, command, pattern):
    """Returns the numbers that `pattern` captures in the tool's summary."""
    options = [f"--tool={tool}", "--run-libc-freeres=no", "--run-cxx-freeres=no"]
    summary = run([runtime("valgrind"), *options, *command], env=ENV).stderr
    match = re.search(pattern, summary.replace(",", ""), re.DOTALL)
    assert match, summary
    return [int(number) for number in match.groups()]


@pytest.mark.parametrize("command", COMMANDS, ids=lambda command: command[0])
def test_totals_equal_memcheck(command):
    expected = valgrind("memcheck", command, r"in use at exit: (\d+) .* (\d+) allocs \d+ frees (\d+) bytes")
    totals = record(command, env=ENV).json("--memory", "heap")["totals"]

    assert [totals["leaked_bytes"], totals["allocations"], totals["allocated_bytes"]] == expected


@pytest.mark.parametrize("name", ["leak", "two_phases"])
def test_peak_equals_dhat(name):
    [expected] = valgrind("dhat", [sample(name)], r"At t-gmax: (\d+) bytes")

    assert record([sample(name)], env=ENV).json("--memory", "heap")["totals"]["peak_bytes"] == expected
