"""A command and all its descendants make one report."""

import os
import re
import shutil
from pathlib import Path

import pytest

from support import ROOT, compile_program, record, run, runtime, sample
from support.collectors import preload, with_and_without_collector

SOURCE = ROOT / "tests/programs/process_tree.c"
MB, MANY, NOBODY = 1_000_000, 300_000, 65534

needs_root = pytest.mark.skipif(os.geteuid() != 0, reason="only root can become another user")


@pytest.fixture(scope="module")
def tree(tmp_path_factory):
    output = tmp_path_factory.mktemp("trees") / "tree"
    return compile_program(SOURCE, "-D_GNU_SOURCE", "-pthread", output=output)


def whole_summary(profile):
    summary = profile.json()
    assert (summary["warnings"], summary["quality"]["events_lost"]) == ([], 0)
    return summary


def by_place(profile, metric, *options):
    stacks = profile.stacks(metric, *options)
    return tuple(stacks.total(name) for name in ("in_parent", "in_child", "in_thread"))


@with_and_without_collector
@pytest.mark.parametrize(("shape", "processes"), [("orphan", 3), ("daemon", 4)])
def test_descendants_that_outlive_the_command(tree, collector, shape, processes):
    profile = record([tree, shape], env=preload(collector))
    assert profile.process.stdout == "ok\n"
    assert by_place(profile, "leaked") == (100, 200, 0)
    assert profile.stacks("allocations").total("main", "many_blocks") == MANY
    summary = profile.json()
    assert (len(summary["processes"]), summary["quality"]["events_lost"]) == (processes, 0)


@with_and_without_collector
def test_many_short_processes(tree, collector):
    profile = record([tree, "short"], env=preload(collector))
    summary = whole_summary(profile)
    assert len({process["pid"] for process in summary["processes"]}) == 201
    assert profile.stacks("leaked").total("main", "in_child") == 200 * 200


@with_and_without_collector
@pytest.mark.parametrize(("shape", "children"), [("overlapping", 9 * MB), ("consecutive", 4 * MB)])
def test_one_true_peak(tree, collector, shape, children):
    profile = record([tree, shape], env=preload(collector))
    totals = whole_summary(profile)["totals"]
    assert (totals["peak_bytes"], totals["leaked_bytes"]) == (MB + children, 10 * MB)
    assert by_place(profile, "peak") == (MB, children, 0)


def test_pid_and_thread_narrow_the_report(tree):
    profile = record([tree, "family"])
    parent, tid = profile.process.pid, int(profile.process.stderr)
    [child] = {process["pid"] for process in whole_summary(profile)["processes"]} - {parent}
    assert by_place(profile, "leaked") == (100, 200, 300)
    assert by_place(profile, "leaked", "--pid", parent) == (100, 0, 300)
    assert by_place(profile, "leaked", "--pid", child) == (0, 200, 0)
    assert profile.json("--pid", child)["totals"]["peak_bytes"] == 200
    assert by_place(profile, "leaked", "--thread", parent) == (100, 0, 0)
    assert by_place(profile, "leaked", "--thread", tid) == (0, 0, 300)
    assert by_place(profile, "leaked", "--thread", "worker") == (0, 0, 300)


@needs_root
def test_the_collector_writes_for_a_process_that_dropped_its_privileges(tree):
    profile = record([tree, "unprivileged"])
    assert (profile.process.stdout, profile.process.stderr) == ("ok\n", "")
    whole_summary(profile)
    assert profile.stacks("allocations").total("main", "many_blocks") == MANY
    assert by_place(profile, "leaked") == (0, 200, 300)


@needs_root
def test_without_a_collector_dropped_privileges_lose_events_openly(tree):
    profile = record([tree, "unprivileged"], env=preload(False))
    assert profile.process.stdout == "ok\n"
    assert "Permission denied" in profile.process.stderr
    summary = profile.json()
    missing = MANY - profile.stacks("allocations").total("many_blocks")
    assert 0 < 2 * missing <= summary["quality"]["events_lost"]
    assert any("Permission denied" in warning for warning in summary["warnings"])


@with_and_without_collector
@pytest.mark.parametrize("shell", ["bash", "dash"])
def test_descendants_through_a_shell_in_another_folder(tree, collector, shell):
    Path("elsewhere/deeper").mkdir(parents=True)
    relative = os.path.relpath(preload(collector)["LD_PRELOAD"])
    script = 'cd elsewhere/deeper; "$1" leaf; ("$1" leaf) | "$1" leaf; "$0" -c "$1 leaf"; exec "$1" leaf'
    profile = record([runtime(shell), "-c", script, runtime(shell), tree], env={"LD_PRELOAD": relative})
    assert profile.process.stderr == ""
    assert profile.stacks("leaked").total("main", "in_child") == 5 * 200
    assert len(list(profile.folder.glob("runs/*"))) == 1
    assert not list(Path("elsewhere/deeper").iterdir())


def test_a_second_run_is_kept_apart(tree):
    first = record([tree, "consecutive"]).json()
    profile = record([tree, "leaf"])
    assert by_place(profile, "leaked") == (0, 200, 0)
    assert profile.json()["run"] != first["run"]
    assert by_place(profile, "leaked", "--run", first["run"]) == (MB, 9 * MB, 0)
    assert profile.json("--run", first["run"])["totals"] == first["totals"]


def assert_listed(command, name, reason):
    """The shell stays, so that the command is its child."""
    profile = record(["sh", "-c", '"$@" leaf; exit $?', "sh", *command])
    assert profile.process.stderr == ""
    [warning] = [warning for warning in profile.json()["warnings"] if "could not be followed" in warning]
    assert re.search(rf"{name} \(pid \d+\) could not be followed, because .*{reason}", warning)
    assert profile.stacks("allocations").total("in_child") == 0


def test_a_static_descendant_is_listed():
    program = compile_program(SOURCE, "-D_GNU_SOURCE", "-pthread", "-static", output="static")
    assert_listed([program], "static", "statically linked")


def test_a_descendant_with_a_cleared_environment_is_listed(tree):
    assert_listed(["env", "-i", tree], "tree", "cleared from its environment")


@needs_root
def test_a_setuid_descendant_is_listed(tree):
    program = Path(shutil.copy(tree, "setuid")).absolute()
    os.chown(program, NOBODY, NOBODY)
    program.chmod(0o4755)
    if run([program, "is-secure"], status=None).status:
        pytest.skip("setuid has no effect here")
    assert_listed([program], "setuid", "it is setuid")


def test_a_reused_pid_is_two_processes():
    namespace = ["unshare", "--user", "--map-root-user", "--pid", "--fork", "--mount-proc"]
    again = f"echo 99 >/proc/sys/kernel/ns_last_pid; {sample('leak')} >/dev/null"
    if run([*namespace, "sh", "-ec", again], status=None).status and not os.environ.get("CI"):
        pytest.skip("this machine refuses a pid namespace")
    profile = record([*namespace, "sh", "-ec", f"{again}; {again}; true"])
    leaks = [process for process in profile.json()["processes"] if process["command"] == str(sample("leak"))]
    assert [process["pid"] for process in leaks] == [100, 100]
    assert profile.stacks("leaked").total("open_session") == 2 * 100_000
    assert profile.stacks("peak").total("open_session") <= 100_000
