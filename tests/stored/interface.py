"""Lists what a script can rely on in a built checkout, one fact to a line.

At a release, `python3 tests/stored/interface.py CHECKOUT > tests/stored/interface-N.txt` stores the list.
"""

import json
import re
import subprocess
import sys
import tempfile
from pathlib import Path

HERE = Path(__file__).parent.absolute()


def output(*command, **options):
    return subprocess.run(command, capture_output=True, text=True, check=False, **options).stdout


def flags(build):
    names = re.findall(r"^  ([a-z]+)  ", output(build / "memtrack", "--help"), re.M)
    for command in [["memtrack-symbolize"], *(["memtrack", name] for name in names)]:
        text = output(build / command[0], *command[1:], "--help")
        for short, flag, values in re.findall(r"^  (?:(-\w), )?(--[\w-]+)(?:=(\S+))?", text, re.M):
            start = f"flag {' '.join(command)}"
            yield from (f"{start} {each}" for each in (short, flag) if each)
            yield from (
                f"{start} {flag} {each}" for each in values.split("|") if each.islower() or each.isdigit()
            )


def functions(root, build):
    symbols = output("nm", "--dynamic", "--defined-only", build / "libmemtrack.so")
    yield from (f"symbol {name}" for name in re.findall(r" [TW] (\S+)", symbols))
    header = (build / "include/memtrack.h").read_text()
    yield from (f"c {name}" for name in re.findall(r"\b(memtrack_\w*[a-z])\(", header))
    python = output(
        sys.executable,
        "-B",
        "-c",
        "import memtrack; print(*memtrack.__all__)",
        cwd=build / "share/memtrack/python",
    )
    yield from (f"python {name}" for name in python.split())
    node = output(
        "node", "-p", "Object.keys(require('./memtrack')).join(' ')", cwd=build / "share/memtrack/node"
    )
    yield from (f"node {name}" for name in node.split())
    inputs = (root / "action.yml").read_text().partition("\ninputs:")[2].partition("\nruns:")[0]
    yield from (f"action {name}" for name in re.findall(r"^  ([\w-]+):", inputs, re.M))


def keys(path, value):
    if isinstance(value, dict):
        for key, each in value.items():
            yield from keys(f"{path}.{key}", each)
    elif isinstance(value, list):
        for each in value:
            yield from keys(f"{path}[]", each)
    yield f"key {path}"
    if value is not None:
        yield f"type {path} {'number' if type(value) in (int, float) else type(value).__name__}"


def documents(build, folder):
    output("tar", "--extract", "--no-same-owner", "--file", HERE / "profile-1-x86_64.tar.xz", cwd=folder)
    for metric in ("peak", "leaked", "allocated", "allocations", "temporary"):
        summary = json.loads(
            output(build / "memtrack-symbolize", "profile", "-f", "json", "--metric", metric, cwd=folder)
        )
        yield from keys("summary", summary)
        yield from (f"total {key} {value}" for key, value in summary["totals"].items() if value is not None)
    command = ["bench", "-o", "results.json", "--rounds", "1", "--name", "subject", "--", "ls"]
    output(build / "memtrack", *command, cwd=folder)
    yield from keys("results", json.loads(Path(folder, "results.json").read_text()))
    compared = output(
        build / "memtrack", "compare", "results.json", HERE / "results-1.json", "-f", "json", cwd=folder
    )
    yield from keys("comparison", json.loads(compared))


def describe(root, build):
    variables = re.findall(rb"MEMTRACK_[A-Z0-9_]*[A-Z]", (build / "libmemtrack.so").read_bytes())
    with tempfile.TemporaryDirectory() as folder:
        return {
            *flags(build),
            *functions(root, build),
            *documents(build, folder),
            *(f"variable {name.decode()}" for name in variables),
        }


if __name__ == "__main__":
    checkout = Path(sys.argv[1]).absolute()
    print(*sorted(describe(checkout, checkout / "build")), sep="\n")
