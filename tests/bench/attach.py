"""How long `memtrack attach` holds a program up, and what is left of its cost once it has gone."""

import contextlib
import subprocess
import tempfile
import time
from pathlib import Path
from statistics import median

from support import BUILD, run, runtime
from support.services import Service
from support.shops import SHOPS, load_until_exit, warm_shop

from .measure import cpu_of_orphans
from .retainers import programs

LOOPS = Path(__file__).with_name("loops")
ROUNDS = 15
SERVER_ROUNDS = 5


def attach_command(pid: int, folder: Path) -> list[str]:
    flags = ["--duration", "500ms", "--sample", "512k", "--no-report", "-o", str(folder / "profile")]
    return [str(BUILD / "memtrack"), "attach", str(pid), *flags]


def pause_ms(command: list[str], folder: Path) -> float:
    with Service(command) as service:
        time.sleep(1)
        service.ask("")
        run(attach_command(service.pid, folder))
        return float(service.ask("")) * 1000


def cost_afterwards(command: list[object], folder: Path) -> float:
    """The fastest round of a process that was attached, over that of one that never was."""
    with Service(command) as touched, Service(command) as alone:
        with subprocess.Popen(attach_command(touched.pid, folder), stderr=subprocess.DEVNULL) as tool:
            while tool.poll() is None:
                touched.ask("")
        rounds = [(float(touched.ask("")), float(alone.ask(""))) for _ in range(ROUNDS)]
    return min(first for first, _ in rounds) / min(second for _, second in rounds)


def measure_attach() -> list[list[object]]:
    with tempfile.TemporaryDirectory(prefix="memtrack-bench-") as name:
        folder = Path(name)
        run(["cc", "-O2", LOOPS / "work.c", "-o", folder / "work"])
        loops = {
            "C": [folder / "work"],
            "JavaScript": [runtime("node22"), LOOPS / "work.js"],
            "Python": [runtime("py313"), LOOPS / "work.py"],
        }
        rows = [
            [
                language,
                *(pause_ms([*command, size], folder) for size in ("10", "100")),
                cost_afterwards(loops[language], folder),
            ]
            for language, (command, _, _) in programs(folder).items()
        ]
    cpu_of_orphans()
    return rows


def slowest_answer_ms(shop: str, attaches: bool) -> float:
    """Of a fresh server, in a span that holds the attach and the letting go."""
    times = []
    with (
        tempfile.TemporaryDirectory(prefix="memtrack-bench-") as name,
        contextlib.chdir(name),
        warm_shop(shop) as (pid, request),
    ):

        def timed_request() -> None:
            began = time.perf_counter()
            request()
            times.append(time.perf_counter() - began)

        command = attach_command(pid, Path(name)) if attaches else ["sleep", "0.5"]
        with subprocess.Popen(command, stderr=subprocess.DEVNULL) as tool:
            load_until_exit(tool, timed_request)
    return max(times) * 1000


def measure_servers() -> list[list[object]]:
    rows: list[list[object]] = []
    for shop in SHOPS:
        rounds = [
            [slowest_answer_ms(shop, attaches) for attaches in (True, False)] for _ in range(SERVER_ROUNDS)
        ]
        attached, alone = zip(*rounds)
        rows.append([shop, median(attached), max(attached), median(alone)])
    cpu_of_orphans()
    return rows
