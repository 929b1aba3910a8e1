"""report.html, in a real browser without a network."""

import json
import re
from pathlib import Path

from support import ROOT, compile_program, record, run, runtime, sample

DRIVER = Path(__file__).with_name("drive_report.js")
TOTALS = {
    "peak": "peak_bytes",
    "leaked": "leaked_bytes",
    "allocated": "allocated_bytes",
    "allocations": "allocations",
    "temporary": "temporary_allocations",
}


def figure(text):
    """The exact number in `1.0 KiB (1,024 bytes)` or `1,024`."""
    return int(re.search(r"([\d,]+)( bytes|$)", text)[1].replace(",", ""))


def drive(profile, search):
    """Also checks what holds for every page: no errors, and the same totals as in JSON."""
    runtime("playwright-core")
    profile.symbolize("--format", "html", "-o", "report.html")
    command = [runtime("node"), DRIVER, runtime("chromium"), "report.html"]
    seen = json.loads(run(command, env={"SEARCH": search}).stdout)
    assert seen["problems"] == []
    totals = profile.json()["totals"]
    assert {metric: figure(text) for metric, text in seen["totals"].items()} == {
        metric: totals[key] for metric, key in TOTALS.items()
    }
    options = seen["range"]["options"].removeprefix("As options:").split()
    assert figure(seen["range"]["total"]) == profile.json(*options)["totals"]["leaked_bytes"]
    return seen


def test_a_leaking_service():
    profile = record([runtime("node"), ROOT / "tests/programs/node/service.js"])
    seen = drive(profile, "remember ")
    assert "/sleak service.js:" in seen["suspects"][0]
    assert figure(seen["matched"]) == profile.stacks("peak").total("remember") > 0
    assert figure(seen["range"]["total"]) > 0
    assert seen["reset"].startswith("all:")
    assert not seen["zoomed"].startswith("all:")
    assert seen["walked"] == seen["zoomed"]


def test_names_stay_text():
    Path("odd.c").write_text(
        "#include <stdlib.h>\n"
        r'#line 1 "</script><!--<img src=x>\"\';\n\033[31m\377.c"'
        "\nint main(void) { return !malloc(1000000); }\n"
    )
    profile = record([compile_program("odd.c", "-g", "-O0", "-fno-builtin"), "</script><script>oops()"])
    seen = drive(profile, "<img")
    assert "</script><script>oops()" in seen["command"]
    assert "</script><!--<img src=x>\"';" in seen["zoomed"]
    assert r"\x1b[31m\xff.c" in seen["zoomed"]
    assert figure(seen["matched"]) == 1_000_000


def test_function_names_stay_text():
    Path("odd.py").write_text(
        "def f():\n    return bytearray(50_000_000)\n"
        "name = '</script><img src=x>\\\"\\';\\n\\x1b[31m\\udcff'\n"
        "f.__code__ = f.__code__.replace(co_name=name, co_qualname=name)\n"
        "kept = f()\n"
    )
    seen = drive(record([runtime("py313"), "odd.py"]), "<img")
    assert figure(seen["matched"]) // 1_000_000 == 50


def test_small_stacks_are_merged_and_totals_stay_exact():
    Path("wide.c").write_text("""
        #include <stdlib.h>
        void left(int depth), right(int depth);
        #define BODY { if (depth) { left(depth - 1); right(depth - 1); } else malloc(16); }
        void left(int depth) BODY
        void right(int depth) BODY
        int main(void) { left(17); }
    """)
    seen = drive(record([compile_program("wide.c", "-g", "-O0", "-w", "-fno-builtin")]), "main")
    assert "[merged]" in seen["merged"]
    assert figure(seen["matched"]) == 16 << 17
    assert Path("report.html").stat().st_size < 5_000_000


def test_no_source_leaves_source_text_out():
    Path("one.c").write_text("#include <stdlib.h>\nint main(void) { return !malloc(99); /* a remark */ }\n")
    profile = record([compile_program("one.c", "-g", "-O0", "-fno-builtin")])
    assert "a remark" in profile.symbolize("--format", "html", "-o", "-")
    assert "a remark" not in profile.symbolize("--format", "html", "-o", "-", "--no-source")


def test_it_is_written_by_default():
    profile = record([sample("leak")])
    profile.symbolize()
    assert (profile.folder / "report.html").read_text().startswith("<!doctype html>")
