"""When a run's last process ends by itself, the profile folder is final."""

import os
import signal
import subprocess
from pathlib import Path

import pytest

from support import BUILD, LIBRARY, ROOT, Profile, compile_program, record, run, runtime, sample
from support.collectors import collector_of
from support.services import wait_until

COMMANDS = {
    "exit": ["/bin/true"],
    "_exit after children": ["/bin/dash", "-c", "/bin/true; /bin/true | /bin/cat; :"],
    "threads": [sample("threads")],
    "python": ["/usr/bin/python3", "-c", "import json"],
    "node": ["node", sample("leaky_service.js")],
}
# The shell goes on as soon as the command has ended, without waiting for its output to close.
THEN = 'library=$1 then=$2; shift 2; LD_PRELOAD=$library "$@" > /dev/null; eval "$then"'


def record_then(command, then):
    run(["sh", "-ec", THEN, "sh", LIBRARY, then, runtime(str(command[0])), *command[1:]])


def listing(folder):
    return {path.relative_to(folder): path.is_dir() or path.read_bytes() for path in folder.rglob("*")}


@pytest.mark.parametrize("command", COMMANDS.values(), ids=COMMANDS)
def test_a_copy_taken_at_once_is_the_final_profile(command):
    record_then(command, "cp -r profile copy")

    wait_until(lambda: not collector_of(Path("profile/runs/1")))
    assert listing(Path("copy")) == listing(Path("profile"))
    assert not list(Path("copy/runs/1").glob("rings-*"))
    copied, original = (Profile(Path(name), None).json() for name in ("copy", "profile"))
    assert copied["totals"] == original["totals"]
    assert copied["quality"]["events_lost"] == 0


@pytest.mark.parametrize("rounds", [20, pytest.param(200, marks=pytest.mark.extended)])
@pytest.mark.parametrize("kind", ["exit", "threads"])
def test_the_folder_can_be_removed_at_once(kind, rounds):
    for _ in range(rounds):
        record_then(COMMANDS[kind], "rm -rf profile")
        assert not Path("profile").exists()


def test_the_wait_is_bounded_and_other_threads_do_not_run_through_it():
    program = compile_program(ROOT / "tests/programs/exit_race.c", "-pthread")
    with subprocess.Popen(
        [program], env={"LD_PRELOAD": LIBRARY}, stdin=subprocess.PIPE, stdout=subprocess.PIPE
    ) as child:
        child.stdout.readline()
        collector = wait_until(lambda: collector_of(Path("profile/runs/1")))
        os.kill(collector, signal.SIGSTOP)
        try:
            child.stdin.close()
            assert child.wait(timeout=60) == 0
        finally:
            os.kill(collector, signal.SIGKILL)


def test_memtrack_run_reports_from_a_folder_that_was_renamed():
    process = run([BUILD / "memtrack", "run", "--", "sh", "-c", f'mv profile moved; "{sample("leak")}"'])

    assert "open_session" in process.stderr
    assert Path("moved/report.html").exists()


def test_a_runtime_that_opens_its_perf_map_after_the_folder_was_renamed_is_named():
    Path("late.py").write_text("def late():\n    return bytearray(5_000_000)\n\n\nkept = late()\n")
    script = (
        "import os; os.rename('profile', 'moved'); "
        "os.wait() if os.fork() else (exec(open('late.py').read()), os._exit(0))"
    )

    record([runtime("py313"), "-S", "-c", script])

    assert Profile(Path("moved"), None).stacks("leaked").total("late") >= 5_000_000
