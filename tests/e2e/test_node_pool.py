"""What libuv's threads allocate is under the JS call that queued the work."""

import pytest

from support import ROOT, compile_program, record, runtime

PROGRAMS = ROOT / "tests/programs/node"


def record_pool(node, **env):
    compile_program(PROGRAMS / "pool_addon.c", "-shared", "-fPIC", output="addon.node")
    profile = record([runtime(node), PROGRAMS / "pool.js"], env=env)
    assert (profile.process.stdout, profile.process.stderr) == ("", "")
    return profile


def on_pool(stacks, caller, function=None):
    """The bytes behind a marker below `caller`."""
    found = stacks.holding(caller, function) if function else stacks.holding(caller)
    markers = ("[thread pool", "[queued work]")
    return sum(value for stack, value in found.items() if any(frame.startswith(markers) for frame in stack))


@pytest.mark.parametrize(
    "node",
    ["node", "node26", *(pytest.param(f"node{n}", marks=pytest.mark.extended) for n in (20, 22, 24))],
)
def test_work_is_under_the_call_that_queued_it(node):
    stacks = record_pool(node).stacks("allocated", "--memory", "heap")
    queuers = ["small", "large", "inWorker"]
    assert [on_pool(stacks, name, "addon_run") for name in queuers] == [200_000, 6_000_000, 10_000_000]
    assert on_pool(stacks, "cancelled") <= 200 * 7
    assert on_pool(stacks, "derive") > 4 << 20
    assert 200_000 < on_pool(stacks, "compress") < 300_000
    assert on_pool(stacks, "list") > 0
    assert on_pool(stacks, "lookUp") > 0
    assert on_pool(stacks, "unpack") > 70_000
    assert not any("work_done_" in frame for frame in stacks.frames())

    piped = {stack: value for stack, value in stacks.holding("deflateInit2_").items() if value}
    unknown = sum(value for stack, value in piped.items() if not any("pool.js" in frame for frame in stack))
    assert 200_000 < unknown < 300_000


def test_sampling_keeps_the_queuer():
    stacks = record_pool("node", MEMTRACK_SAMPLE="4096").stacks("allocated", "--memory", "heap")
    assert on_pool(stacks, "inWorker", "addon_run") == pytest.approx(10_000_000, rel=0.02)
    assert on_pool(stacks, "large", "addon_run") == pytest.approx(6_000_000, rel=0.05)
