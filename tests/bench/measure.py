"""Runs one workload under one tool, and measures it."""

import ctypes
import json
import os
import re
import subprocess
import tempfile
import time
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path

from support import LIBRARY, SYMBOLIZE, runtime
from support.commands import UNSET_PREFIXES
from workloads import Workload

PR_SET_CHILD_SUBREAPER = 36
NODE_FLAGS = ["--perf-prof", "--perf-basic-prof", "--interpreted-frames-native-stack"]
MODES = {
    "memtrack": {},
    "sample": {"MEMTRACK_SAMPLE": "512k"},
    "fp": {"MEMTRACK_UNWIND": "fp"},
    "none": {"MEMTRACK_UNWIND": "none"},
    "capped": {"MEMTRACK_STACK_SIZE": "4k"},
}
OBJECT_PEERS = {
    "heap-prof": ["--heap-prof"],
    "tracemalloc": ["-X", "tracemalloc"],
    "memray objects": ["-m", "memray", "run", "--trace-python-allocators", "-q", "-o", "profile.bin"],
}


@dataclass
class Measurement:
    wall: float = 0
    cpu: float = 0  # with the collector's, and every other descendant's
    rss: int = 0
    report_wall: float = 0
    report_rss: int = 0
    profile_bytes: int = 0
    run_bytes: int = 0  # without the modules, which runs share
    allocations: int = 0
    allocated_by_site: Counter[str] = field(default_factory=Counter)


def adopt_orphans() -> None:
    """The collector is detached, and its CPU time can be had only by waiting for it."""
    if ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0):
        raise OSError("cannot become a subreaper")


def timed(
    command: list[str],
    folder: Path,
    env: dict[str, str],
    stdin: Path | None = None,
    client: str | None = None,
) -> tuple[float, float, int]:
    """Returns the wall seconds, CPU seconds and peak RSS of a command."""
    clean = {name: value for name, value in os.environ.items() if not name.startswith(UNSET_PREFIXES)}
    # A child's peak RSS starts at its parent's, so a small program stands in between.
    launcher = [
        runtime("time"),
        "-f",
        "%M",
        "-o",
        "rss",
        "env",
        *(f"{name}={value}" for name, value in env.items()),
    ]
    with open(stdin or os.devnull) as source, open(folder / "log", "w") as log:
        start = time.perf_counter()
        child = subprocess.Popen(
            [*launcher, *command], cwd=folder, env=clean, stdin=source, stdout=log, stderr=log
        )
        while client and not (folder / "socket").exists():
            if child.poll() is not None:
                raise RuntimeError(f"{command} ended early:\n{(folder / 'log').read_text()}")
            time.sleep(0.002)
        if client:
            subprocess.run(client, shell=True, cwd=folder, env=clean, stdout=log, check=True)
        _, status, usage = os.wait4(child.pid, 0)
        wall = time.perf_counter() - start
    child.returncode = status
    if status:
        raise RuntimeError(f"{command} failed:\n{(folder / 'log').read_text()}")
    return wall, usage.ru_utime + usage.ru_stime, int((folder / "rss").read_text()) * 1024


def cpu_of_orphans() -> float:
    total = 0.0
    while True:
        try:
            usage = os.wait4(-1, 0)[2]
        except ChildProcessError:
            return total
        total += usage.ru_utime + usage.ru_stime


def invocation(workload: Workload, tool: str) -> tuple[list[str], dict[str, str]]:
    """memtrack switches on Node's symbols by itself, and all but `bare` get the same by flags."""
    command, env = workload.command(runtime), dict(workload.env)
    if tool in MODES or tool == "no objects":
        mode = MODES.get(tool, {"MEMTRACK_OBJECTS": "off"})
        return command, {**env, **mode, "LD_PRELOAD": str(LIBRARY)}
    if tool.endswith(LIBRARY.name):
        return command, {**env, "LD_PRELOAD": tool}
    if tool in OBJECT_PEERS:
        return [command[0], *OBJECT_PEERS[tool], *command[1:]], env
    if tool != "bare" and workload.runtime == "node":
        command[1:1] = NODE_FLAGS
    if tool == "heaptrack":
        command = [runtime("heaptrack"), "-o", "profile", *command]
    if tool == "memray":
        command[1:1] = ["-m", "memray", "run", "--native", "-q", "-o", "profile.bin"]
    return command, env


def size_of(paths: list[Path]) -> int:
    return sum(path.stat().st_size for path in paths if path.is_file())


def read_profile(folder: Path, result: Measurement) -> None:
    def symbolize(*options: str) -> str:
        command = [str(SYMBOLIZE), "profile", "--memory", "heap", *options]
        return subprocess.run(command, cwd=folder, capture_output=True, text=True, check=True).stdout

    report = json.loads(symbolize("--format", "json", "--metric", "allocated"))
    if report["quality"]["events_lost"]:
        raise RuntimeError("events were lost")
    result.allocations = report["totals"]["allocations"]
    for site in report["top_sites"]:
        result.allocated_by_site[f"{site['name']} {site['file']}:{site['line']}"] += site["value"]


def measure(workload: Workload, tool: str, with_report: bool, with_details: bool) -> Measurement:
    result = Measurement()
    maps_before = set(Path("/tmp").glob("perf-*.map"))
    with tempfile.TemporaryDirectory(prefix="memtrack-bench-") as name:
        folder = Path(name)
        command, env = invocation(workload, tool)
        result.wall, result.cpu, result.rss = timed(command, folder, env, workload.stdin, workload.client)
        if with_report and tool == "heaptrack":
            report = [runtime("heaptrack_print"), "-F", "folded", *map(str, folder.glob("profile.*"))]
            result.report_wall, _, result.report_rss = timed(report, folder, {})
        elif with_report:
            symbolize = SYMBOLIZE if tool in MODES else Path(tool).with_name(SYMBOLIZE.name)
            result.report_wall, _, result.report_rss = timed(
                [str(symbolize), "profile", "-o", "flames.svg"], folder, {}
            )
        result.cpu += cpu_of_orphans()
        result.run_bytes = size_of([*folder.glob("profile.*"), *folder.glob("profile/runs/*/*")])
        result.profile_bytes = size_of([*folder.glob("profile.*"), *folder.glob("profile/*/**/*")])
        if with_details and tool in MODES:
            read_profile(folder, result)
    for path in set(Path("/tmp").glob("perf-*.map")) - maps_before:
        if not Path("/proc", re.sub(r"\D", "", path.name)).exists():
            path.unlink(missing_ok=True)
    return result


def count_instructions(workload: Workload, tool: str) -> int:
    """Those of the program's processes, by Cachegrind, since virtual machines often have no counters."""
    with tempfile.TemporaryDirectory(prefix="memtrack-bench-") as name:
        command, env = invocation(workload, tool)
        # Only the program is to be recorded, and not Valgrind's launcher or the collector.
        counter = [
            runtime("valgrind"),
            "--tool=cachegrind",
            "--cache-sim=no",
            "--trace-children=yes",
            "--trace-children-skip=*/memtrack",
            "env",
        ]
        settings = [f"{variable}={value}" for variable, value in env.items()]
        timed([*counter, *settings, *command], Path(name), {}, workload.stdin, workload.client)
        cpu_of_orphans()
        return sum(
            int(path.read_text().rsplit("summary:", 1)[1]) for path in Path(name).glob("cachegrind.out.*")
        )


def measure_on_core(workload: Workload, tool: str, core: int) -> Measurement:
    adopt_orphans()
    os.sched_setaffinity(0, {core})
    return measure(workload, tool, False, False)


def measure_together(workload: Workload, tools: list[str]) -> list[Measurement]:
    """Runs the tools at once on one core, so that a change in the machine's speed hits all of them alike.

    Only the CPU times mean anything.
    """
    core = min(os.sched_getaffinity(0))
    with ProcessPoolExecutor(len(tools)) as pool:
        runs = [pool.submit(measure_on_core, workload, tool, core) for tool in tools]
    return [run.result() for run in runs]
