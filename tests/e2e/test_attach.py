"""`memtrack attach` records a running program, which goes on as if nothing had happened."""

import os
import random
import re
import signal
import subprocess
import time
from pathlib import Path

import pytest

from support import BUILD, LIBRARY, ROOT, Profile, compile_program, line_of, run, runtime
from support.marks import quick_only
from support.runtimes import PYTHONS
from support.services import Service, disk_bytes, wait_until

PROGRAMS = ROOT / "tests/programs/attach"
PROFILE = Profile(Path("profile"), None)
needs_root = pytest.mark.skipif(os.geteuid() != 0 and not os.environ.get("CI"), reason="needs root")


def command(pid, *flags):
    return [str(word) for word in (BUILD / "memtrack", "attach", pid, *flags)]


def attach(pid, duration, *flags):
    return run(command(pid, "--duration", duration, "--no-report", *flags))


def busy():
    return compile_program(PROGRAMS / "busy.c", "-pthread", "-D_GNU_SOURCE", "-fno-builtin")


def places(sites):
    return [(site["name"], site["line"]) for site in sites]


def is_detached(service):
    return service.ask("") == "libc.so.6"


def test_a_native_leak_with_children_and_older_memory():
    with Service([busy()]) as service:
        said = run(command(service.pid, "--duration", "1.5s"))
        assert is_detached(service)

    assert service.output == "done\n"
    assert "warning: memtrack attached at 20" in said.stdout
    summary = PROFILE.json()
    assert places(summary["top_sites"])[0] == ("keep_blocks", line_of(PROGRAMS / "busy.c", "malloc(2000)"))
    assert summary["top_sites"][0]["value"] % 2000 == 0
    assert {"sleep 0.01"} < {process["command"] for process in summary["processes"]}
    assert summary["resident"]["before_attach_bytes"] > 0
    assert (summary["quality"]["events_lost"], len(summary["warnings"])) == (0, 1), summary["warnings"]
    assert "memtrack was attached" in summary["why_no_lost"]


@pytest.mark.parametrize("first", ["malloc(7000)", "calloc(7, 1000)"])
def test_counts_are_exact_and_older_blocks_are_ignored(first):
    """An earlier attachment's sampling must not carry over, even to a thread's first call."""
    Path("steps.c").write_text("""
        #include <stdio.h>
        #include <stdlib.h>
        #include <unistd.h>
        int main(void) {
            void *older = malloc(5000), *volatile block;
            do {
                block = FIRST;
                free(older), older = NULL;
                for (int i = 0; i < 100; i++) free(block = malloc(10));
                older = realloc(malloc(1), 5000);
            } while (write(1, "ok\\n", 3) == 3 && read(0, &(char){0}, 1) == 1);
        }
    """)
    with Service([compile_program("steps.c", "-fno-builtin", f"-DFIRST={first}")]) as service:
        for sample in ("0", "1G", "0", "1G", "1"):
            with subprocess.Popen(
                command(service.pid, "--no-report", "--sample", sample), stderr=subprocess.PIPE
            ) as tool:
                assert b"until Ctrl-C" in tool.stderr.readline()
                assert service.ask("") == "ok"
                tool.send_signal(signal.SIGINT)
            assert tool.returncode == 0
            totals = PROFILE.json()["totals"]
            if sample != "1G":
                assert totals["leaked_bytes"] == 12_000
            if sample == "0":
                assert (totals["allocations"], totals["allocated_bytes"]) == (103, 13_001)


@pytest.mark.parametrize("node", quick_only(["node22"], ["node20", "node22", "node24", "node26"]))
def test_node_names_functions_that_were_compiled_before(node):
    with Service([runtime(node), PROGRAMS / "leaks.js"]) as service:
        for _ in range(2):
            attach(service.pid, "1.5s")
            summary = PROFILE.json("--memory", "objects", "--at", "end")
            found, right = (
                places(summary["top_sites"]),
                {("hot", line_of(PROGRAMS / "leaks.js", "rows.push"))},
            )
            if any("Before 24.24" in warning for warning in summary["warnings"]):
                right |= {("hot", None), ("request", None)}
            assert right & set(found[:3]), found
            assert ("cold", line_of(PROGRAMS / "leaks.js", "COLD")) in found[:3]


@pytest.mark.parametrize("python", quick_only(["py311", "py314t"], PYTHONS))
def test_python_names_a_frame_that_was_running_before(python):
    with Service([runtime(python), PROGRAMS / "leaks.py"]) as service:
        attach(service.pid, "100ms", "--objects", "1G")
        for _ in range(2):
            attach(service.pid, "1s")
            summary = PROFILE.json()
            leak = ("serve", line_of(PROGRAMS / "leaks.py", "LEAK"))
            assert places(summary["top_sites"])[0] == leak
            assert leak in places(PROFILE.json("--memory", "objects")["top_sites"])[:1]
            assert len(summary["warnings"]) == 1, summary["warnings"]


@pytest.mark.parametrize("rounds", quick_only([25], [25, 500]))
def test_many_rounds_change_no_output(rounds):
    with Service([busy()]) as service:
        for turn in range(rounds):
            attach(service.pid, "10ms", *(["--sample", "4k"] if turn % 3 == 2 else []))
        assert is_detached(service)

    assert service.output == "done\n"


def test_the_first_attach_waits_for_the_loader():
    """It reads every loaded object, and another thread's dlclose would unmap one meanwhile."""
    program = compile_program(
        PROGRAMS / "holds_loader.c", "-pthread", "-D_GNU_SOURCE", "-rdynamic", f"-I{ROOT}"
    )

    assert run([program, LIBRARY]).stdout == "waited\n"


def test_a_child_that_is_forked_during_the_attach_is_not_half_recorded():
    with Service([compile_program(PROGRAMS / "forks.c", "-pthread")]) as service:
        for _ in range(10):
            attach(service.pid, "10ms")
            told = run([BUILD / "memtrack", "inspect", "profile"]).stdout
            first, *children = re.findall(r"^  pid .*", told, re.MULTILINE)
            assert first.startswith(f"  pid {service.pid},")
            # The last can outlive the recording.
            assert all(re.search("forked with .* exited", child) for child in children[:-1]), told


@pytest.mark.parametrize("rounds", quick_only([10], [10, 100]))
def test_killing_memtrack_at_any_moment_detaches(rounds):
    chance = random.Random(20)
    with Service([busy()]) as service:
        for _ in range(rounds):
            with subprocess.Popen(command(service.pid), stderr=subprocess.DEVNULL) as tool:
                time.sleep(chance.uniform(0, 0.08))
                tool.kill()
            wait_until(lambda: not list(Path().glob("profile/runs/*/rings-*")) and is_detached(service))

    assert service.output == "done\n"


def test_letting_go_waits_while_the_program_is_on_a_small_stack():
    # The loader's lazy binding would overflow that stack by itself.
    program = compile_program(PROGRAMS / "coroutine.c", "-Wl,-z,now")
    with (
        Service([program]) as service,
        subprocess.Popen(command(service.pid, "--no-report"), stderr=subprocess.PIPE) as tool,
    ):
        assert b"until Ctrl-C" in tool.stderr.readline()
        inside = service.ask("")
        tool.send_signal(signal.SIGINT)
        time.sleep(0.5)
        assert (inside, service.ask(""), tool.wait()) == ("inside", "intact", 0)


def test_a_program_that_cannot_be_let_go_stops_recording_by_itself():
    with Service([compile_program(PROGRAMS / "stays_away.c")], status=-signal.SIGKILL) as service:
        with subprocess.Popen(command(service.pid, "--no-report"), stderr=subprocess.PIPE) as tool:
            assert b"until Ctrl-C" in tool.stderr.readline()
            assert service.ask("") == "away"
            tool.send_signal(signal.SIGINT)
            assert tool.wait() == 0
        time.sleep(0.5)
        size = disk_bytes(PROFILE.folder / "runs/1")
        time.sleep(1.5)
        os.kill(service.pid, signal.SIGKILL)
    assert disk_bytes(PROFILE.folder / "runs/1") == size


def test_the_recording_ends_with_the_program():
    with (
        Service([busy()]) as service,
        subprocess.Popen(command(service.pid), stdout=subprocess.PIPE, text=True) as tool,
    ):
        wait_until(lambda: not is_detached(service))
        time.sleep(0.1)
        second = run(command(service.pid, "-o", "other"), status=2)
        service.end_input()
        assert "keep_blocks" in tool.stdout.read()

    assert "memtrack is attached to it already" in second.stderr
    assert (tool.returncode, service.output, list(Path("other/runs").iterdir())) == (0, "done\n", [])


@needs_root
def test_into_a_container_of_another_user():
    """The program's file exists only inside."""
    script = f"mount -t tmpfs none /mnt && cp {Path(busy()).resolve()} /mnt/busy && mount -t tmpfs none /tmp"
    script += " && exec setpriv --reuid 1234 --regid 1234 --clear-groups /mnt/busy"
    with Service(["unshare", "--mount", "--pid", "--fork", "--mount-proc", "sh", "-c", script]) as service:
        pid = int(Path(f"/proc/{service.pid}/task/{service.pid}/children").read_text())
        for _ in range(2):
            attach(pid, "500ms")
            summary = PROFILE.json()
            assert places(summary["top_sites"])[0] == (
                "keep_blocks",
                line_of(PROGRAMS / "busy.c", "malloc(2000)"),
            )
            assert (summary["processes"][0]["pid"], summary["totals"]["resident_bytes"] > 0) == (1, True)
        assert is_detached(service)
        assert list(Path(f"/proc/{pid}/root/tmp").iterdir()) == []

    assert service.output == "done\n"


WAITER = """
    #include <linux/filter.h>
    #include <linux/seccomp.h>
    #include <stdio.h>
    #include <sys/prctl.h>
    #include <sys/ptrace.h>
    #include <sys/syscall.h>
    int main(void) {
    #ifdef FORBID
        struct sock_filter steps[] = {
            BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0), BPF_JUMP(BPF_JMP | BPF_JEQ, FORBID, 0, 1),
            BPF_STMT(BPF_RET, SECCOMP_RET_KILL_PROCESS), BPF_STMT(BPF_RET, SECCOMP_RET_ALLOW)};
        prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
        prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){4, steps});
    #elif defined TRACED
        ptrace(PTRACE_TRACEME, 0, 0, 0);
    #endif
        puts("ready"), fflush(stdout);
        return getchar() != EOF;
    }
"""


def waiter(*flags):
    Path("waiter.c").write_text(WAITER)
    return compile_program("waiter.c", *flags)


@pytest.mark.parametrize(
    ("flags", "env", "cause"),
    [
        (["-static"], {}, "it is linked statically"),
        (["-DTRACED"], {}, "traces it already"),
        (["-DFORBID=SYS_mremap"], {}, "seccomp filter"),
        ([], {"LD_PRELOAD": LIBRARY, "MEMTRACK_OUTPUT": "own"}, "it was started under memtrack"),
    ],
    ids=["static", "traced", "seccomp", "preloaded"],
)
def test_a_refusal_names_its_cause(flags, env, cause):
    with Service([waiter(*flags)], env=env) as service:
        said = run(command(service.pid), status=2).stderr

    assert f"cannot attach to process {service.pid}, because " in said
    assert cause in said
    assert not list(Path().glob("profile/runs/*"))


def test_another_libc_is_refused():
    Path("waiter.c").write_text(
        '#include <stdio.h>\nint main(void) { puts("ready"), fflush(stdout), getchar(); }'
    )
    run([runtime("musl-gcc"), "waiter.c", "-o", "waiter"])
    with Service(["./waiter"]) as service:
        assert "it uses musl" in run(command(service.pid), status=2).stderr


@needs_root
def test_a_filter_that_allows_enough_and_a_missing_capability():
    with Service([waiter("-DFORBID=SYS_reboot")]) as service:
        attach(service.pid, "10ms")
        said = run(["setpriv", "--bounding-set", "-all", *command(service.pid)], status=2)

    assert "CAP_SYS_PTRACE" in said.stderr


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["node"], "give one process id"),
        ([2**31 - 1], "there is no such process"),
        ([2**31 - 1, "--duration", "soon"], "--duration soon is not a time"),
        ([2**31 - 1, "--sample", "lots"], "lots is not a size"),
    ],
)
def test_wrong_calls(words, message):
    assert message in run(command(*words), status=2).stderr
