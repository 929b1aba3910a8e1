"""`memtrack run`."""

import os
import re
import signal
import subprocess
from pathlib import Path

import pytest

from support import BUILD, LIBRARY, Profile, compile_program, run, sample

MEMTRACK = BUILD / "memtrack"


def test_records_reports_and_keeps_stdout_for_the_command():
    process = run(
        [MEMTRACK, "run", "-o", "out", "--", "sh", "-c", f"{sample('leak')} >/dev/null; echo hi; exit 7"],
        status=7,
    )
    assert process.stdout == "hi\n"
    assert "open_session" in process.stderr
    assert Path("out/flamegraph.svg").exists()
    assert Profile(Path("out"), process).stacks("leaked").total("main", "open_session") == 100_000


def test_as_pid_1_it_lets_the_collector_finish():
    namespace = ["unshare", "--user", "--map-root-user", "--pid", "--fork", "--mount-proc"]
    if run([*namespace, "true"], status=None).status and not os.environ.get("CI"):
        pytest.skip("this machine refuses a pid namespace")

    process = run([*namespace, MEMTRACK, "run", "--no-report", "sh", "-c", f"sleep 0.3; {sample('leak')}"])

    assert list(Path("profile/runs/1").glob("rings-*")) == []
    assert [path.suffix for path in Path("profile/modules").glob("leak-*")] == [""]
    profile = Profile(Path("profile"), process)
    assert profile.json()["peak"]["rss_bytes"] > 100_000
    assert profile.stacks("leaked").total("main", "open_session") == 100_000


def test_dies_of_the_commands_signal():
    run([MEMTRACK, "run", "sh", "-c", "kill -SEGV $$"], status=-signal.SIGSEGV)


@pytest.mark.parametrize("name", ["TERM", "INT", "USR1", "HUP"])
def test_passes_signals_on(name):
    script = f"trap 'exit 9' {name}; echo ready; while :; do sleep 0.05; done"
    with subprocess.Popen(
        [MEMTRACK, "run", "--", "sh", "-c", script],
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(signal.Signals[f"SIG{name}"], signal.SIG_DFL),
    ) as child:
        assert child.stdout.readline() == b"ready\n"
        child.send_signal(signal.Signals[f"SIG{name}"])
        assert b"Peak" in child.communicate()[1]
    assert child.returncode == 9


def test_the_command_inherits_signals_and_descriptors_unchanged():
    command = ["sh", "-c", "grep -E '^Sig(Blk|Ign)' /proc/self/status; ls /proc/self/fd"]
    assert run([MEMTRACK, "run", *command]).stdout == run(command).stdout


def test_keeps_an_existing_preload():
    process = run([MEMTRACK, "run", "printenv", "LD_PRELOAD"], env={"LD_PRELOAD": "libm.so.6"})
    assert process.stdout == f"{LIBRARY}:libm.so.6\n"


def test_every_variable_has_a_flag():
    settings = {
        "unwind": "fp",
        "stack-size": "64k",
        "sample": "1M",
        "objects": "16k",
        "runtimes": "0",
        "python-objects": "1",
        "retainers": "0",
        "max-size": "1GB",
        "keep-raw": "1",
        "log": "debug",
        "v8-flags": "--expose-gc",
        "output": "out",
    }
    set_by_the_library = {"MEMTRACK_RUN", "MEMTRACK_SECCOMP", "MEMTRACK_ATTACHED"}
    known = (
        set(re.findall(r"MEMTRACK_[A-Z0-9_]+", LIBRARY.read_bytes().decode("latin1"))) - set_by_the_library
    )
    expected = {f"MEMTRACK_{flag.upper().replace('-', '_')}": value for flag, value in settings.items()}
    assert known == set(expected)
    lines = run(
        [MEMTRACK, "run", "--no-report", *(f"--{flag}={value}" for flag, value in settings.items()), "env"]
    ).stdout
    assert {f"{name}={value}" for name, value in expected.items()} <= set(lines.splitlines())


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        ([], 2, "give a command"),
        (["--sample", "lots", "true"], 2, "--sample (MEMTRACK_SAMPLE): lots is not a size"),
        (["--colour", "true"], 2, "--colour"),
        (["no-such-program"], 127, "command not found"),
        (["/etc/passwd"], 126, "not an executable file"),
        (["-o", "/proc/none", "true"], 2, "cannot record into /proc/none"),
    ],
)
def test_a_wrong_call_gets_one_line(arguments, status, message):
    (line,) = run([MEMTRACK, "run", *arguments], status=status).stderr.splitlines()
    assert message in line
    assert os.listdir() == []


@pytest.mark.parametrize("flag", ["-static", "-static-pie"])
def test_refuses_a_static_program(flag):
    Path("tiny.c").write_text("int main(void) { return 0; }")
    assert "statically linked" in run([MEMTRACK, "run", compile_program("tiny.c", flag)], status=2).stderr


def test_refuses_a_setuid_program():
    if os.geteuid() == 0:
        program = Path("true")
        program.write_bytes(Path("/bin/true").read_bytes())
        os.chown(program, 65534, 65534)
        program.chmod(0o4755)
    else:
        program = Path("/usr/bin/passwd")
    assert "setuid" in run([MEMTRACK, "run", program.absolute()], status=2).stderr
