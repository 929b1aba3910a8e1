"""Sampled JS objects: their share of V8's pages, and that sampling them disturbs nothing."""

import json
import re
import signal
from pathlib import Path

import pytest

from support import LIBRARY, ROOT, SYMBOLIZE, compile_program, record, run, runtime

PROGRAMS = ROOT / "tests/programs/node/objects"
KEEP = PROGRAMS / "keep.js"
KEPT_BYTES = 20_000 * 4048
WASTED_BYTES = 20_000 * 8048
OBJECTS = "[objects, estimated]"
FREE = "[V8 heap: free]"
VERSIONS = ["node", "node20", "node22", "node24", "node26"]
every_version = pytest.mark.parametrize("node", VERSIONS)
oldest_and_newest = pytest.mark.parametrize("node", ["node20", "node26"])


def near(size):
    """Five times the error of sampling 80 MB."""
    return pytest.approx(size, rel=0.2)


def assert_the_leak_is_found(profile):
    first = profile.json()["leak_suspects"][0]
    assert (first["name"], first["line"], first["estimated"]) == ("keep", 7, True)
    assert first["value"] == near(KEPT_BYTES)


@every_version
def test_pages_are_divided_among_objects_and_the_totals_stay(node):
    profile = record([runtime(node), KEEP])

    assert_the_leak_is_found(profile)
    summary, peak = profile.json(), profile.stacks("peak")
    assert summary["warnings"] == []
    assert [suspect["name"] for suspect in summary["leak_suspects"]] == ["keep"]
    assert sum(peak.values()) == summary["totals"]["peak_bytes"]
    assert sum(profile.stacks("leaked").values()) == summary["totals"]["leaked_bytes"]
    in_objects = sum(value for stack, value in peak.items() if stack[-1].endswith("objects, estimated]"))
    assert in_objects + peak.get((FREE,), 0) == summary["peak"]["v8_heap_bytes"]
    assert [entry["name"] for entry in summary["remainders"]] == [FREE]
    assert FREE not in [entry["name"] for entry in summary["top_sites"]]
    assert OBJECTS not in profile.stacks("allocated").frames()

    churn = profile.stacks("allocated", "--memory", "objects")
    assert (churn.total("keep"), churn.total("waste")) == (near(KEPT_BYTES), near(WASTED_BYTES))
    # Node's tear-down unmaps every page, but takes nothing from these two.
    assert profile.stacks("leaked", "--memory", "objects").total("keep") == near(KEPT_BYTES)
    assert profile.stacks("peak", "--at", "end").total("keep", OBJECTS) == near(KEPT_BYTES)


@oldest_and_newest
def test_a_collection_after_the_last_callback_hides_nothing(node):
    """Nothing refers to the script's variables by then."""
    functions = KEEP.read_text().partition("module.exports")[0]
    Path("keep.js").write_text(functions + 'run(() => gc({ type: "major", execution: "async" }));')
    profile = record([runtime(node), "--expose-gc", "keep.js"])

    assert_the_leak_is_found(profile)
    assert profile.stacks("peak", "--at", "end").total("keep", OBJECTS) == near(KEPT_BYTES)


def test_objects_survive_sigkill():
    profile = record([runtime("node22"), KEEP, "SIGKILL"], status=-signal.SIGKILL)

    assert_the_leak_is_found(profile)
    assert profile.stacks("leaked").total("keep", OBJECTS) == near(KEPT_BYTES)
    assert profile.stacks("peak", "--at", "end").total("keep", OBJECTS) == near(KEPT_BYTES)


@oldest_and_newest
def test_garbage_that_gets_old_is_no_suspect(node):
    assert record([runtime(node), PROGRAMS / "bounded_cache.js"]).json()["leak_suspects"] == []


@oldest_and_newest
def test_beside_heap_prof(node):
    profile = record([runtime(node), "--heap-prof", "--heap-prof-name=own.json", KEEP])

    def bytes_in(call):
        return call["selfSize"] + sum(map(bytes_in, call["children"]))

    own = json.loads(Path("own.json").read_text())
    assert bytes_in(own["head"]) > KEPT_BYTES / 2
    assert '"tick"' in json.dumps(own)
    assert_the_leak_is_found(profile)


@oldest_and_newest
def test_beside_the_inspectors_sampling_and_a_heap_snapshot(node):
    profile = record([runtime(node), PROGRAMS / "inspected.js"])

    seen = json.loads(profile.process.stdout)
    assert seen["sampled"] == near(KEPT_BYTES)
    assert seen["nodes"] > 40_000
    assert profile.stacks("leaked", "--memory", "objects").total("keep") == near(KEPT_BYTES)


@every_version
def test_arrays_that_are_shifted_after_they_were_sampled(node):
    command = [runtime(node), "--expose-gc", "--stress-compaction", PROGRAMS / "queues.js"]

    profile = record(command, env={"MEMTRACK_OBJECTS": "256"})

    assert profile.process.stdout == run(command).stdout
    assert profile.json()["object_sample_bytes"] == 256


@pytest.mark.parametrize(
    ("node", "count"),
    [("node22", 20), *(pytest.param(node, 100, marks=pytest.mark.extended) for node in VERSIONS)],
)
def test_workers_that_are_terminated_take_their_objects_along(node, count):
    profile = record([runtime(node), PROGRAMS / "many_workers.js", count])

    assert (profile.process.stdout, profile.process.stderr) == (f"{count} ended\n", "")

    def hoarded(metric):
        stacks = profile.stacks(metric, "--memory", "objects")
        return sum(
            value for stack, value in stacks.items() if re.search(r"many_workers.js:9\)", stack[-2:][0])
        )

    assert hoarded("allocated") > count // 2 * 400_000
    assert hoarded("leaked") == 0


@oldest_and_newest
def test_a_heap_out_of_memory_is_said_first(node):
    script = "const all = []; function fill() { for (;;) all.push(new Array(250).fill(1)); } fill();"
    command = [runtime(node), "--max-old-space-size=40", "-e", script]

    profile = record(command, status=-signal.SIGABRT)

    assert "JavaScript heap out of memory" in profile.process.stderr
    assert "libmemtrack" not in profile.process.stderr
    start = " ".join(profile.symbolize("--format", "text").splitlines()[:2])
    assert re.match(r"The run ended in JavaScript heap out of memory.* of which 40 MiB for old", start)
    assert profile.json()["top_sites"][0]["name"] == "fill"


def test_another_abort_is_not_taken_for_a_full_heap():
    profile = record([runtime("node"), "-e", "process.abort()"], status=-signal.SIGABRT)
    assert profile.json()["fatal_error"] is None


def test_a_sampler_that_is_not_as_expected_gives_pages_and_says_so():
    name = "_ZN2v812HeapProfiler25StartSamplingHeapProfilerEmiNS0_13SamplingFlagsE"
    Path("other.c").write_text(f"_Bool {name}(void) {{ return 1; }}")
    other = compile_program("other.c", "-shared", "-fPIC")

    summary = record([runtime("node22"), KEEP], env={"LD_PRELOAD": f"{LIBRARY}:{other}"}).json()

    [warning] = summary["warnings"]
    assert warning.startswith("JS objects are not sampled")
    assert (summary["remainders"], summary["object_sample_bytes"]) == ([], None)
    assert summary["peak"]["v8_heap_bytes"] > KEPT_BYTES


def test_objects_can_be_switched_off():
    profile = record([runtime("node"), KEEP], env={"MEMTRACK_OBJECTS": " Off"})

    assert profile.process.stderr == ""
    assert not {OBJECTS, FREE} & profile.stacks("peak").frames()
    assert "No objects were sampled" in profile.json("--memory", "objects")["warnings"][0]


PHASES = """#include <stdlib.h>
#include <signal.h>
#include <unistd.h>
void *volatile kept;
__attribute__((noinline)) void early(void) { kept = malloc(9000); usleep(100000); free(kept); }
__attribute__((noinline)) void late(void) { kept = malloc(5000); usleep(300000); }
static void clean_up(void) { free(kept); }
int main(int count, char **words) {
    atexit(clean_up);
    early();
    late();
    if (words[1][0] == 'e') exit(0);
    if (words[1][0] == 'k') raise(SIGKILL);
}"""


@pytest.mark.parametrize(("ending", "status"), [("return", 0), ("exit", 0), ("kill", -signal.SIGKILL)])
def test_at_picks_the_instant(ending, status):
    Path("phases.c").write_text(PHASES)
    profile = record([compile_program("phases.c"), ending], status=status)

    def live(*options):
        return {stack[-1]: value for stack, value in profile.stacks("peak", *options).items()}

    assert live() == {"early": 9000}
    assert live("--at", "end") == live("--at", "-200ms") == {"late": 5000}
    assert live("--at", "0s") == {}
    summary = profile.json("--at", "end")
    assert summary["totals"]["peak_bytes"] == summary["processes"][0]["totals"]["peak_bytes"] == 5000
    assert live("--at", f"{summary['peak']['at_ns'] // 1000 - 100_000}us") == {"late": 5000}
    assert "after the end" in profile.json("--at", "100min")["warnings"][0]
    assert "--at soon is not" in run([SYMBOLIZE, profile.folder, "--at", "soon"], status=2).stderr
