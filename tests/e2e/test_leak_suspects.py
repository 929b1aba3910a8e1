"""Leak suspects: what grows through the run, whether or not it is freed at the end."""

from support import ROOT, record, runtime, sample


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


def test_a_program_that_does_not_grow_has_none():
    assert record([sample("two_phases")]).json()["leak_suspects"] == []
