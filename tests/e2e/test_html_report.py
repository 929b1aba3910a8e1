"""What report.html holds, in a real browser. test_html_controls.py and test_html_figures.py have the rest."""

import re
from pathlib import Path

from support import ROOT, compile_program, record, runtime, sample


def search(page, text):
    """Returns the bytes that match."""
    page.press(None, "/")
    page.type(text)
    return int(re.search(r"([\d,]+) bytes", page.text("#matched"))[1].replace(",", ""))


def test_names_stay_text(page):
    Path("odd.c").write_text(
        "#include <stdlib.h>\n"
        r'#line 1 "</script><!--<img src=x>\"\';\n\033[31m\377.c"'
        "\nint main(void) { return !malloc(1000000); }\n"
    )
    profile = record([compile_program("odd.c", "-g", "-O0", "-fno-builtin"), "</script><script>oops()"])
    Path("odd.py").write_text(
        "def f():\n    return bytearray(50_000_000)  # </script><img src=x>\n"
        "name = '</script><img src=x>\\\"\\';\\n\\x1b[31m\\udcff'\n"
        "f.__code__ = f.__code__.replace(co_name=name, co_qualname=name)\n"
        "kept = f()\n"
    )
    page.show(profile)
    assert "</script><script>oops()" in page.text("#command")
    assert "</script><!--<img src=x>\"';" in page.text("#finding-site")
    assert r"\x1b[31m\xff.c" in page.text("#site-where")
    assert search(page, "<img") == 1_000_000

    page.show(record([runtime("py313"), "odd.py"]), "--metric", "peak")
    assert page.text("#headline").startswith("</script><img src=x>")
    assert page.text("#site-source mark").endswith("# </script><img src=x>")
    assert search(page, "<img") // 1_000_000 == 50
    assert page.evaluate("document.images.length") == 0


def test_small_stacks_are_merged_and_totals_stay_exact(page):
    Path("wide.c").write_text("""
        #include <stdlib.h>
        void left(int depth), right(int depth);
        #define BODY { if (depth) { left(depth - 1); right(depth - 1); } else malloc(16); }
        void left(int depth) BODY
        void right(int depth) BODY
        int main(void) { left(17); }
    """)
    profile = record([compile_program("wide.c", "-g", "-O0", "-w", "-fno-builtin")])
    page.show(profile, "--metric", "peak")
    assert "[merged]" in page.text("#merged")
    assert search(page, "main") == page.number("#metric-peak") == 16 << 17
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


def test_retainers_and_lost_memory(page):
    program = compile_program(ROOT / "tests/programs/retainers/lost.c", f"-I{ROOT}", "-pthread")
    profile = record([program, "fork"], env={"MEMTRACK_RETAINERS": "1"})
    page.show(profile, "--metric", "peak")
    path = "kept (lost) → block → block from forked"
    assert page.texts("#top li")[1].endswith(f"kept by {path}")
    assert re.match(r"5\.9 KiBkept \(lost\)made by 9\d\.\d% forked", page.texts("#roots li")[0])
    assert page.numbers("#roots") == [root["value"] for root in profile.json()["scan"]["roots"][:5]]
    page.click("#roots a")
    assert (page.text("#site-name"), page.text("#site-kept")) == ("forked", path)

    page.click("#metric-lost")
    assert page.number("#metric-lost") == profile.json()["totals"]["lost_bytes"] == 40_064
    assert page.texts("#top li")[0].endswith("kept by [lost] → block from lose_owner → block from make_list")
