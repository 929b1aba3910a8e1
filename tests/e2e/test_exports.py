"""Each export, as the tool that it is meant for reads it."""

import json
import re
import shutil
import time
from datetime import datetime
from pathlib import Path
from xml.etree import ElementTree

import pytest

from support import ROOT, compile_program, record, run, runtime, sample
from support.pprof import pprof, pprof_total

MIB = 1 << 20
# The peak is 7 MiB, of which 4 are mapped. `keep` leaks 1 MiB in four blocks.
PROGRAM = r"""
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>
#define STEP __attribute__((noinline)) void
void *volatile block;
STEP keep(void) { for (volatile int i = 0; i < 4; i++) block = malloc(1 << 18); }
STEP borrow(void) { block = malloc(2 << 20); }
STEP map(void) {
    munmap(mmap(0, 4 << 20, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), 4 << 20);
}
STEP descend(int depth) { if (depth) descend(depth - 1); else map(); }
int main(int argc, char **argv) {
    keep(); usleep(50000); borrow(); descend(argc > 1 ? 200 : 0); free(block);
}
"""
ODD_NAME = "odd</script>\"'&;#\n\x1b[31m\u202eend"
ODD_SCRIPT = f"""
def allocate():
    return bytearray(32 << 20)
allocate.__code__ = allocate.__code__.replace(
    co_name={ODD_NAME!a}, co_qualname={ODD_NAME!a}, co_filename={"/" + ODD_NAME!a} + "\\udcff.py"
)
kept = allocate()
"""


def record_program(*arguments, env=None):
    Path("steps.c").write_text(PROGRAM)
    return record([compile_program("steps.c"), *arguments], env=env)


@pytest.fixture
def profile():
    return record_program()


def export(profile, name, *options):
    path = Path(f"export.{name}").absolute()
    profile.symbolize("--format", name, "-o", path, *options)
    return path


def speedscope(path):
    """The page's title, and each function's total as the table shows it."""
    runtime("playwright-core")
    page = runtime("speedscope/dist/release/index.html")
    driver = ROOT / "tests/e2e/drive_speedscope.js"
    seen = json.loads(run([runtime("node"), driver, runtime("chromium"), page, path]).stdout)
    assert [problem for problem in seen["problems"] if not problem.startswith("fetched file:")] == []
    return seen["title"], {name: total for total, _, name in seen["rows"]}


def speedscope_total(path):
    (profile,) = json.loads(path.read_text())["profiles"]
    assert len(profile["samples"]) == len(profile["weights"])
    assert profile["endValue"] == sum(profile["weights"])
    return profile["endValue"]


def flamegraph_pl(path):
    script = shutil.which("flamegraph.pl") or runtime("/usr/share/perl5/Devel/NYTProf/flamegraph.pl")
    return run([script, "--countname=bytes", path]).stdout


def flamegraph_total(path):
    return int(re.search(r"<title>all \(([\d,]+) bytes", flamegraph_pl(path))[1].replace(",", ""))


def ms_print(path):
    return run([runtime("ms_print"), path]).stdout


def massif_total(path):
    total = re.search(r"\(([\d,]+)B\) \(heap allocation functions\)", ms_print(path))[1]
    return int(total.replace(",", ""))


TOTALS = {
    "pprof": pprof_total,
    "speedscope": speedscope_total,
    "folded": flamegraph_total,
    "massif": massif_total,
}


@pytest.mark.parametrize("name", TOTALS)
def test_totals_follow_the_filters(profile, name):
    for options, total in [((), 7 * MIB), (("--memory", "heap"), 3 * MIB), (("--memory", "mapped"), 4 * MIB)]:
        assert TOTALS[name](export(profile, name, *options)) == total


@pytest.mark.parametrize("name", ["pprof", "speedscope", "massif"])
def test_a_window_without_allocations_is_an_empty_export(profile, name):
    assert TOTALS[name](export(profile, name, "--to", "0.000001ms")) == 0


def test_a_window_that_ends_before_the_peak(profile):
    peak_ms = int(
        re.search(r"time=(\d+)\n(?:mem_.*\n)+heap_tree=peak", export(profile, "massif").read_text())[1]
    )
    window = ("--to", f"{peak_ms - 1}ms")
    total = profile.stacks("peak", *window).total()
    assert MIB <= total < 7 * MIB
    assert {name: read(export(profile, name, *window)) for name, read in TOTALS.items()} == dict.fromkeys(
        TOTALS, total
    )


@pytest.mark.parametrize(
    ("file", "name"),
    [
        ("heap.pb.gz", "pprof"),
        ("heap.speedscope.json", "speedscope"),
        ("heap.json", "json"),
        ("heap.log", "text"),
    ],
)
def test_the_ending_chooses_the_format(profile, file, name):
    profile.symbolize("-o", file)
    assert Path(file).read_bytes() == export(profile, name).read_bytes()


def test_pprof_has_the_sample_types_of_go(profile):
    path = export(profile, "pprof", "--metric", "leaked")
    expected = {"alloc_objects": 6, "alloc_space": 7 * MIB, "inuse_objects": 4, "inuse_space": MIB}
    assert {name: pprof_total(path, f"-sample_index={name}") for name in expected} == expected
    assert pprof_total(path) == MIB
    assert pprof_total(export(profile, "pprof", "--metric", "allocations")) == 6


def test_pprof_has_names_lines_and_labels(profile):
    path = export(profile, "pprof")
    Path("steps").unlink()
    assert re.search(r"2097152B .* borrow .*steps\.c:8\n", pprof(path, "-top", "-lines", "-unit=B"))
    assert re.search(r"4MB +map\n +descend\n +main\n", pprof(path, "-traces"))
    tags = pprof(path, "-tags")
    assert re.search(r"process: Total.*\n.*/steps\n", tags)
    assert re.search(r"thread: Total.*\n.*: steps\n", tags)
    assert re.search(rf"pid: Total.*\n.*: {profile.process.pid}\n", tags)


@pytest.mark.parametrize(
    ("command", "env", "name"),
    [
        (["./my steps"], {}, "my steps"),
        (["sh", "-c", "./steps; true"], {}, "steps"),
        (["./steps", "deep"], {"MEMTRACK_UNWIND": "none"}, "steps"),
        (["node", "-e", "0"], {}, "node"),
    ],
)
def test_pprof_names_the_program(command, env, name):
    Path("steps.c").write_text(PROGRAM)
    shutil.copy(compile_program("steps.c"), "my steps")
    if name == "node":
        runtime(name)
    assert f"File: {name}\n" in pprof(export(record(command, env=env), "pprof"), "-top")


def test_pprof_has_the_time_of_the_run():
    before = int(time.time())
    profile = record([sample("leak")])
    after = time.time()
    day, clock, zone = re.search(
        r"Time: (\S+) ([\d:]+)\S* (\S+)", pprof(export(profile, "pprof"), "-raw")
    ).groups()
    assert before <= datetime.strptime(f"{day} {clock} {zone}", "%Y-%m-%d %H:%M:%S %z").timestamp() <= after


def test_pprof_of_a_larger_profile():
    profile = record([runtime("node"), "-e", "0"])
    assert (
        pprof_total(export(profile, "pprof", "--metric", "allocated")) == profile.stacks("allocated").total()
    )


def test_speedscope_shows_the_totals(profile):
    title, totals = speedscope(export(profile, "speedscope"))
    assert "Peak" in title
    assert totals["main"] == "7.00 MB (100%)"
    assert totals["borrow"].startswith("2.00 MB")


def test_massif_branches_into_callers_to_a_bounded_depth():
    path = export(record_program("deep"), "massif")
    assert re.search(
        r"\(4,194,304B\) 0x0: map \(.*steps\.c:10\)\n.*\(4,194,304B\) 0x0: descend", ms_print(path)
    )
    text = path.read_text()
    assert text.count("0x0: descend") == 63
    times = [int(time) for time in re.findall(r"^time=(\d+)", text, re.MULTILINE)]
    assert times == sorted(times)
    assert max(int(size) for size in re.findall(r"^mem_heap_B=(\d+)", text, re.MULTILINE)) == 7 * MIB


def test_sampled_figures_are_labelled():
    profile = record([sample("leak")], env={"MEMTRACK_SAMPLE": 4096})
    assert "estimate" in pprof(export(profile, "pprof"), "-comments").lower()
    assert "estimate" in ms_print(export(profile, "massif")).lower()
    assert "estimate" in json.loads(export(profile, "speedscope").read_text())["name"]


def test_odd_names_stay_text():
    Path("odd.py").write_text(ODD_SCRIPT)
    profile = record([runtime("py313"), "odd.py", ODD_NAME + "\udcff"])
    paths = {name: export(profile, name) for name in ["text", "svg", "json", *TOTALS]}
    texts = {name: path.read_bytes().decode() for name, path in paths.items() if name != "pprof"}
    texts["pprof"] = pprof(paths["pprof"], "-raw")
    for name, text in texts.items():
        assert "\x1b" not in text, name
        assert name == "json" or "\u202e" not in text, name
        assert re.search(r"odd(<|&lt;)/script.*31m.*end.*\\(xff|xed|udcff).*\.py", text), name

    shown = r"""odd</script>"'&;#\x0a\x1b[31m\u202eend"""
    assert shown in texts["text"]
    assert shown in texts["pprof"]
    assert shown in speedscope(paths["speedscope"])[1]
    assert shown.replace("#", r"\x23") in ms_print(paths["massif"])
    assert shown in "".join(ElementTree.fromstring(texts["svg"]).itertext()).replace("&:", "&;")
    assert profile.stacks("peak").total(shown.replace(";", ":")) >= 32 * MIB
    assert json.dumps(ODD_NAME)[1:-1] in json.dumps(json.loads(texts["json"]))
    assert {TOTALS[name](paths[name]) for name in TOTALS} == {profile.stacks("peak").total()}
