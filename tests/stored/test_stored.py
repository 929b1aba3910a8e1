"""A profile and a results file of every format version open whole. They are made from subject.c.

`add` makes those of the machine that it runs on. The aarch64 profile was recorded under qemu-user, where
both runs stay in their rings.
"""

import json
import re
from pathlib import Path

import pytest

from support import BUILD, SYMBOLIZE, Profile, run, runtime, sample

HERE = Path(__file__).parent
PROFILES = sorted(HERE.glob("profile-*.tar.xz"))
RESULTS = sorted(HERE.glob("results-*.json"))
LEAKED = {
    ("main", "leak", "inlined"): 100_000,
    ("main", "churn"): 0,
    ("main", "map_pages"): 1 << 19,
    ("main", "use_pool"): 100,
    ("main", "through_generated_code", "generated"): 666,
    ("main", "in_child"): 333,
    ("main", "in_region"): 444,
    ("in_thread",): 555,
}


def extract(archive):
    runtime("xz")
    run(["tar", "--extract", "--no-same-owner", "--file", archive])
    return Profile(Path("profile"), None)


@pytest.mark.parametrize(("kind", "samples"), [("profile", PROFILES), ("results", RESULTS)])
def test_every_version_has_a_sample(kind, samples):
    newest = re.search(rf"^{kind} format (\d+)", run([SYMBOLIZE, "--version"]).stdout, re.M)[1]

    assert {int(re.search(r"\d+", path.name)[0]) for path in samples} == set(range(1, int(newest) + 1))


@pytest.mark.parametrize("run_id", ["1", "2"])
@pytest.mark.parametrize("archive", PROFILES, ids=lambda path: path.name)
def test_a_profile(archive, run_id):
    profile, which = extract(archive), ("--run", run_id)

    leaked, summary = profile.stacks("leaked", *which), profile.json(*which)

    assert {frames: leaked.total(*frames) for frames in LEAKED} == LEAKED
    assert profile.stacks("allocated", *which).total("churn") == 1500
    assert profile.stacks("temporary", *which).total("churn") == 100
    assert profile.stacks("peak", *which).total("map_pages") == 2 << 20
    assert profile.json(*which, "--region", "phase")["totals"]["allocated_bytes"] == 444
    assert profile.json(*which, "--thread", "worker")["totals"]["allocated_bytes"] == 555
    assert len(summary["processes"]) == 2
    assert (summary["quality"]["events_lost"], summary["quality"]["stacks_truncated"]) == (0, 0)
    assert summary["warnings"] == []
    assert "use_pool (/tmp/subject.c:33)" in profile.symbolize(
        *which, "--format", "text", "--metric", "leaked"
    )


@pytest.mark.parametrize(("run_id", "file"), [("3", "folded-*"), ("4", "digest")])
@pytest.mark.parametrize(
    "archive", [path for path in PROFILES if not path.match("profile-1-*")], ids=lambda path: path.name
)
def test_a_folded_run_and_one_with_a_digest(archive, run_id, file):
    profile = extract(archive)

    leaked = profile.stacks("leaked", "--run", run_id)

    assert list(profile.folder.glob(f"runs/{run_id}/{file}"))
    assert {frames: leaked.total(*frames) for frames in LEAKED} == LEAKED
    assert profile.stacks("allocated", "--run", run_id).total("main", "flood") == 700_000


@pytest.mark.parametrize("stored", RESULTS, ids=lambda path: path.name)
def test_a_results_file(stored):
    command = [BUILD / "memtrack", "bench", "-o", "today.json", "--rounds", "1", "--name", "subject"]
    run([*command, "--", sample("leak")])

    compared = run([BUILD / "memtrack", "compare", "today.json", stored, "--format", "json"], status=1)

    found = {benchmark["name"]: benchmark for benchmark in json.loads(compared.stdout)["benchmarks"]}
    figures = ["peak_bytes", "leaked_bytes", "allocated_bytes", "allocations"]
    assert [found["subject::phase"][figure]["head"] for figure in figures] == [444, 444, 444, 1]
    assert found["subject"]["peak_bytes"]["head"] == (2 << 20) + 100_000
    assert "map_pages" in found["subject"]["peak_bytes"]["functions"][0].values()
