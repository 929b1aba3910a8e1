"""report.html, in a real browser without a network."""

import json
import re
from pathlib import Path

from support import ROOT, compile_program, record, run, runtime, sample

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


def open_report(profile, driver, **env):
    runtime("playwright-core")
    profile.symbolize("--format", "html", "-o", "report.html")
    command = [runtime("node"), Path(__file__).with_name(driver), runtime("chromium"), "report.html"]
    seen = json.loads(run(command, env=env).stdout)
    assert seen["problems"] == []
    return seen


def drive(profile, search):
    """Also checks what holds for every page: the same totals as in JSON."""
    seen = open_report(profile, "drive_report.js", SEARCH=search)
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


def test_filters_and_sorting():
    Path("shared.c").write_text("#include <stdlib.h>\nvoid *shared(int size) { return malloc(size); }")
    library = compile_program("shared.c", "-g", "-O0", "-shared", "-fPIC", output="libshared.so")
    Path("parts.c").write_text("""
        #define _GNU_SOURCE
        #include <pthread.h>
        #include <stdlib.h>
        #include <sys/wait.h>
        #include <unistd.h>
        void *shared(int size);
        void many(void) { for (int i = 0; i < 50; i++) free(malloc(1000)); }
        void *large(void *unused) { pthread_setname_np(pthread_self(), "worker"); return malloc(40000); }
        int main(void) {
            if (!fork()) _exit(!shared(30000));
            wait(NULL);
            many();
            shared(35000);
            pthread_t thread;
            pthread_create(&thread, NULL, large, NULL);
            return pthread_join(thread, NULL);
        }
    """)
    profile = record([compile_program("parts.c", "-g", "-O0", "-fno-builtin", "-pthread", library)])
    seen = open_report(profile, "drive_report_controls.js", MODULE="libshared.so")

    def own(sites):
        """Without what libc allocates for a thread."""
        return [site for site in sites if site in ("many", "large", "shared")]

    def shown(view):
        return figure(view["total"]), own(view["sites"])

    summary = profile.json()
    assert shown(seen["unfiltered"]) == (summary["totals"]["allocated_bytes"], ["shared", "many", "large"])
    assert {int(label.split()[0]): figure(view["total"]) for label, view in seen["process"].items()} == {
        process["pid"]: process["totals"]["allocated_bytes"] for process in summary["processes"]
    }
    (worker,) = (view for label, view in seen["thread"].items() if label.endswith(" worker"))
    assert shown(worker) == (40_000, ["large"])
    assert shown(seen["module"]["libshared.so"]) == (65_000, ["shared"])
    assert shown(seen["combined"]) == (35_000, ["shared"])

    falling = {
        "Site": ["shared", "many", "large"],
        "Leaked": ["shared", "large", "many"],
        "Allocations": ["many", "shared", "large"],
        "Sizes": ["large", "shared", "many"],
    }
    for column, order in falling.items():
        assert own(seen["sorted"][column]["descending"]) == order, column
        assert own(seen["sorted"][column]["ascending"]) == order[::-1], column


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


def test_retainers_and_lost_memory():
    program = compile_program(ROOT / "tests/programs/retainers/lost.c", f"-I{ROOT}", "-pthread")
    profile = record([program, "fork"], env={"MEMTRACK_RETAINERS": "1"})
    seen = open_report(profile, "drive_retainers.js")

    assert seen["top"][1].endswith("kept by kept (lost) → block → block from forked")
    assert re.match(r"5\.9 KiBkept \(lost\)made by 9\d\.\d% forked", seen["roots"][0])
    assert figure(seen["lost"]) == profile.json()["totals"]["lost_bytes"] == 40_064
    assert seen["topLost"][0].endswith("kept by [lost] → block from lose_owner → block from make_list")
