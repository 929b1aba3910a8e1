"""A sampled server under load for half an hour, with a limit on the size of its run."""

import json
import time
from pathlib import Path

from support import LIBRARY, SYMBOLIZE, run, runtime
from support.collectors import collector_of
from support.services import disk_bytes

from .retainers import MB, status_bytes
from .server import loaded_server

MINUTES = [1, 5, 10, 20, 30]
SETTINGS = {"LD_PRELOAD": str(LIBRARY), "MEMTRACK_SAMPLE": "512k", "MEMTRACK_MAX_SIZE": "20MB"}


def look(folder: Path) -> list[object]:
    """The collector's MB, a report's seconds, the events lost, and whether the first block has its stack."""
    start = time.perf_counter()
    run([SYMBOLIZE, folder / "profile"])
    seconds = time.perf_counter() - start
    summary = json.loads(run([SYMBOLIZE, folder / "profile", "--at", "end", "--format", "json"]).stdout)
    has_first = any(site["name"] == "firstBuffer" and site["value"] >= 8e6 for site in summary["top_sites"])
    collector = status_bytes(collector_of(folder / "profile/runs/1"), "VmRSS") / MB
    return [collector, seconds, summary["quality"]["events_lost"], "yes" if has_first else "NO"]


def measure_bounded() -> list[list[object]]:
    most, rows = 0, []
    with loaded_server([runtime("node22"), Path(__file__).with_suffix(".js")], SETTINGS, 20) as server:
        for minutes in MINUTES:
            while server.seconds_until(minutes) > 0:
                most = max(most, disk_bytes(server.folder / "profile/runs/1"))
                time.sleep(0.1)
            server.check_load()
            rows.append([minutes, most / MB, *look(server.folder)])
    return rows
