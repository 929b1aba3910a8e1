"""What a scan costs a running program, beside each language's own way, and `lost` beside memcheck."""

import re
import subprocess
import tempfile
import time
from pathlib import Path

from support import BUILD, LIBRARY, SYMBOLIZE, run, runtime
from support.services import Service
from workloads.leaky import LEAKY_COMMANDS, LEAKY_ENV, prepare_leaky

from .measure import cpu_of_orphans

HEAPS = Path(__file__).with_name("heaps")
SIZES_MB = [100, 1000]
MB = 1e6


def programs(folder: Path) -> dict[str, tuple[list[str], list[str], str]]:
    """For each language: the command to record, the one for the peer, and the peer's name."""
    for name, flags in {"plain": [], "checked": ["-fsanitize=leak"]}.items():
        run(["cc", "-O2", "-g", *flags, HEAPS / "records.c", "-o", folder / name])
    node = [runtime("node22"), "--max-old-space-size=8192", str(HEAPS / "records.js")]
    python = [runtime("py313"), str(HEAPS / "records.py")]
    return {
        "C": ([str(folder / "plain")], [str(folder / "checked")], "LeakSanitizer"),
        "JavaScript": (node, node, "v8.writeHeapSnapshot"),
        "Python": (python, python, "a walk with gc.get_referents"),
    }


def status_bytes(pid: int, field: str) -> int:
    return int(re.findall(rf"{field}:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[0]) * 1024


def scan_once(command: list[str], folder: Path) -> list[float]:
    """The pause, the whole scan's time, the program's extra MB and the scanner's."""
    profile = tempfile.mkdtemp(dir=folder)
    with Service(command, env={"LD_PRELOAD": LIBRARY, "MEMTRACK_OUTPUT": profile}) as service:
        time.sleep(1)
        service.ask("")
        Path(f"/proc/{service.pid}/clear_refs").write_text("5")
        before, start = status_bytes(service.pid, "VmRSS"), time.perf_counter()
        scanner = run([runtime("time"), "-f", "%M", BUILD / "memtrack", "snapshot", profile, "--no-report"])
        seconds, pause = time.perf_counter() - start, float(service.ask(""))
        extra = status_bytes(service.pid, "VmHWM") - before
    cpu_of_orphans()
    return [pause, seconds, extra / MB, int(scanner.stderr) * 1024 / MB]


def measure_scans() -> list[list[object]]:
    rows: list[list[object]] = []
    with tempfile.TemporaryDirectory(prefix="memtrack-bench-") as name:
        for language, (command, of_peer, peer) in programs(Path(name)).items():
            for size in SIZES_MB:
                figures = scan_once([*command, str(size)], Path(name))
                with Service([*of_peer, str(size)]) as service:
                    peers_pause = float(service.ask("peer"))
                rows.append([f"{language}, {size} MB", *figures, peer, figures[0] / peers_pause])
    return rows


def seconds_of(*commands: list[object], env: dict[str, object], folder: Path) -> float:
    start = time.perf_counter()
    for command in commands:
        subprocess.run(list(map(str, command)), env=env, cwd=folder, capture_output=True, check=True)
    return time.perf_counter() - start


def measure_lost() -> list[list[object]]:
    """The time until the lost blocks are listed."""
    rows: list[list[object]] = []
    with tempfile.TemporaryDirectory(prefix="memtrack-bench-") as name:
        folder = Path(name)
        prepare_leaky(folder)
        for program, command in LEAKY_COMMANDS.items():
            record = [
                BUILD / "memtrack",
                "run",
                "--retainers",
                "1",
                "--no-report",
                "-o",
                program,
                "--",
                *command,
            ]
            report = [SYMBOLIZE, program, "--metric", "lost", "--format", "folded"]
            own = seconds_of(record, report, env=LEAKY_ENV, folder=folder)
            peer = seconds_of(
                [runtime("valgrind"), "--leak-check=full", *command], env=LEAKY_ENV, folder=folder
            )
            rows.append([program, own, peer, own / peer])
    cpu_of_orphans()
    return rows
