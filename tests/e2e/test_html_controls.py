"""Each control of report.html, with the mouse and the keyboard, in Chromium and Firefox."""

import re
from pathlib import Path

import pytest

from support import record
from support.page import BROWSERS, build_parts

OWN = ("open_session", "map_table", "work", "churn")


def table(page):
    """The sites of the program's main loop and its thread, each once."""
    return list(dict.fromkeys(name for name in page.texts("#sites .name") if name in OWN))


def open_sites(page):
    page.click("#suspects li:nth-child(2) a")
    assert page.numbers("#site-amount") == page.numbers("#suspects [aria-current]")
    assert "jobs[round] = malloc(10000);" in page.text("#site-source mark")
    assert "pthread_barrier_wait(&in_step);" in page.text("#site-source")

    page.click("#top a")
    assert page.number("#site-amount") == page.number("#top [aria-current]") == 6 << 20
    assert page.texts("#site-stacks li .name") == ["map_table", "main"]
    assert (page.text("#title"), page.text("#total")) == ("Peak of map_table", "6.0 MiB (6,291,456 bytes)")
    page.click("#whole")
    assert page.text("#title") == "Peak"

    page.click("#sites tbody tr:nth-child(2) a")
    assert page.evaluate("scrollY") > 0
    assert page.text("#site-name") == "open_session"
    assert all(page.is_on_screen(part) for part in ("#site-source", "#site-kept", "#site-chart", "summary"))
    page.click("#site-stacks summary")
    assert page.texts("#site-stacks li") == []

    page.travel(-1)
    assert (page.text("#site-name"), page.text("#title")) == ("map_table", "Peak")
    page.travel(1)
    assert page.text("#site-name") == "open_session"
    page.click("#close")
    assert page.texts("[aria-current]") == []


def sort_and_filter(page):
    page.click("#metric-allocated")
    assert page.evaluate("document.activeElement.id") == "metric-allocated"
    falling = {
        "site": ["work", "open_session", "map_table", "churn"],
        "sizes": ["map_table", "open_session", "work", "churn"],
    }
    for column, order in falling.items():
        page.click(f"#sort-{column}")
        assert table(page) == order
        page.press(f"#sort-{column}", "Enter")
        assert table(page) == order[::-1]
    page.click("#sort-allocations")
    assert table(page)[0] == "churn"
    assert "freed" in page.text("#sort-lifetime")

    page.choose("#module", "libshared.so")
    assert page.number("#metric-allocated") == 65_000
    assert page.numbers("#processes") == [35_000, 30_000, 0]
    assert page.each("#processes .branch", "e.style.marginLeft") == ["0px", "18px"]
    page.click("#processes button")
    page.reload()
    assert page.number("#metric-allocated") == 35_000
    page.click("#clear")


def use_the_flamegraph(page):
    line = page.evaluate(
        """[...document.querySelectorAll("#sites a")].find((a) => a.title.includes("3000")).title"""
    )
    place = line.splitlines()[1]
    for label in (f"churn ({Path(place).name})", f"churn {place}"):
        page.evaluate("document.getElementById('search').select()")
        page.press("#search", "Backspace")
        page.type(label)
        assert "(1,500,000 bytes)" in page.text("#matched")
    assert table(page) == ["churn"]

    page.click("#inverted")
    page.drag("#flame", 0.8, 0.8, 28)
    page.point("#headline", 0.5, 5)
    page.reload()
    assert re.match(
        r"churn: .*\(2,000,000 bytes\).*\n.*\nline \d+: 1.4 MiB .*\nline \d+: 488.3 KiB", page.text("#frame")
    )
    page.click("#reset")
    page.press("#flame", "ArrowDown")
    page.press("#flame", "ArrowRight")
    page.press("#flame", "Enter")
    assert page.text("#frame").startswith("open_session:")
    page.press("#flame", "Escape")
    assert page.text("#frame").startswith("all:")

    before = page.texts("#site-stacks li")
    page.click("#runtime")
    assert len(page.texts("#site-stacks li")) > len(before)


def use_the_timeline(page):
    page.click("#chart-resident")
    assert {"malloc's heaps", "files"} <= set(page.texts("#layers span"))
    page.click("#chart-live")
    assert page.texts("#layers span") == ["heap", "mapped", "resident"]
    page.point("#timeline", 0.9, 50)
    assert re.search(r"s: heap \d\.\d MiB, mapped \S+ \w+, resident \d", page.text("#range"))

    page.press("#timeline", "ArrowRight")
    page.press("#timeline", "Shift", "ArrowLeft")
    assert "range=1-99" in page.evaluate("location.hash")
    page.press("#timeline", "Escape")
    assert "--from" not in page.text("#options")
    page.travel(-1)
    assert "--from" in page.text("#options")
    page.click("#clear-range")
    assert "--from" not in page.text("#options")


def use_a_phone(page):
    page.resize(390, 800)
    page.reload()
    assert page.evaluate("document.documentElement.scrollWidth") <= 390
    assert page.text("#site-name") == ""
    page.click("#top a")
    assert page.is_on_screen("#site-source")
    assert page.violations() == []
    page.press("#detail", "Escape")
    assert page.text("#site-name") == ""


@pytest.mark.parametrize("page", BROWSERS, indirect=True)
def test_each_control(page):
    profile = record([build_parts()])
    page.show(profile)
    assert page.violations() == []
    for use in (open_sites, sort_and_filter, use_the_flamegraph, use_the_timeline, use_a_phone):
        use(page)


def test_the_dark_page_passes_axe_and_shows_the_cursor(page):
    pixels = "[...flame.getContext('2d').getImageData(20, 0, 1, 3).data].filter((_, i) => i % 4 === 0)"
    page.scheme("dark")
    page.show(record([build_parts()]), fragment="#metric=resident")
    page.click("#top a")
    assert page.violations() == []
    assert len(set(page.evaluate(pixels))) == 1
    page.press("#flame", "Escape")
    assert page.evaluate(pixels) == [255, 0, 0]
