"""The command line of memtrack-symbolize."""

import os
from pathlib import Path

import pytest

from support import SYMBOLIZE, record, run, sample


@pytest.mark.parametrize("folder", ["missing", "empty", "foreign"])
def test_what_is_no_profile_gets_one_line_and_status_2(folder):
    Path("empty").mkdir()
    Path("foreign/photos").mkdir(parents=True)
    Path("foreign/notes.txt").write_text("not a profile\n")
    before = set(Path().rglob("*"))

    process = run([SYMBOLIZE, folder], status=2)

    assert process.stdout == ""
    [line] = process.stderr.splitlines()
    assert folder in line
    assert set(Path().rglob("*")) == before


@pytest.mark.parametrize("closed", ["profile", "profile/runs"])
def test_a_profile_that_may_not_be_read_is_not_called_missing(closed):
    Path("profile/runs").mkdir(parents=True)
    Path(closed).chmod(0)
    without_privileges = ["setpriv", "--bounding-set=-all", "--inh-caps=-all"] if os.geteuid() == 0 else []

    process = run([*without_privileges, SYMBOLIZE, "profile"], status=2)

    Path(closed).chmod(0o700)
    assert process.stderr.endswith("cannot open the profile folder profile: Permission denied\n")


@pytest.mark.parametrize("option", ["--format", "--metric", "--memory"])
def test_a_wrong_value_is_named(option):
    process = run([SYMBOLIZE, record([sample("leak")]).folder, option, "nonsense"], status=2)

    assert process.stdout == ""
    assert "nonsense" in process.stderr


def test_default_is_a_summary_and_a_flamegraph():
    profile = record([sample("leak")])

    assert "open_session" in profile.symbolize()
    assert "open_session" in (profile.folder / "flamegraph.svg").read_text()


def test_json_agrees_with_folded():
    profile = record([sample("leak")])
    report = profile.json()
    metrics = {
        "allocations": "allocations",
        "allocated_bytes": "allocated",
        "peak_bytes": "peak",
        "leaked_bytes": "leaked",
        "temporary_allocations": "temporary",
    }

    [process] = report["processes"]
    assert (process["pid"], process["command"]) == (profile.process.pid, str(sample("leak")))
    for key, metric in metrics.items():
        assert report["totals"][key] == process["totals"][key] == profile.stacks(metric).total(), key


def test_a_window_after_the_end_is_no_quiet_zero():
    profile = record([sample("leak")])

    late, early = profile.json("--from", "3600s"), profile.json("--from", "1us", "--to", "3600s")

    assert late["totals"]["allocations"] == 0
    assert late["warnings"] == ["Nothing is counted, because --from is after the end of the run."]
    assert early["warnings"] == []
