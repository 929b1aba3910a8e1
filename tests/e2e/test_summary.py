"""The summary in a terminal: its finding, its size, its colours and the commands that it ends with."""

import os
import pty
import shlex
import subprocess
from pathlib import Path

import pytest

from support import BUILD, ROOT, SYMBOLIZE, compile_program, record, run, runtime
from support.commands import environment


@pytest.fixture
def steady():
    return record([compile_program(ROOT / "tests/programs/wrappers.c")])


def on_a_terminal(command, env):
    leader, follower = pty.openpty()
    subprocess.run(command, stdout=follower, env=environment(env), check=True)
    os.close(follower)
    with open(leader, "rb", buffering=0) as screen:
        return screen.read(4096)


def test_nothing_grows_is_a_finding(steady):
    lines = steady.symbolize().splitlines()
    assert lines[0].startswith("user_8 holds 31.2 KiB, ")
    assert "Nothing grows." in lines[:10]


def test_colour_is_only_for_a_terminal(steady):
    command = [SYMBOLIZE, steady.folder]
    assert on_a_terminal(command, {"TERM": "xterm", "NO_COLOR": ""}).startswith(b"\033[1muser_8 holds")
    assert b"\033" not in on_a_terminal(command, {"TERM": "xterm", "NO_COLOR": "1"})
    assert "\033" not in run(command, env={"TERM": "xterm"}).stdout


def test_the_last_command_works_and_keeps_the_filters(steady):
    folder = steady.folder.rename("it's a $profile")
    last = run([SYMBOLIZE, folder, "-f", "text", "--skip", "user_*"]).stdout.splitlines()[-1]
    assert shlex.split(last)[1:] == [str(folder), "--skip", "user_*", "-o", "report.html"]
    run(["sh", "-c", last], env={"PATH": f"{BUILD}:{os.environ['PATH']}"})
    assert Path("report.html").stat().st_size


def test_the_command_for_retainers_works():
    compile_program(ROOT / "tests/programs/steady_leak.c")
    summary = run([BUILD / "memtrack", "run", "--", "./steady_leak", 100, 100_000]).stderr
    (command,) = [line for line in summary.splitlines() if "memtrack run" in line]
    assert "Scanned" in run(["sh", "-c", command], env={"PATH": f"{BUILD}:{os.environ['PATH']}"}).stderr


def test_a_warning_is_on_the_first_screen():
    said = run(
        [BUILD / "memtrack", "run", "--", runtime("ruby"), "-e", "Array.new(99_999) { 'x' * 99 }"]
    ).stderr
    assert "warning: " in said
    assert sum((len(line) - 1) // 80 + 1 or 1 for line in said.splitlines()) <= 40


def test_it_names_the_process_and_the_thread():
    Path("app.py").write_text(
        "import os, threading\n"
        "def work():\n"
        "    print(os.getpid(), threading.get_native_id(), len(b'x' * 50_000_000), flush=True)\n"
        "if os.fork():\n"
        "    os.wait()\n"
        "else:\n"
        "    threading.Thread(target=work).start()\n"
    )
    profile = record([runtime("py313"), "app.py"])
    pid, tid, _ = profile.process.stdout.split()
    finding = " ".join(profile.symbolize().split("\n\n")[0].split())
    assert "at work (app.py:3) print(os.getpid()" in finding
    assert f"in process {pid} (" in finding
    assert f"thread {tid} (" in finding
    assert "print(" not in profile.symbolize("--no-source")


def test_json_gives_the_callers(steady):
    (site,) = [site for site in steady.json()["top_sites"] if site["name"] == "remember"]
    lines = (ROOT / "tests/programs/wrappers.c").read_text().splitlines()
    assert site["callers"][0]["name"] == "main"
    assert lines[site["callers"][0]["line"] - 1].strip() == 'remember("four");'
    assert site["callers"][-1]["name"] == "_start"
