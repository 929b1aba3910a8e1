"""`memtrack snapshot` scans a running program, which goes on as if nothing had happened."""

import os
import random
import re
import signal
import subprocess
import time
import urllib.request
from pathlib import Path

import pytest

from support import BUILD, LIBRARY, ROOT, Profile, compile_program, record, run, runtime, sample
from support.collectors import collector_of
from support.marks import quick_only
from support.runtimes import PYTHONS
from support.services import Service, wait_until

PROGRAMS = ROOT / "tests/programs/retainers"
HEAPS = ROOT / "tests/bench/heaps"
SNAPSHOT = [BUILD / "memtrack", "snapshot", "profile"]
RECORDED = {"LD_PRELOAD": LIBRARY}
PROFILE = Profile(Path("profile"), None)


def sleepers():
    return compile_program(PROGRAMS / "sleepers.c", "-pthread")


def states(pid):
    return {path.read_text().rpartition(") ")[2][0] for path in Path(f"/proc/{pid}/task").glob("*/stat")}


@pytest.mark.parametrize("node", quick_only(["node22"], ["node", "node20", "node22", "node24", "node26"]))
def test_a_server_gets_a_path_for_each_leak_and_goes_on_answering(node):
    with Service([runtime(node), PROGRAMS / "server.js"], env=RECORDED) as server:
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))

        def request():
            return int(opener.open(f"http://127.0.0.1:{server.greeting}/").read())

        assert [request() for _ in range(500)][-1] == 500
        said = run(SNAPSHOT)
        assert request() == 501

    # The leaks are of one size, so this one can be the finding or a row of a list.
    assert "kept by cache (server.js) → Map → Object → roles" in " ".join(said.stdout.split())
    paths = {name: " > ".join(path) for name, path in PROFILE.paths().items() if name.startswith("leak")}
    timer = paths.pop("leakTimer")
    assert re.fullmatch(
        r"timer\w+ \(node:.*TimersList.* > Timeout > _onTimeout > closure leakTimer > state", timer
    )
    assert paths == {
        "leakMap": "cache (server.js) > Map > Object > roles",
        "leakListener": "bus (server.js) > EventEmitter > _events > [key] > Array"
        " > closure leakListener > context",
        "leakString": "lines (server.js) > Array > string",
        "leakBuffer": "uploads (server.js) > Array > Buffer > ArrayBuffer",
        "leakInWorker": "jobs (server.js) > Array",
    }


@pytest.mark.parametrize("python", quick_only(["py311", "py314t"], PYTHONS))
def test_an_idle_python(python):
    with Service([runtime(python), HEAPS / "records.py", 20], env=RECORDED) as service:
        for _ in range(2):
            run([*SNAPSHOT, "--no-report"])
            assert float(service.ask("")) > 0

    summary = PROFILE.json()
    assert summary["top_sites"][0]["retained_by"][:2] == ["records (records.py)", "dict"]
    assert (summary["scan"]["at_exit"], summary["warnings"]) == (False, [])


BUSY = {
    "busy.js": """
        const kept = Array.from({ length: 1000 }, function make() { return new Array(2000).fill(0); });
        globalThis.count = () => kept.length;
        require("fs").writeSync(1, "ready\\n");
        for (let x = 0.5, y = 0.5; ; x += 0.25, y += 0.25) {
            if (x !== y) process.exit(1);
            if (x % 5e6 === 0 && require("fs").existsSync("stop")) break;
        }
    """,
    "busy.py": """if True:
        import os
        def make():
            return bytearray(20_000_000)
        kept = make()
        print("ready", flush=True)
        while not os.path.exists("stop"):
            assert sum(n * 0.5 for n in range(100_000)) == 2499975000
    """,
}


@pytest.mark.parametrize(("name", "script"), [("node24", "busy.js"), ("py313", "busy.py")])
def test_a_program_that_never_waits(name, script):
    Path(script).write_text(BUSY[script])
    with Service([runtime(name), script], env=RECORDED) as service:
        for _ in range(3):
            run([*SNAPSHOT, "--no-report"])
        Path("stop").touch()

    assert service.output == ""
    assert PROFILE.paths()["make"][0] == f"kept ({script})"


def test_system_calls_go_on_and_a_block_that_moves_loses_nothing():
    with Service([sleepers()], env=RECORDED) as service:
        for _ in range(10):
            run([*SNAPSHOT, "--no-report"])
            assert PROFILE.json("--metric", "lost")["totals"]["lost_bytes"] == 0
        assert service.ask("echo") == "echo"

    assert service.output == ""


def test_a_timeout_does_not_start_again():
    """The snapshots come more often than the timer is long, so it would never end."""
    script = """
        console.log('ready');
        setTimeout(() => require('fs').writeFileSync('done', ''), 3000);
        process.stdin.resume();
    """
    Path("timer.c").write_text("""
        #include <stdio.h>
        #include <sys/epoll.h>
        int main(void) {
            puts("ready"), fflush(stdout);
            if (epoll_wait(epoll_create1(0), &(struct epoll_event){0}, 1, 2000)) return 1;
            fclose(fopen("done", "w"));
            return getchar() != EOF;
        }
    """)
    for command in ([compile_program("timer.c")], [runtime("node22"), "-e", script]):
        with Service(command, env=RECORDED):
            wait_until(lambda: run([*SNAPSHOT, "--no-report"]) and Path("done").exists())
        Path("done").unlink()


@pytest.mark.parametrize("language", quick_only(["c"], ["c", "python"]))
def test_killing_the_scanner_at_any_moment_leaves_the_program_running(language):
    command = (
        [compile_program(HEAPS / "records.c")]
        if language == "c"
        else [runtime("py313"), HEAPS / "records.py"]
    )
    chance = random.Random(19)
    with Service([*command, 30], env=RECORDED) as service:
        for turn in range(12):
            with subprocess.Popen([*SNAPSHOT, "--no-report"]) as scanner:
                if turn % 2:
                    time.sleep(chance.uniform(0, 0.15))
                else:
                    wait_until(lambda: "t" in states(service.pid) or scanner.poll() is not None)
                scanner.kill()
            assert float(service.ask("")) >= 0
        run([*SNAPSHOT, "--no-report"])

    assert PROFILE.json()["scan"]["roots"][0]["name"].startswith("buckets" if language == "c" else "records")


def test_killing_the_collector_in_the_scan_at_exit_lets_the_program_end():
    command = [compile_program(HEAPS / "records.c"), 300]
    with Service(command, env=RECORDED | {"MEMTRACK_RETAINERS": "1"}) as service:
        collector = wait_until(lambda: collector_of(Path("profile/runs/1")))
        service.end_input()
        wait_until(lambda: "t" in states(service.pid))
        os.kill(collector, signal.SIGKILL)

    summary = PROFILE.json()
    assert summary["totals"]["lost_bytes"] is None
    assert any("The scan of a process at its exit did not finish" in w for w in summary["warnings"])


def test_a_stopped_program_stays_stopped():
    with Service([sleepers()], env=RECORDED) as service:
        os.kill(service.pid, signal.SIGSTOP)
        wait_until(lambda: states(service.pid) == {"T"})
        run([*SNAPSHOT, "--no-report"])
        wait_until(lambda: states(service.pid) == {"T"})
        os.kill(service.pid, signal.SIGCONT)

    assert PROFILE.paths()["main"][0] == "items (sleepers)"


def test_the_collector_scans_where_the_command_may_not():
    refuse = compile_program(ROOT / "tests/programs/resident/refuse.c")
    with Service([sleepers()], env=RECORDED):
        said = run([refuse, "reading", *SNAPSHOT])

    assert "kept by  items (sleepers)" in said.stdout


def test_pid_chooses_a_process_and_wrong_calls_say_why():
    with Service(["sh", "-c", f"{sleepers()}; true"], env=RECORDED) as shell:
        (child,) = Path(f"/proc/{shell.pid}/task/{shell.pid}/children").read_text().split()
        assert "no process 1 is running" in run([*SNAPSHOT, "--pid", "1"], status=2).stderr
        run([*SNAPSHOT, "--pid", child, "--no-report"])

    assert PROFILE.json("--pid", shell.pid)["scan"] is None
    assert PROFILE.json("--pid", child)["scan"]["at_exit"] is False
    record([sample("leak")])
    assert "no program is running in profile. To scan one as it exits" in run(SNAPSHOT, status=2).stderr
