"""Resident memory of real programs, beside what the kernel and the programs themselves say."""

import contextlib
import json
import os
import re
import signal
import socket
import subprocess
import time
from pathlib import Path

import pytest

from support import BUILD, LIBRARY, ROOT, Profile, record, run, runtime
from support.python_packages import install_packages
from support.services import free_port
from workloads import WORKLOADS

MEMTRACK = BUILD / "memtrack"
extended = pytest.mark.extended


def family_of(pid):
    """It leaves out memtrack's helper, which shares its parent's memory and sends no signal when it ends."""
    exit_signal_field = 35
    with contextlib.suppress(OSError):
        if int(Path(f"/proc/{pid}/stat").read_text().rsplit(")")[-1].split()[exit_signal_field]):
            tasks = Path(f"/proc/{pid}/task").iterdir()
            children = [int(child) for task in tasks for child in (task / "children").read_text().split()]
            return [pid, *(each for child in children for each in family_of(child))]
    return []


def pss_without_memtrack(pids):
    """A file's page that is shared with processes outside counts whole, as it does in the report."""
    total, files = 0, {}
    for pid in pids:
        for area in re.split(r"\n(?=[0-9a-f]+-)", Path(f"/proc/{pid}/smaps").read_text()):
            heading = area.split("\n")[0].split()
            size = {key: int(value) * 1024 for key, value in re.findall(r"^(\w+): +(\d+) kB", area, re.M)}
            if "libmemtrack" in heading[-1] or "/profile/runs/" in heading[-1]:
                continue
            if heading[-1].startswith("/") and not size["Anonymous"]:
                key = tuple(heading[2:5])
                files[key] = (
                    max(files.get(key, (0, 0))[0], size["Rss"]),
                    files.get(key, (0, 0))[1] + size["Pss"],
                )
            else:
                total += size["Pss"]
    return total + sum(max(sizes) for sizes in files.values()), total + sum(pss for _, pss in files.values())


@contextlib.contextmanager
def held_against_the_kernel(command, env=None, stdin=None):
    """Stops the command where the block ends, and compares that moment."""
    env = {**os.environ, **(env or {}), "LD_PRELOAD": str(LIBRARY)}
    with open(stdin or os.devnull) as source:
        child = subprocess.Popen(
            list(map(str, command)), env=env, stdin=source, stdout=subprocess.DEVNULL, start_new_session=True
        )
    try:
        yield child
        os.killpg(child.pid, signal.SIGSTOP)
        time.sleep(2)
        whole_files, pss = pss_without_memtrack(family_of(child.pid))
    finally:
        os.killpg(child.pid, signal.SIGKILL)
        child.wait()
    stacks = Profile(Path("profile").absolute(), None).stacks("resident", "--at", "-0.2s")
    total = stacks.total()
    print(
        f"{total / 1e6:.1f} MB is {total / pss:.3f} of PSS, and {total / whole_files:.3f} with files whole; "
        f"{stacks.total('[unknown]') / total:.1%} is unknown"
    )
    # memtrack's own anonymous pages have no name in smaps.
    assert total == pytest.approx(whole_files, rel=0.03, abs=1.2e6)
    assert stacks.total("[unknown]") < 0.05 * total


@extended
@pytest.mark.parametrize("workload", WORKLOADS, ids=lambda workload: workload.name)
def test_a_workload_sums_to_its_pss(workload):
    command = workload.command(runtime)
    highest = record(command, env={**workload.env, "MEMTRACK_OUTPUT": "first"}, stdin=workload.stdin).json()[
        "peak"
    ]["rss_bytes"]
    with held_against_the_kernel(command, workload.env, workload.stdin) as child:
        while (
            sum(int(Path(f"/proc/{pid}/statm").read_text().split()[1]) for pid in family_of(child.pid)) * 4096
            < 0.85 * highest
        ):
            assert child.poll() is None
            time.sleep(0.002)


def connect(port):
    for _ in range(600):
        with contextlib.suppress(ConnectionRefusedError):
            return socket.create_connection(("127.0.0.1", port))
        time.sleep(0.1)
    raise TimeoutError


def test_a_prefork_server_sums_to_its_pss():
    port = free_port()
    with held_against_the_kernel([runtime("py313"), ROOT / "tests/programs/resident/prefork.py", port]):
        for _ in range(200):
            with connect(port) as connection:
                assert connection.recv(10) == b"done"


def size_class(size):
    """jemalloc's, with the steps of 8 bytes that redis builds it with."""
    step = max(8, 1 << max((size - 1).bit_length() - 3, 0))
    return -(-size // step) * step


@extended
def test_redis_with_its_own_jemalloc():
    port, folder = free_port(), Path(runtime("redis/bin/redis-server")).parent
    client = [folder / "redis-cli", "-h", "127.0.0.1", "-p", port]
    value = 1000
    with held_against_the_kernel(
        [folder / "redis-server", "--bind", "127.0.0.1", "--port", port, "--save", ""]
    ):
        connect(port).close()
        run(
            [
                folder / "redis-benchmark",
                *client[1:],
                "-t",
                "set",
                "-n",
                200_000,
                "-r",
                10**9,
                "-d",
                value,
                "-P",
                50,
                "-q",
            ]
        )
        info = dict(re.findall(r"(\w+):(\S+)", run([*client, "info", "memory"]).stdout))
    assert info["mem_allocator"].startswith("jemalloc")
    profile = Profile(Path("profile").absolute(), None)
    options = ["--memory", "heap", "--at", "-0.2s"]
    sizes, allocated, counts = (
        profile.stacks(metric, *options) for metric in ("peak", "allocated", "allocations")
    )
    means = {stack: max(round(allocated[stack] / counts[stack]), 1) for stack in sizes}
    rounded = sum(size * size_class(means[stack]) / means[stack] for stack, size in sizes.items())
    used = int(info["used_memory"])
    print(f"{sizes.total() / used:.3f} of used_memory, and {rounded / used:.3f} in size classes")
    assert rounded == pytest.approx(used, rel=0.02)
    assert profile.json()["warnings"] == []


@extended
def test_a_polars_job_that_doubles_fails_the_gate():
    python = runtime("polars")
    Path("job.py").write_text(
        "import sys\nimport polars as pl\nframe = pl.select(pl.int_range(int(sys.argv[1]), dtype=pl.Int64))\n"
    )

    def compared(rows, status):
        run(
            [
                MEMTRACK,
                "bench",
                "--rounds",
                1,
                "--name",
                "job",
                "--objects",
                "off",
                "-o",
                "head.json",
                "--",
                python,
                "job.py",
                rows,
            ]
        )
        if not Path("base.json").exists():
            Path("base.json").write_text(Path("head.json").read_text())
        output = run([MEMTRACK, "compare", "base.json", "head.json", "-f", "json"], status=status).stdout
        return json.loads(output)["benchmarks"][0]["resident_bytes"]

    unchanged = [compared(40_000_000, 0)["percent"] for _ in range(21)]
    print(f"unchanged runs: {min(unchanged):+.1f}% to {max(unchanged):+.1f}%")
    doubled = compared(80_000_000, 1)
    assert (doubled["result"], doubled["line"]["line"]) == ("regressed", 3)


MAKERS = {
    "polars": "polars.select(polars.int_range(rows, dtype=polars.Int64))",
    "pyarrow": "pyarrow.repeat(7, rows)",
    "duckdb": "duckdb.connect().execute(f'create table t as select hash(range) from range({rows})')",
}


@extended
@pytest.mark.parametrize("library", MAKERS)
def test_the_blocks_of_a_wheels_own_allocator_are_seen(tmp_path, library):
    script = (
        f"import {library}\ndef make(rows): return {MAKERS[library]}\n"
        "def drop(): make(40_000_000)\ndef keep(): return make(30_000_000)\ndrop(); kept = keep()"
    )
    profile = record([runtime("py313"), "-c", script], env=install_packages(tmp_path, "py313", library))
    stacks = profile.stacks("peak", "--memory", "heap", "--at", "end")
    assert (stacks.total("drop"), stacks.total("keep")) == pytest.approx((0, 240e6), abs=40e6)
    assert profile.json()["warnings"] == []
