"""Records and reads profiles, the way a user does."""

import json
from dataclasses import dataclass
from pathlib import Path

from .commands import Process, run
from .paths import BUILD, LIBRARY, SYMBOLIZE
from .stacks import Stacks


@dataclass
class Profile:
    folder: Path
    process: Process  # the recorded command

    def symbolize(self, *options):
        """Returns what memtrack-symbolize prints on stdout."""
        return run([SYMBOLIZE, self.folder, *options]).stdout

    def stacks(self, metric, *options):
        return Stacks.parse(self.symbolize("--format", "folded", "-o", "-", "--metric", metric, *options))

    def inspect(self, *options):
        return run([BUILD / "memtrack", "inspect", self.folder, *options]).stdout

    def json(self, *options):
        return json.loads(self.symbolize("--format", "json", "-o", "-", *options))

    def paths(self, *options):
        """From the name of each top site to what keeps it, or None."""
        return {site["name"]: site["retained_by"] for site in reversed(self.json(*options)["top_sites"])}

    def exact_totals(self, *options):
        """Those that are the same in every run of a program."""
        totals = self.json(*options)["totals"]
        return {key: value for key, value in totals.items() if key not in ("resident_bytes", "lost_bytes")}


def record(command, *, env=None, stdin=None, status=0):
    """Runs a command in the current folder with plain LD_PRELOAD. The options are those of `run`."""
    env = {"LD_PRELOAD": LIBRARY, **(env or {})}
    process = run(command, env=env, stdin=stdin, status=status)
    return Profile(Path(env.get("MEMTRACK_OUTPUT", "profile")).absolute(), process)
