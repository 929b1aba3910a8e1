"""The metric `resident`: which pages count, whom they are charged to, and what the reports say."""

import json
import re
import signal
import sys
from pathlib import Path

import pytest

from support import BUILD, LIBRARY, ROOT, SYMBOLIZE, Profile, compile_program, record, run, runtime
from support.installing import in_namespace

PROGRAMS = ROOT / "tests/programs/resident"
MEMTRACK = BUILD / "memtrack"
MIB = 2**20


def record_refusing(what, *command):
    """The library starts no collector under a filter, and `memtrack run` does."""
    process = run(
        [compile_program(PROGRAMS / "refuse.c"), what, MEMTRACK, "run", "--no-report", "--", *command]
    )
    return Profile(Path("profile").absolute(), process)


def build(name, *flags):
    return compile_program(PROGRAMS / name, "-D_GNU_SOURCE", *flags)


@pytest.mark.parametrize("way", ["scan", "pagemap", "sampled"])
def test_each_kind_of_page_counts_as_the_kernel_holds_it(way):
    source = (PROGRAMS / "pages.c").read_text()
    expected = {
        name: int(size) * MIB
        for name, size in re.findall(r"^STEP \w+ \*?(\w+).*/\* (\d+) \*/$", source, re.M)
    }
    assert len(expected) == 9
    program = build("pages.c")
    if way == "pagemap":
        profile = record_refusing("scan", program)
        # That way cannot tell the page of zeros from one that a fork shares.
        del expected["only_read"]
    else:
        profile = record([program], env={"MEMTRACK_SAMPLE": "1k"} if way == "sampled" else {})

    stacks, summary = profile.stacks("resident", "--at", "end"), profile.json("--at", "end")

    assert {name: stacks.total(name) for name in expected} == pytest.approx(expected, abs=0.3 * MIB)
    assert stacks.total("[allocator: free]" if way == "sampled" else "[unknown]") == pytest.approx(
        2 * MIB, abs=0.5 * MIB
    )
    assert stacks.total("[file: libc.so.6]") > 500_000
    assert not [frame for frame in stacks.frames() if "memtrack" in frame or "rings-" in frame]
    parts = sum(size for key, size in summary["resident"].items() if key.endswith("_bytes"))
    of_processes = sum(process["totals"]["resident_bytes"] for process in summary["processes"])
    assert stacks.total() == parts == of_processes == summary["totals"]["resident_bytes"]


def test_every_format_has_it():
    profile = record([build("pages.c")])
    options = ["--metric", "resident", "--at", "end"]
    total = profile.json(*options)["totals"]["resident_bytes"]

    def written(format_name):
        return profile.symbolize(*options, "-f", format_name, "-o", "-")

    assert json.loads(written("speedscope"))["profiles"][0]["endValue"] == total
    assert re.search(rf"heap_tree=peak\nn\d+: {total} ", written("massif"))
    assert f"{total:,} bytes" in written("svg")
    assert '"metric":"resident"' in written("html")
    assert re.search(r"Resident memory: top sites\n +20\.\d MiB .* copied", written("text"))
    profile.symbolize(*options, "-o", "resident.pb.gz")
    assert (
        f"of {total}B total"
        in run([runtime("go"), "tool", "pprof", "-top", "-unit=B", "resident.pb.gz"]).stdout
    )


def test_an_earlier_instant_has_its_own_pages():
    script = (
        "import time\n"
        "def early(): return b'x' * 50_000_000\n"
        "def late(): return b'x' * 20_000_000\n"
        "kept = early(); time.sleep(1); del kept; kept = late(); time.sleep(0.3)"
    )
    profile = record([runtime("py313"), "-c", script])
    for options, expected in [([], (50e6, 0)), (["--at", "-0.8s"], (50e6, 0)), (["--at", "end"], (0, 20e6))]:
        stacks = profile.stacks("resident", *options)
        assert (stacks.total("early"), stacks.total("late")) == pytest.approx(expected, abs=1e6), options


def test_freed_memory_is_explained_with_the_site_that_pins_it():
    advice = record([build("freed.c")]).json("--at", "end")["resident"]["advice"]
    assert re.match(
        r"38\.\d MiB .* freed memory that glibc keeps\. The live blocks of remember .* pin 38", advice
    )
    assert "MALLOC_ARENA_MAX" in advice


def test_the_text_and_the_page_lead_with_resident_where_the_peak_misleads():
    script = ROOT / "tests/programs/python/merge.py"
    profile = record([runtime("py313"), script])
    text = profile.symbolize()
    assert re.search(r"comes first, because (.+\n)+\nResident memory: top sites\n.*/merge.py:8\)\n", text)
    assert text.index("Resident memory: top") < text.index("Peak memory: top")
    assert '"metric":"resident"' in Path("profile/report.html").read_text()
    assert "comes first" not in profile.symbolize("--metric", "peak")
    assert profile.json()["metric"] == "peak"


def test_a_forked_python_worker_copies_the_objects_that_it_reads():
    script = (
        "import os, time\n"
        "def load(): return [str(number) for number in range(1_000_000)]\n"
        "rows = load()\n"
        "for _ in range(2):\n"
        "    if not os.fork():\n"
        "        for row in rows: pass\n"
        "        time.sleep(1); os._exit(0)\n"
        "os.wait(); os.wait()"
    )
    stacks = record([runtime("py313"), "-c", script], env={"MEMTRACK_OBJECTS": "16k"}).stacks("resident")
    assert stacks.total("load", "[objects, estimated]") == pytest.approx(3 * 47e6, rel=0.08)


FILL = (
    "import ctypes, sys\n"
    "library = ctypes.CDLL('./reservation.so')\n"
    "library.fill(30)\n"
    "library.fill(int(sys.argv[1]))\n"
)


def python_with_reservation():
    compile_program(PROGRAMS / "reservation.c", "-D_GNU_SOURCE", "-shared", "-fPIC", output="reservation.so")
    Path("job.py").write_text(FILL)
    return [runtime("py313"), "job.py"]


@pytest.mark.parametrize("way", ["as it is", "without faults"])
def test_unseen_blocks_go_to_the_python_line_that_touched_them(way):
    command = [*python_with_reservation(), "60"]
    profile = record(command) if way == "as it is" else record_refusing("faults", *command)
    sites = profile.json("--metric", "resident")["top_sites"][:2]
    assert [(site["line"], site["estimated"]) for site in sites] == [(4, True), (3, True)]
    values = [site["value"] for site in sites]
    assert sum(values) == pytest.approx(90 * MIB, rel=0.03)
    # The sample that spans both calls goes to one of them.
    assert values == pytest.approx([60 * MIB, 30 * MIB], abs=12 * MIB)


def test_unseen_blocks_go_to_the_native_stack_that_touched_them():
    if (
        int(Path("/proc/sys/kernel/perf_event_paranoid").read_text()) > 2
        or "Seccomp:\t0" not in Path("/proc/self/status").read_text()
    ):
        pytest.skip("this machine may refuse perf_event_open")
    stacks = record([build("reservation.c")]).stacks("resident")
    touched = [
        stacks.total("main", name, "fill", "[first touch, estimated]") for name in ("load_index", "load_rows")
    ]
    assert touched == pytest.approx([30 * MIB, 60 * MIB], rel=0.15)
    stacks = record([*python_with_reservation(), "60"]).stacks("resident")
    assert stacks.total(f"<module> ({Path('job.py').absolute()}:4)", "fill") == pytest.approx(
        60 * MIB, rel=0.15
    )


def test_without_faults_unseen_blocks_stay_with_the_reservation():
    stacks = record_refusing("faults", build("reservation.c")).stacks("resident")
    assert stacks.total("reserve", "[reserved here, estimated]") == pytest.approx(90 * MIB, rel=0.02)


def test_without_a_collector_one_line_says_why():
    Path("alone.so").write_bytes(LIBRARY.read_bytes())
    profile = record([build("freed.c")], env={"LD_PRELOAD": Path("alone.so").absolute()})
    summary = profile.json()
    assert (summary["totals"]["resident_bytes"], summary["resident"], summary["warnings"]) == (None, None, [])
    assert "Resident     not measured, because no collector saw the run" in profile.symbolize()
    asked = run([SYMBOLIZE, "profile", "--metric", "resident", "-f", "folded"])
    assert (asked.stdout, "not measured, because no collector" in asked.stderr) == ("", True)


def test_where_the_kernel_refuses_one_line_says_why():
    """A process that cannot be dumped hides its pages from all who lack a capability."""
    Path("shy.c").write_text(
        "#include <sys/prctl.h>\n#include <unistd.h>\n"
        "int main(void) { prctl(PR_SET_DUMPABLE, 0); return usleep(fork() ? 300000 : 200000); }"
    )
    drop = [runtime("setpriv"), "--bounding-set=-all"] if Path("shy.c").stat().st_uid == 0 else []
    run([*drop, MEMTRACK, "run", "--no-report", "--", compile_program("shy.c")])
    said = run([SYMBOLIZE, "profile", "-f", "text"])
    assert re.search(
        r"the kernel did not let the collector read .*: Permission denied", said.stdout + said.stderr
    )


KILLED = """
import os, signal, time
def hoard():
    return b'x' * 10_000_000
kept = b'x' * 100_000_000
del kept
kept = [hoard() for _ in range(6)]
time.sleep(1.5)  # the sampler rests for 150 times as long as a sample took
with open('/sys/fs/cgroup/' + {kills!r}, 'w') as events:
    events.write('oom 1\\noom_kill {count}\\n')
os.kill(os.getpid(), signal.SIGKILL)
"""


@pytest.mark.parametrize("count", [0, 1])
def test_an_oom_kill_comes_first_with_the_limit_and_the_last_moment(count):
    """The cgroup's files are made up, and the program counts its own kill."""
    is_old = ":memory:" in Path("/proc/self/cgroup").read_text()
    limit, kills = (
        ("memory/memory.limit_in_bytes", "memory/memory.oom_control")
        if is_old
        else ("memory.max", "memory.events")
    )
    Path("job.py").write_text(KILLED.format(kills=kills, count=count))
    script = (
        "mount -t tmpfs none /sys/fs/cgroup; mkdir /sys/fs/cgroup/memory;"
        f"echo {128 * MIB} > /sys/fs/cgroup/{limit}; printf 'oom 0\\noom_kill 0\\n' > /sys/fs/cgroup/{kills};"
        f'"$@" || test $? = {128 + signal.SIGKILL}'
    )
    in_namespace(script, MEMTRACK, "run", "--no-report", "--", runtime("py313"), "job.py")
    text = run([SYMBOLIZE, "profile", "-f", "text"]).stdout
    if count:
        assert re.match(
            r"The run ended in an OOM kill: .* killed process \d+, at its cgroup's\slimit\sof 128.0 MiB",
            text,
        )
        assert re.search(r"before the kill\.\n\nResident memory: top sites\n +~?57\.\d MiB .* hoard", text), (
            text
        )
    else:
        assert "OOM" not in text
    last = Profile(Path("profile").absolute(), None).stacks("resident", "--at", "end")
    assert last.total("hoard") == pytest.approx(60e6, rel=0.01)


def bench(output, *command, status=0):
    run([MEMTRACK, "bench", "--rounds", "1", "--name", "job", "-o", output, "--", *command], status=status)
    return json.loads(Path(output).read_text())["benchmarks"][0]


def compare(*flags, status):
    return json.loads(
        run([MEMTRACK, "compare", "base.json", "head.json", "-f", "json", *flags], status=status).stdout
    )


def test_the_gate_uses_it_by_itself_where_blocks_are_not_seen():
    command = python_with_reservation()
    bench("base.json", *command, "40")
    bench("head.json", *command, "40")
    assert compare(status=0)["benchmarks"][0]["result"] == "unchanged"
    # An edit moves the lines.
    Path("job.py").write_text("\n" + FILL)
    bench("head.json", *command, "80")
    comparison = compare(status=1)
    assert comparison["benchmarks"][0]["resident_bytes"]["line"] == {
        "function": "<module> (job.py)",
        "line": 5,
    }
    assert (
        "Much of the memory of job is not seen as blocks, so its `resident` is gated too."
        in comparison["warnings"]
    )
    assert (
        "\n<module> (job.py:5) adds " in run([MEMTRACK, "compare", "base.json", "head.json"], status=1).stdout
    )


def test_elsewhere_the_gate_uses_it_when_asked():
    touch = (
        "import mmap, sys; pages = mmap.mmap(-1, 100 << 20); pages.write(b'x' * (1 << 20))\n"
        "for _ in range(int(sys.argv[1])): pages.write(pages[:1 << 20])"
    )
    base, head = (
        bench(f"{name}.json", sys.executable, "-c", touch, size)
        for name, size in (("base", 20), ("head", 60))
    )
    assert head["resident_bytes"] - base["resident_bytes"] == pytest.approx(40 * MIB, rel=0.1)
    compare("--threshold", "allocated=1000", "--threshold", "5", status=0)
    assert (
        compare("--threshold", "allocated=1000", "--threshold", "resident=10", status=1)["benchmarks"][0][
            "resident_bytes"
        ]["result"]
        == "regressed"
    )
    config = {
        "benchmarks": [{"command": [sys.executable, "-c", touch, "60"], "budgets": {"resident": "50 MB"}}]
    }
    Path("memtrack.yml").write_text(json.dumps(config))
    assert re.search(
        r"resident .* over its budget",
        run([MEMTRACK, "bench", "--rounds", "1", "--objects", "off"], status=1).stdout,
    )


def test_the_pytest_marker_can_limit_it():
    Path("test_pages.py").write_text(
        "import mmap, pytest\n"
        "kept = []\n"
        "@pytest.mark.memory_limit(resident='20 MB')\n"
        "@pytest.mark.parametrize('touched', [10_000_000, 30_000_000])\n"
        "def test_pages(touched):\n"
        "    kept.append(mmap.mmap(-1, 100_000_000))\n"
        "    for at in range(0, touched, 4096): kept[-1][at] = 1\n"
    )
    output = run(
        [MEMTRACK, "run", "--no-report", "--", runtime("py313"), "-m", "pytest", "-q"], status=1
    ).stdout
    assert "1 failed, 1 passed" in output
    assert re.search(
        r"resident memory of 30,\d{3},\d{3} bytes is over the limit of 20,000,000\n.* in test_pages .*:6\)",
        output,
    )
