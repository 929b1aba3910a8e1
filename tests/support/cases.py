"""The programs in tests/cases. Each states its exact results in its opening comment:

// build: FLAGS                    extra compiler flags
// plugin: OUT.so FLAGS            also build the source as this shared object
// exit: 0 | SIGKILL               how the program ends; it also prints "ok"
// expect: METRIC F1;F2;... = N    the sum over the stacks that hold these frames, in order
// expect on glibc: ...            the same, but not on musl
// not on musl: REASON             the program cannot be built there
"""

import itertools
import shlex
import signal
from collections import defaultdict

from .commands import compile_program
from .paths import ROOT


class Case:
    def __init__(self, source):
        self.source = source
        self.name = source.stem
        self._fields = defaultdict(list)
        for line in itertools.takewhile(lambda line: line.startswith("//"), source.read_text().splitlines()):
            key, _, value = line[2:].strip().partition(":")
            if key in ("build", "plugin", "exit", "expect", "expect on glibc", "not on musl"):
                self._fields[key].append(shlex.split(value))
        # musl-gcc has no C++ library.
        self.suits_musl = source.suffix == ".c" and not self._fields["not on musl"]
        [[end]] = self._fields["exit"]
        self.status = -signal.Signals[end] if end.startswith("SIG") else int(end)

    def __str__(self):
        return self.name

    def build(self, compiler=compile_program):
        """Builds into the current folder, and returns the program's path."""
        for output, *flags in self._fields["plugin"]:
            compiler(self.source, "-D_GNU_SOURCE", "-shared", "-fPIC", *flags, output=output)
        return compiler(self.source, "-D_GNU_SOURCE", *itertools.chain(*self._fields["build"]))

    def check(self, profile, on_musl=False):
        assert (profile.process.stdout, profile.process.stderr) == ("ok\n", "")
        lines = self._fields["expect"] + ([] if on_musl else self._fields["expect on glibc"])
        expected = {(metric, frames): int(number) for metric, frames, _, number in lines}
        assert expected
        stacks = {metric: profile.stacks(metric) for metric in {metric for metric, _ in expected}}
        found = {(metric, frames): stacks[metric].total(*frames.split(";")) for metric, frames in expected}
        assert found == expected
        assert profile.json()["quality"]["events_lost"] == 0


CASES = {source.stem: Case(source) for source in sorted((ROOT / "tests/cases").glob("*.c*"))}
