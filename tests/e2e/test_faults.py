"""Kills, full disks and vanishing folders: the program goes on, and nothing is lost silently."""

import contextlib
import json
import mmap
import os
import random
import re
import shutil
import signal
import subprocess
import time
from pathlib import Path

import pytest

from support import ROOT, SYMBOLIZE, Profile, compile_program, record, run
from support.collectors import collector_of, preload, with_and_without_collector
from support.runtimes import missing

THREADS, BLOCK_BYTES = 3, 100
MANY_RINGS = 400_000  # allocations that fill each thread's ring several times over
STOP, COMPLETED = range(2)
POLL_SECONDS = 0.001


@pytest.fixture(scope="module")
def allocator(tmp_path_factory):
    output = tmp_path_factory.mktemp("faults") / "busy_allocator"
    return compile_program(ROOT / "tests/programs/busy_allocator.c", "-pthread", output=output)


class Churn:
    """The allocator, running until it is told to stop."""

    def __init__(self, allocator, collector):
        with open("counters", "w+b") as file:
            file.truncate(16)
            self.counters = memoryview(mmap.mmap(file.fileno(), 0)).cast("Q")
        self.profile = Profile(Path("profile").absolute(), None)
        self.child = subprocess.Popen(
            [allocator, "churn", "counters"],
            env=preload(collector),
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
        )

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.child.kill()
        self.child.communicate()

    @property
    def completed(self):
        return self.counters[COMPLETED]

    def advance(self, count):
        goal = self.completed + count
        while self.completed < goal:
            assert self.child.poll() is None
            time.sleep(POLL_SECONDS)

    def collector(self):
        """Its command line shows a moment after its exec."""
        while not (pid := collector_of(self.profile.folder / "runs/1")):
            self.advance(1)
        return pid

    def finish(self):
        """Returns its stderr."""
        self.counters[STOP] = 1
        stdout, stderr = self.child.communicate()
        assert (self.child.returncode, stdout) == (0, "ok\n")
        return stderr

    def recorded(self):
        """How many of the counted allocations a profile without any warning holds."""
        summary = self.profile.json()
        assert (summary["warnings"], summary["quality"]["events_lost"]) == ([], 0)
        return self.profile.stacks("allocations").total("churn", "counted_block")


@with_and_without_collector
@pytest.mark.parametrize("seed", range(5))
def test_sigkill_loses_nothing_that_was_completed(allocator, collector, seed):
    with Churn(allocator, collector) as churn:
        churn.advance(random.Random(seed).randrange(1, MANY_RINGS))
    assert churn.child.returncode == -signal.SIGKILL
    assert churn.completed <= churn.recorded() <= churn.completed + THREADS
    assert churn.profile.stacks("leaked").total("counted_block") <= THREADS * BLOCK_BYTES


@pytest.mark.parametrize("fault", ["killed", "stopped", "stopped for a while"])
def test_the_run_does_not_depend_on_its_collector(allocator, fault):
    with Churn(allocator, collector=True) as churn, contextlib.ExitStack() as cleanup:
        churn.advance(MANY_RINGS // 4)
        pid = churn.collector()
        os.kill(pid, signal.SIGKILL if fault == "killed" else signal.SIGSTOP)
        if fault != "killed":
            cleanup.callback(os.kill, pid, signal.SIGKILL if fault == "stopped" else signal.SIGCONT)
        churn.advance(MANY_RINGS)
        if fault == "stopped for a while":
            cleanup.close()
            churn.advance(MANY_RINGS // 4)
        assert churn.finish() == ""
    assert churn.recorded() == churn.completed
    assert churn.profile.stacks("leaked").total("counted_block") == 0


@with_and_without_collector
def test_the_folder_is_removed(allocator, collector):
    with Churn(allocator, collector) as churn:
        churn.advance(1000)
        while churn.profile.folder.exists():
            shutil.rmtree(churn.profile.folder, ignore_errors=True)
        churn.advance(4 * MANY_RINGS)
        [line] = churn.finish().splitlines()
    assert "the profile folder was removed" in line


@with_and_without_collector
def test_a_renamed_folder_goes_on_being_recorded(allocator, collector):
    with Churn(allocator, collector) as churn:
        churn.advance(1000)
        if collector:
            churn.collector()
        churn.profile.folder = churn.profile.folder.rename("renamed")
        other = record([allocator, "keep", "10"], env=preload(collector))
        churn.advance(MANY_RINGS)
        assert churn.finish() == ""

    assert churn.recorded() == churn.completed
    assert (other.json()["totals"]["allocations"], other.json()["warnings"]) == (10, [])


def test_a_quiet_program_reports_its_removed_folder_too():
    script = 'import shutil; shutil.rmtree("profile")'
    process = record(
        ["/usr/bin/python3", "-S", "-c", script], env={**preload(False), "MEMTRACK_UNWIND": "none"}
    ).process
    assert "the profile folder was removed" in process.stderr


@with_and_without_collector
def test_a_snapshot_is_consistent(allocator, collector):
    with Churn(allocator, collector) as churn:
        churn.advance(MANY_RINGS // 4)
        before = churn.completed
        summary = churn.profile.json()
        after = churn.completed
        assert churn.finish() == ""
    [warning] = summary["warnings"]
    assert "still running" in warning
    assert summary["quality"]["events_lost"] == summary["quality"]["stacks_truncated"] == 0
    # Each thread has one block of libc's, and at most one of its own.
    totals = summary["totals"]
    assert before <= totals["allocations"] <= after + 2 * THREADS
    assert totals["allocations"] - totals["temporary_allocations"] <= 2 * THREADS


def on_tmpfs(options, script, *arguments):
    """Runs a shell script with a tmpfs of its own at ./disk."""
    Path("disk").mkdir()
    mount = f"mount -t tmpfs -o {options} tmpfs disk"
    probe = run(["unshare", "-rm", "sh", "-c", mount], status=None)
    if probe.status:
        missing(f"cannot mount a tmpfs in a namespace: {probe.stderr}")
    return run(["unshare", "-rm", "sh", "-ec", f"{mount}\n{script}", "sh", *arguments])


KEEP = 'LD_PRELOAD="$1" MEMTRACK_OUTPUT=disk/profile "$2" keep "$3"'


@with_and_without_collector
def test_a_full_disk_counts_every_lost_event(allocator, collector):
    count = 1_500_000
    script = f'{KEEP}\n"$4" disk/profile --format json -o summary.json 2> symbolize.log'
    process = on_tmpfs("size=2m", script, preload(collector)["LD_PRELOAD"], allocator, count, SYMBOLIZE)

    assert process.stdout == "ok\n"
    [line] = process.stderr.splitlines()
    assert "No space left on device" in line
    summary = json.loads(Path("summary.json").read_text())
    warnings = "\n".join(summary["warnings"])
    lost = sum(map(int, re.findall(r"(\d+) events were lost, .*No space left on device", warnings)))
    assert 0 < lost <= summary["quality"]["events_lost"]
    # libc frees one block at exit.
    assert summary["totals"]["allocations"] + lost - count in (0, 1)
    assert "damaged" not in warnings


@with_and_without_collector
def test_a_disk_with_no_room_for_a_ring(allocator, collector):
    script = f'{KEEP}\n"$4" disk/profile 2> symbolize.log || echo "status $?"'
    process = on_tmpfs("size=256k", script, preload(collector)["LD_PRELOAD"], allocator, 1000, SYMBOLIZE)
    assert process.stdout == "ok\nstatus 2\n"
    assert "No space left on device" in process.stderr
    assert "No space left on device" in Path("symbolize.log").read_text()


@pytest.mark.parametrize(
    ("options", "prepare", "reason"),
    [
        ("ro", "", "Read-only file system"),
        ("size=4k", "head -c 4096 /dev/zero > disk/filler", "No space left on device"),
        ("nr_inodes=1", "", "No space left on device"),
    ],
    ids=["read-only", "full", "no inodes"],
)
def test_a_folder_that_cannot_be_written_at_all(allocator, options, prepare, reason):
    process = on_tmpfs(options, f"{prepare}\n{KEEP}", preload(True)["LD_PRELOAD"], allocator, 1000)
    assert process.stdout == "ok\n"
    [line] = process.stderr.splitlines()
    assert "disk/profile" in line
    assert reason in line
