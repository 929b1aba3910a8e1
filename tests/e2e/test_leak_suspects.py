"""Leak suspects: what grows through the run, whether or not it is freed at the end."""

from pathlib import Path

import pytest

from support import ROOT, compile_program, line_of, record, runtime, sample
from support.marks import quick_only
from support.runtimes import PYTHONS

SLOW_COLLECTION = """
import signal, time

class Cycle:
    def __del__(self, sleep=time.sleep):
        sleep(1)

signal.signal(signal.SIGTERM, print)
kept = []
for _ in range(100):
    kept.append(b"x" * (200_000 + len(kept)))  # LEAK
    time.sleep(0.01)
cycle = Cycle()
cycle.itself = cycle
del cycle
"""


def test_the_leak_is_first_and_the_cache_and_the_churn_are_no_suspects():
    profile = record([runtime("node"), ROOT / "tests/programs/node/service.js"])
    assert profile.stacks("leaked", "--memory", "heap").total("leak") < 1_000_000, "the exit was not clean"
    report = profile.json()
    suspects = report["leak_suspects"]
    assert suspects[0]["name"] == "leak"
    assert not {"remember", "churn"} & {suspect["name"] for suspect in suspects}
    # The first and the last step of the history are not part of the growth.
    assert 0.75 < profile.json("--memory", "heap")["leak_suspects"][0]["value"] / (1500 * 20_000) < 1.02
    assert suspects[0]["bytes_per_second"] >= suspects[0]["value"] / (report["duration_ns"] / 1e9)
    assert "/s  leak (" in profile.symbolize().split("Leak suspects")[1].splitlines()[1]


def test_the_node_sample_has_its_suspect():
    [suspect, *_] = record([runtime("node"), sample("leaky_service.js")]).json()["leak_suspects"]

    assert suspect["name"] == "rememberUpload"
    assert suspect["value"] == pytest.approx(32 << 20, rel=0.25)


@pytest.fixture(scope="module")
def steady_leak(tmp_path_factory):
    output = tmp_path_factory.mktemp("steady") / "steady_leak"
    return compile_program(ROOT / "tests/programs/steady_leak.c", output=output)


def test_a_small_sampled_leak_is_a_suspect_or_the_report_says_why_not(steady_leak):
    profile = record([steady_leak, 100, 50_000], env={"MEMTRACK_SAMPLE": "512k"})

    summary = profile.json()
    assert [suspect["name"] for suspect in summary["leak_suspects"]] == ["leak"] or (
        "too few samples" in summary["leak_doubt"]
        and summary["leak_doubt"] in " ".join(profile.symbolize().split())
    )


def test_a_leak_of_a_few_steps_is_a_suspect(steady_leak):
    [suspect] = record([steady_leak, 5, 1_000_000]).json()["leak_suspects"]

    assert (suspect["name"], suspect["value"]) == ("leak", 5_000_000)


def test_two_steps_are_too_few_to_tell(steady_leak):
    summary = record([steady_leak, 2, 1_000_000]).json()

    assert summary["leak_suspects"] == []
    assert summary["leak_doubt"].startswith("leak grew by 1.9 MiB, in too few steps")


@pytest.mark.parametrize("python", quick_only(["py39", "py313"], PYTHONS))
def test_pythons_last_collection_belongs_to_its_exit(python):
    Path("job.py").write_text(SLOW_COLLECTION)
    suspects = record([runtime(python), "job.py"]).json()["leak_suspects"]

    assert [suspect["line"] for suspect in suspects[:1]] == [line_of(Path("job.py"), "LEAK")]


def test_a_program_that_does_not_grow_has_none():
    assert record([sample("two_phases")]).json()["leak_suspects"] == []
