"""A sampled server under load for half an hour, with a limit on the size of its run."""

import json
import os
import subprocess
import tempfile
import time
from pathlib import Path

from support import LIBRARY, SYMBOLIZE, run, runtime
from support.collectors import collector_of
from support.services import disk_bytes
from workloads import HERE

from .retainers import MB, status_bytes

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
    with tempfile.TemporaryDirectory(prefix="memtrack-bench-") as name:
        folder, started, most, rows = Path(name), time.monotonic(), 0, []
        server = subprocess.Popen(
            [runtime("node22"), Path(__file__).with_suffix(".js")], cwd=folder, env=SETTINGS
        )
        while not (folder / "socket").exists():
            time.sleep(0.1)
        client = subprocess.Popen([runtime("node"), HERE / "express_load.js", "1e9", "20"], cwd=folder)
        try:
            for minutes in MINUTES:
                while time.monotonic() < started + 60 * minutes:
                    most = max(most, disk_bytes(folder / "profile/runs/1"))
                    time.sleep(0.1)
                if client.poll() is not None:
                    raise RuntimeError("the client has ended")
                rows.append([minutes, most / MB, *look(folder)])
        finally:
            for child in (client, server):
                child.terminate()
                child.wait()
        os.wait()
        return rows
