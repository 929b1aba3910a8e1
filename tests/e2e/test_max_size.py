"""A run with MEMTRACK_MAX_SIZE stays within it, and its totals, its peak and its live blocks stay whole."""

import os
import random
import signal
import subprocess
import time
from pathlib import Path

import pytest

from support import BUILD, LIBRARY, ROOT, SYMBOLIZE, Profile, compile_program, record, run, runtime, sample
from support.collectors import preload
from support.commands import environment
from support.services import disk_bytes, wait_until

LIMIT = {"MEMTRACK_MAX_SIZE": "10MB"}
RUN = Path("profile/runs/1")
PROFILE = Profile(Path("profile"), None)
ROUNDS = 100


def churn():
    return compile_program(ROOT / "tests/programs/attach/churn.c", "-pthread", "-fno-inline", "-fno-builtin")


def start(rounds):
    return subprocess.Popen([churn(), str(rounds)], env=environment({"LD_PRELOAD": LIBRARY, **LIMIT}))


def sites(summary):
    return {site["name"]: site["value"] for site in summary["top_sites"]}


def assert_whole(rounds):
    """The loader allocates once for the thread."""
    summary = PROFILE.json()
    assert summary["quality"]["events_lost"] == 0
    assert summary["totals"]["allocations"] == 2 * rounds * 20_001 + rounds + 4
    assert sites(summary) == {"spike": 50_000_000, "first_block": 777_777}
    leaked = sites(PROFILE.json("--metric", "leaked"))
    assert (leaked["first_block"], leaked["drip"]) == (777_777, rounds * 20_000)
    return summary


def test_it_stays_within_the_limit_and_the_figures_are_those_of_a_run_without_one():
    most = 0
    with start(ROUNDS) as program:
        while program.poll() is None:
            most = max(most, disk_bytes(RUN))
            time.sleep(0.005)
    summary = assert_whole(ROUNDS)
    free = record([churn(), ROUNDS], env={"MEMTRACK_OUTPUT": "profile"})

    assert 2_000_000 < most < 10_000_000 < disk_bytes(Path("profile/runs/2"))
    assert summary["leak_suspects"][0]["name"] == "drip"
    assert any("held only as sums" in warning for warning in summary["warnings"])
    assert summary["totals"]["resident_bytes"] > 1_000_000
    assert summary["resident"]["mappings_bytes"] == 4096
    for metric in ("peak", "leaked", "allocated", "allocations", "temporary"):
        views = [PROFILE.json("--run", run_id, "--metric", metric) for run_id in "12"]
        assert sites(views[0]) == sites(views[1]), free.process.stderr


def test_a_sampled_run_is_not_folded_and_keeps_its_oldest_block():
    record([churn(), ROUNDS], env={**LIMIT, "MEMTRACK_SAMPLE": "2k"})
    summary = PROFILE.json("--metric", "leaked")
    assert ((RUN / "digest").exists(), list(RUN.glob("folded-*"))) == (True, [])
    assert (sites(summary)["first_block"], summary["quality"]["events_lost"]) == (777_777, 0)


def test_a_view_of_what_is_no_longer_held_says_so():
    with start(ROUNDS):
        pass
    for flags in (["--memory", "heap"], ["--from", "1ms"]):
        summary = PROFILE.json("--metric", "leaked", *flags)
        assert "no longer held in detail" in " ".join(summary["warnings"])
        assert "first_block" not in sites(summary)
    for flags in (["--to", "10ms"], ["--at", "10ms"]):
        assert "no longer held in detail" in run([SYMBOLIZE, "profile", *flags], status=2).stderr
    assert sites(PROFILE.json("--at", "end"))["drip"] == ROUNDS * 20_000

    digest = (RUN / "digest").read_bytes()
    (RUN / "digest").write_bytes(digest[:-9] + bytes(9))
    assert "digest cannot be used" in " ".join(PROFILE.json()["warnings"])


def digesters():
    folder = RUN.resolve()
    for path in Path("/proc").glob("[0-9]*"):
        try:
            if (path / "cmdline").read_bytes() == b"memtrack\0digest\0.\0" and (
                path / "cwd"
            ).resolve() == folder:
                yield int(path.name)
        except OSError:
            continue


def test_readers_meanwhile_and_killed_digesters_lose_nothing():
    chance = random.Random(20)
    with start(60) as program:
        wait_until((RUN / "digest").exists)
        assert sites(PROFILE.json("--at", "end"))["first_block"] == 777_777
        for _ in range(2):
            if pids := wait_until(lambda: list(digesters()) or (program.poll() is not None and [0]))[0]:
                time.sleep(chance.uniform(0, 0.05))
                if pids in digesters():
                    os.kill(pids, signal.SIGKILL)
    assert_whole(60)


def test_node_keeps_its_lines_without_a_jitdump():
    profile = record([runtime("node22"), sample("sessions.js")], env={"MEMTRACK_MAX_SIZE": "40MB"})
    first = profile.json()["leak_suspects"][0]
    assert (first["name"], first["line"], list(RUN.glob("*.dump*"))) == ("openSession", 13, [])


def test_without_a_collector_it_says_that_there_is_no_limit():
    said = run([churn(), 1], env={**preload(False), **LIMIT}).stderr
    assert "MEMTRACK_MAX_SIZE" in said
    assert "MEMTRACK_MAX_SIZE" in " ".join(PROFILE.json()["warnings"])


@pytest.mark.parametrize("size", ["1MB", "big"])
def test_a_wrong_size_is_refused(size):
    assert "at least 10MB" in run([BUILD / "memtrack", "run", "--max-size", size, "true"], status=2).stderr
