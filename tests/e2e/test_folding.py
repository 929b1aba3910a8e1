"""The collector folds stacks: the reports stay the same, and the profile gets small."""

import os
import random
import re
import signal
import subprocess
import time
from pathlib import Path

import pytest

from support import BUILD, LIBRARY, ROOT, SYMBOLIZE, Profile, compile_program, record, run, runtime
from support.collectors import collector_of, preload, with_and_without_collector
from workloads import WORKLOADS

PROGRAMS = ROOT / "tests/programs"
SAMPLES = sorted(path for path in (ROOT / "samples").iterdir() if path.suffix)
METRICS = ["peak", "leaked", "allocated", "allocations", "temporary", "resident"]


def files(prefix):
    return list(Path("profile").glob(f"runs/*/{prefix}*"))


def size_of(prefix):
    return sum(path.stat().st_size for path in files(prefix))


def assert_same_reports(command, env=None, stdin=None, metrics=METRICS):
    """The program rests at its end, so that a busy machine has time to fold."""
    rest = ["sh", "-c", '"$@" && sleep 0.3', "sh"]
    profile = record([*rest, *command], env={**(env or {}), "MEMTRACK_KEEP_RAW": "1"}, stdin=stdin)

    def digest(metric):
        """All frames of a real program's stacks come to gigabytes."""
        command = [SYMBOLIZE, "profile", "-f", "folded", "-o", "-", "--all-frames", "--metric", metric]
        return run(["bash", "-o", "pipefail", "-c", '"$@" | cksum', "bash", *command]).stdout

    def reports():
        return [profile.json(), *map(digest, metrics)]

    folded = reports()
    assert size_of("folded-") > 0
    for path in files("folded-"):
        path.unlink()
    assert reports() == folded


def command_for(sample):
    interpreter = {".js": "node", ".py": "py313"}.get(sample.suffix)
    return [runtime(interpreter), sample] if interpreter else [BUILD / "samples" / sample.stem]


@pytest.mark.parametrize("sample", SAMPLES, ids=lambda path: path.name)
def test_a_sample_gives_the_same_reports(sample):
    assert_same_reports(
        command_for(sample), metrics=METRICS if sample.suffix == ".c" else ["peak", "allocations"]
    )


@pytest.mark.parametrize(
    "setting",
    [
        "MEMTRACK_UNWIND=fp",
        "MEMTRACK_UNWIND=none",
        "MEMTRACK_STACK_SIZE=2k",
        "MEMTRACK_SAMPLE=4k",
        "PYTHONPERFSUPPORT=1",
    ],
)
def test_each_mode_gives_the_same_reports(setting):
    env = dict([setting.split("=")], PYTHONMALLOC="malloc")
    assert_same_reports([runtime("py313"), "-c", "import decimal, json, sqlite3"], env, metrics=["allocated"])


def test_java_gives_the_same_reports():
    Path("Hello.java").write_text(
        "class Hello { public static void main(String[] a) { System.out.print(a.length); } }"
    )
    assert_same_reports([runtime("java"), "Hello.java"], metrics=["allocated"])


@pytest.mark.extended
@pytest.mark.parametrize("name", ["node20", "node22", "node24", "node26", "py39", "py311", "py314t", "py315"])
def test_each_runtime_gives_the_same_reports(name):
    assert_same_reports(
        [runtime(name), ROOT / "samples" / ("sessions.js" if "node" in name else "image_cache.py")],
        {"PYTHONMALLOC": "malloc"} if name != "py314t" else {},
    )


@pytest.mark.extended
@pytest.mark.parametrize("workload", WORKLOADS, ids=lambda workload: workload.name)
def test_a_workload_gives_the_same_reports(workload):
    assert_same_reports(workload.command(runtime), workload.env, workload.stdin)


HOST = """
#include <dlfcn.h>
int main(void) {
    for (int i = 0; i < 40; i++) {
        void *plugin = dlopen(i % 2 ? "./odd.so" : "./even.so", RTLD_NOW);
        ((void (*)(void))dlsym(plugin, i % 2 ? "odd" : "even"))();
        dlclose(plugin);
    }
}"""
PLUGIN = """
#include <stdlib.h>
void NAME(void) {
    volatile char room[ROOM];
    for (int i = 0; i < 20000; i++) free(malloc(room[0] = 1));
}"""


@pytest.mark.parametrize("room_of_even", [8, 100], ids=["the same frame", "another frame"])
def test_plugins_that_take_turns_at_one_address_keep_their_names(room_of_even):
    Path("host.c").write_text(HOST)
    Path("plugin.c").write_text(PLUGIN)
    for name, room in (("odd", 8), ("even", room_of_even)):
        compile_program(
            "plugin.c", f"-DNAME={name}", f"-DROOM={room}", "-shared", "-fPIC", output=f"{name}.so"
        )
    stacks = record(["sh", "-c", f"{compile_program('host.c')}; sleep 0.5"]).stacks("allocations")
    assert size_of("folded-") > 0
    assert (stacks.total("main", "odd"), stacks.total("main", "even")) == (400_000, 400_000)


@pytest.mark.parametrize("flags", ["-O2", "-O0"], ids=["by stack pointer", "by frame pointer"])
def test_stacks_that_are_recognised_are_told_apart(flags):
    profile = record([compile_program(PROGRAMS / "look_alikes.c", flags, "-fno-ipa-icf")])
    expected = [line.rsplit(" ", 1) for line in profile.process.stdout.splitlines()]
    found = profile.stacks("allocations").below("main")
    assert {stack: found[tuple(stack.split(";"))] for stack, _ in expected} == {
        stack: int(count) for stack, count in expected
    }
    assert len(expected) == 16


def test_a_stack_with_a_gap_stays_raw_and_debug_data_mends_it():
    Path("job.c").write_text(
        "#include <stdlib.h>\n#include <unistd.h>\n"
        "__attribute__((noinline)) void inner(void) { free(malloc(1)); }\n"
        "__attribute__((noinline)) void outer(void) { for (int i = 0; i < 200000; i++) inner(); }\n"
        "int main(void) { outer(); return usleep(500000); }"
    )
    program = compile_program("job.c", "-fno-asynchronous-unwind-tables", "-Wl,--build-id")
    Path("late").mkdir()
    run(["objcopy", "--only-keep-debug", program, "late/job.debug"])
    run(["objcopy", "--strip-debug", "--add-gnu-debuglink=late/job.debug", program])
    profile = record([program])

    assert profile.stacks("allocations").total("main", "outer", "inner") == 0
    assert profile.stacks("allocations", "--search-path", "late").total("main", "outer", "inner") == 200_000


def test_the_backlog_is_folded_and_removed():
    """On one processor the thread that folds falls behind."""
    subject = compile_program(PROGRAMS / "damage_subject.c")
    script = f"{subject} 2000000; sleep 0.1; while ls profile/runs/1 | grep -q backlog; do sleep 0.1; done"
    profile = record(
        ["taskset", "-c", min(os.sched_getaffinity(0)), "env", f"LD_PRELOAD={LIBRARY}", "sh", "-c", script],
        env={"LD_PRELOAD": ""},
    )
    assert profile.stacks("allocations").total("main", "leak_block") == 2_000_000
    assert 0 < size_of("folded-") < 200_000


@pytest.mark.parametrize("seed", range(4))
def test_killing_the_collector_at_any_point_loses_nothing(seed):
    with subprocess.Popen(
        [compile_program(PROGRAMS / "relay.c", "-pthread")], env={"LD_PRELOAD": str(LIBRARY)}
    ) as child:
        while not (collector := collector_of(Path("profile/runs/1"))):
            assert child.poll() is None
        time.sleep(random.Random(seed).random() / 10)
        if child.poll() is None:
            os.kill(collector, signal.SIGKILL)
    stacks = Profile(Path("profile").absolute(), None).stacks("allocations")
    assert stacks.total("run", "take") == sum(1 + (turn % 7 if turn % 50 else 100_000) for turn in range(600))


def test_a_reader_of_a_running_program_loses_nothing():
    with subprocess.Popen(
        [compile_program(PROGRAMS / "relay.c", "-pthread")],
        env={"LD_PRELOAD": str(LIBRARY), "MEMTRACK_OUTPUT": "profile"},
    ) as child:
        while not files("folded-") and child.poll() is None:
            time.sleep(0.001)
        warnings = [run([SYMBOLIZE, "profile", "-f", "text"]).stderr for _ in range(3)]
    assert not re.search("missing|damaged|lost", "".join(warnings))


@pytest.mark.parametrize("how", [[], ["fork"]], ids=["threads", "processes"])
def test_blocks_that_share_a_time_keep_their_order(how):
    profile = record([compile_program(PROGRAMS / "relay.c", "-pthread"), *how])
    assert profile.stacks("peak").total("take") == 30_008
    assert profile.stacks("leaked").total("take") == 0


@with_and_without_collector
def test_idle_threads_take_little_and_a_ring_grows(collector):
    program = compile_program(PROGRAMS / "idle_threads.c", "-pthread")
    Path("profile/runs").mkdir(parents=True)
    _, rss_alone = map(int, re.findall(r"\d+", run([program]).stdout))
    profile = record([program], env=preload(collector))
    disk, rss = map(int, re.findall(r"\d+", profile.process.stdout))
    assert disk * 1024 < 20e6
    assert (rss - rss_alone) * 1024 < 20e6
    assert profile.stacks("allocations").total("idle") == 100_500


CHURN = """
const kept = [];
const inlined = size => kept.push(Buffer.allocUnsafeSlow(size));
const hot = size => inlined(size) + 1;
for (let i = 0; i < 30000; i++) hot(1);
for (let i = 0; i < 3000; i++) {
    Function(`return function made${i}() { return Buffer.allocUnsafeSlow(${i + 1}); }`)()();
    if (i % 100 == 0) gc();
}
if (process.argv[2]) process.kill(process.pid, 'SIGKILL');
"""


@pytest.mark.parametrize("killed", [False, True], ids=["exit", "killed"])
def test_a_large_jitdump_gives_the_same_names_from_only_the_needed_code(killed):
    Path("job.js").write_text(CHURN)
    profile = record(
        [runtime("node22"), "--expose-gc", "job.js", *["kill"] * killed],
        env={"MEMTRACK_SAMPLE": "16k"},
        status=-9 * killed,
    )
    whole = profile.stacks("allocated", "--all-frames")
    assert len([frame for frame in whole.frames() if frame.startswith("made")]) > 100
    [dump] = files("jit-*.dump.zst")
    with dump.open("ab") as file:
        # A reader stops at the end of the frame, and judges the file by its size.
        file.write(bytes(2 << 20))
    assert profile.stacks("allocated", "--all-frames") == whole


def test_generated_code_is_stored_compactly():
    script = "for (let i = 0; i < 10000; i++) Function(`return Buffer.alloc(100).length + ${i}`)()"
    quality = record([runtime("node"), "-e", script], env={"MEMTRACK_SAMPLE": "64k"}).json()["quality"]
    assert [path.suffix for path in files("jit-")] == [".zst", ".zst"]
    assert size_of("jit-") < 600_000
    assert quality["frames_unnamed"] < quality["frames_named"] / 100


def test_the_symbolizer_compresses_what_the_collector_has_left():
    profile = record([runtime("node"), ROOT / "samples/sessions.js"])
    stacks = profile.stacks("allocated", "--all-frames")
    run([runtime("zstd"), "--decompress", "--rm", *files("jit-")])
    assert profile.stacks("allocated", "--all-frames") == stacks
    assert [path.suffix for path in files("jit-")] == [".zst", ".zst"]
