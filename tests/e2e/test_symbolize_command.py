"""The command line of memtrack-symbolize."""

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
