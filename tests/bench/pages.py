"""What sampling resident pages costs the collector, and a large program that is steady."""

import os
import subprocess
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

from support import BUILD, LIBRARY

from .measure import cpu_of_orphans

SECONDS = 20


def cpu_seconds(pid: int) -> float:
    return (
        sum(int(path.read_text().split()[0]) for path in Path(f"/proc/{pid}/task").glob("*/schedstat")) / 1e9
    )


def measure_pages() -> tuple[float, float]:
    """Returns the collector's share of a core, and the share that is added to the program's time.

    The program runs alone and recorded at once on one core, and the collector has the others.
    """
    with tempfile.TemporaryDirectory(prefix="memtrack-bench-") as folder, ExitStack() as stack:
        programs = [
            stack.enter_context(
                subprocess.Popen(
                    [BUILD / "bench/steady", str(SECONDS)],
                    cwd=folder,
                    env=env,
                    stdin=subprocess.PIPE,
                    stdout=subprocess.PIPE,
                    bufsize=0,
                )
            )
            for env in ({}, {"LD_PRELOAD": str(LIBRARY)})
        ]
        for program in programs:
            program.stdout.readline()
            os.sched_setaffinity(program.pid, {min(os.sched_getaffinity(0))})
        children = Path(f"/proc/self/task/{os.getpid()}/children").read_text().split()
        [collector] = set(map(int, children)) - {program.pid for program in programs}
        time.sleep(2)
        before = cpu_seconds(collector)
        for program in programs:
            program.stdin.write(b"\n")
        alone, recorded = (int(program.stdout.readline()) for program in programs)
        share = (cpu_seconds(collector) - before) / SECONDS
    cpu_of_orphans()
    return share, alone / recorded - 1
