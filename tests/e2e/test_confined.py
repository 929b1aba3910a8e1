"""Programs that confine themselves, or move the profile, run as they do alone and are still recorded."""

import json
import os
import re
from pathlib import Path

import pytest

from support import BUILD, LIBRARY, ROOT, Profile, compile_program, record, run, sample
from support.collectors import preload
from support.libraries import build
from support.runtimes import missing

BLOCKS = 200_000


@pytest.fixture(scope="module")
def confined(tmp_path_factory):
    output = tmp_path_factory.mktemp("confined") / "confined"
    return compile_program(
        ROOT / "tests/programs/confined.c", "-D_GNU_SOURCE", "-pthread", "-lseccomp", output=output
    )


def lost_events(summary, reason):
    return sum(map(int, re.findall(rf"(\d+) events were lost, .*{reason}", "\n".join(summary["warnings"]))))


@pytest.mark.parametrize(
    "how",
    [
        "prctl",
        "syscall",
        "libseccomp",
        "assembly",
        "no-futex",
        "strict",
        "prctl thread",
        "syscall fork",
        "prctl exec",
    ],
)
def test_an_allow_list_is_obeyed_and_every_block_is_counted(confined, how):
    profile = record([confined, *how.split()])

    assert (profile.process.stdout, profile.process.stderr) == ("ok\n", "")
    assert profile.stacks("allocations").total("confined_work") == BLOCKS
    assert profile.json()["quality"]["events_lost"] == 0


@pytest.mark.parametrize("how", ["prctl", "strict"])
def test_without_a_collector_the_profile_says_what_the_filter_cost(confined, how):
    profile = record([confined, how], env=preload(False))

    assert profile.process.stdout == "ok\n"
    summary = profile.json()
    counted = profile.stacks("allocations").total("confined_work")
    assert 0 < counted < BLOCKS
    # libc adds up to three events of its own.
    assert 0 <= 2 * counted + lost_events(summary, "seccomp filter") - 2 * BLOCKS <= 3


def test_bench_records_that_it_could_not_fix_addresses():
    source = """#include <errno.h>
    #include <seccomp.h>
    #include <unistd.h>
    int main(int count, char **words) {
        scmp_filter_ctx filter = seccomp_init(SCMP_ACT_ALLOW);
        seccomp_rule_add(filter, SCMP_ACT_ERRNO(EPERM), SCMP_SYS(personality), 0);
        return seccomp_load(filter) || execv(words[1], words + 1);
    }"""
    bench = [BUILD / "memtrack", "bench", "--rounds", "1", "-o", "results.json", "--", sample("leak")]

    run(bench)
    assert "random_addresses" not in Path("results.json").read_text()
    run([build("refuse.c", source, "-lseccomp"), *bench])
    assert json.loads(Path("results.json").read_text())["benchmarks"][0]["random_addresses"] is True
    compared = run([BUILD / "memtrack", "compare", "results.json", "results.json"])
    assert "Address randomisation was on" in compared.stdout + compared.stderr


def as_root_of_a_namespace(script, *arguments, env=None):
    if run(["unshare", "-rm", "true"], status=None).status:
        missing("cannot make a user namespace")
    return run(["unshare", "-rm", "sh", "-ec", script, "sh", *arguments], env=env)


def test_events_lost_after_chroot_are_counted():
    Path("jail").mkdir()
    script = "import os\nos.chroot('jail')\nfor i in range(400_000): bytearray(600 + i % 900)"
    command = 'LD_PRELOAD="$1" exec /usr/bin/python3 -S -c "$2"'

    process = as_root_of_a_namespace(command, preload(False)["LD_PRELOAD"], script)

    [line] = process.stderr.splitlines()
    assert "out of its own reach" in line
    summary = Profile(Path("profile"), None).json()
    recorded, lost = summary["totals"]["allocations"], lost_events(summary, "out of its own reach")
    assert lost > 400_000
    assert 800_000 < 2 * recorded + lost < 830_000


def test_a_folder_that_the_program_hides_from_itself_is_whole():
    script = (
        "import ctypes\n"
        "assert not ctypes.CDLL(None).unshare(0x20000)\n"
        "assert not ctypes.CDLL(None).mount(b'none', b'profile', b'tmpfs', 0, None)\n"
        "for i in range(400_000): bytearray(600)"
    )

    process = as_root_of_a_namespace('LD_PRELOAD="$1" exec /usr/bin/python3 -S -c "$2"', LIBRARY, script)

    assert process.stderr == ""
    summary = Profile(Path("profile"), None).json()
    assert summary["totals"]["allocations"] > 400_000
    assert summary["quality"]["events_lost"] == 0


def test_one_free_descriptor_is_enough():
    process = run(["prlimit", "--nofile=4", "env", f"LD_PRELOAD={LIBRARY}", "/bin/echo", "hello"])

    summary = Profile(Path("profile"), process).json()
    assert (process.stdout, summary["warnings"]) == ("hello\n", [])
    assert summary["quality"]["stacks_complete"] == summary["totals"]["allocations"] > 0


def test_a_process_in_another_pid_namespace_is_seen_to_run_and_to_end():
    os.mkfifo("ready")
    os.mkfifo("go")
    script = """
        LD_PRELOAD="$1" unshare --pid --fork sh -c 'echo > ready; read line < go' &
        read line < ready
        "$2" profile -f json -o during.json 2> during.log
        echo > go
        wait
    """

    as_root_of_a_namespace(script, LIBRARY, LIBRARY.with_name("memtrack-symbolize"))

    assert "still running" in Path("during.log").read_text()
    assert Profile(Path("profile"), None).json()["warnings"] == []
    assert not list(Path("profile/runs/1").glob("rings-*"))


@pytest.mark.parametrize("how", ["exec", "shell"])
def test_a_program_started_after_the_folder_was_renamed_joins_the_run(how):
    start = (
        f"os.execv({str(sample('leak'))!r}, ['leak'])"
        if how == "exec"
        else f"os.system(\"'{sample('leak')}'\")"
    )

    record(["/usr/bin/python3", "-S", "-c", f"import os; os.rename('profile', 'moved'); {start}"])

    assert Profile(Path("moved"), None).stacks("leaked").total("open_session") == 100_000
