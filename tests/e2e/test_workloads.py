"""Real programs get complete stacks."""

import pytest

from support import record, runtime
from support.marks import quick_only
from workloads import WORKLOADS

QUICK = [workload for workload in WORKLOADS if workload.name not in ("tsc", "syntax_trees")]


@pytest.mark.parametrize("workload", quick_only(QUICK, WORKLOADS), ids=lambda workload: workload.name)
def test_stacks_are_complete(workload):
    profile = record(workload.command(runtime), env=workload.env, stdin=workload.stdin)
    report = profile.json()
    quality = report["quality"]

    assert report["totals"]["allocations"] > 50_000
    assert quality["events_lost"] == 0
    assert quality["stacks_complete"] >= 0.99 * report["totals"]["allocations"]
    assert quality["stacks_truncated"] <= 0.01 * report["totals"]["allocations"]

    if "node" in workload.programs:
        frames = profile.stacks("allocations", "--all-frames").frames()
        assert any(frame.startswith("createProgram (") for frame in frames)
        # Node runs its builtins from a second mapping of its own file.
        assert [frame for frame in frames if frame.startswith("node+0x")] == []
