"""Runs each program in tests/cases, which states its exact results in its opening comment:

// build: FLAGS                    extra compiler flags
// plugin: OUT.so FLAGS            also build the source as this shared object
// exit: 0 | SIGKILL               how the program ends; it also prints "ok"
// expect: METRIC F1;F2;... = N    the sum over the stacks that hold these frames, in order
"""

import itertools
import shlex
import signal
from collections import defaultdict

import pytest

from programs.collectors import preload, with_and_without_collector
from support import ROOT, compile_program, record

SOURCES = sorted((ROOT / "tests/cases").glob("*.c*"))


def opening_comment(source):
    fields = defaultdict(list)
    for line in itertools.takewhile(lambda line: line.startswith("//"), source.read_text().splitlines()):
        key, _, value = line[2:].strip().partition(":")
        if key in ("build", "plugin", "exit", "expect"):
            fields[key].append(shlex.split(value))
    return fields


@with_and_without_collector
@pytest.mark.parametrize("source", SOURCES, ids=lambda source: source.stem)
def test_case(source, collector):
    case = opening_comment(source)
    for output, *flags in case["plugin"]:
        compile_program(source, "-D_GNU_SOURCE", "-shared", "-fPIC", *flags, output=output)
    program = compile_program(source, "-D_GNU_SOURCE", *itertools.chain(*case["build"]))
    [[end]] = case["exit"]
    status = -signal.Signals[end] if end.startswith("SIG") else int(end)

    profile = record([program], env=preload(collector), status=status)

    assert (profile.process.stdout, profile.process.stderr) == ("ok\n", "")
    expected = {(metric, frames): int(number) for metric, frames, _, number in case["expect"]}
    assert expected
    stacks = {metric: profile.stacks(metric) for metric in {metric for metric, _ in expected}}
    found = {(metric, frames): stacks[metric].total(*frames.split(";")) for metric, frames in expected}
    assert found == expected
    assert profile.json()["quality"]["events_lost"] == 0
