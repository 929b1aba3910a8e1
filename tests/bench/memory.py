"""How the memory of the collector and of the symbolizer grows with live blocks, generated code and time."""

import os
import tempfile
import time
from pathlib import Path

from support import BUILD, LIBRARY, SYMBOLIZE, runtime
from support.collectors import collector_of
from workloads import EXPRESS, HERE

from .measure import timed
from .retainers import status_bytes
from .server import loaded_server

SOAK_MINUTES = (10, 30, 60)


def symbolizer_bytes(folder: Path) -> int:
    return timed([str(SYMBOLIZE), "profile"], folder, {})[2]


def run_bytes(folder: Path) -> int:
    return sum(
        path.stat().st_size for path in folder.glob("profile/runs/*/*") if not path.name.startswith("rings-")
    )


def measure_memory(command: list[str], env: dict[str, str]) -> tuple[int, int, int]:
    """The peak RSS of the collector and of the symbolizer, and the size of the run."""
    with tempfile.TemporaryDirectory(prefix="memtrack-bench-") as name:
        timed(command, Path(name), {**env, "LD_PRELOAD": str(LIBRARY)})
        collector = os.wait4(-1, 0)[2].ru_maxrss * 1024
        return collector, symbolizer_bytes(Path(name)), run_bytes(Path(name))


def with_live_blocks(count: int) -> tuple[int, int, int]:
    return measure_memory([str(BUILD / "bench/hoard"), str(count)], {})


def with_functions(count: int) -> tuple[int, int, int]:
    return measure_memory(
        [runtime("node"), str(HERE / "functions.js"), str(count)], {"MEMTRACK_SAMPLE": "512k"}
    )


def soak() -> list[tuple[int, int, int]]:
    """The same for a server that gets about 50 requests a second, at each of SOAK_MINUTES."""
    rows = []
    with loaded_server(EXPRESS.command(runtime), {"LD_PRELOAD": str(LIBRARY)}, 160) as server:
        for minutes in SOAK_MINUTES:
            time.sleep(server.seconds_until(minutes))
            server.check_load()
            collector = status_bytes(collector_of(server.folder / "profile/runs/1"), "VmHWM")
            rows.append((collector, symbolizer_bytes(server.folder), run_bytes(server.folder)))
    return rows
