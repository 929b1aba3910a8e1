"""Under each filter, the numbers of report.html are those that the command which it prints gives as JSON."""

import json
import re

import pytest

from support import ROOT, record, runtime
from support.marks import quick_only
from support.page import BROWSERS, build_parts

TOTALS = {
    "peak": "peak_bytes",
    "leaked": "leaked_bytes",
    "allocated": "allocated_bytes",
    "allocations": "allocations",
    "temporary": "temporary_allocations",
    "resident": "resident_bytes",
    "lost": "lost_bytes",
}
# A row's first figure, whether it is marked as an estimate, and the site's name and line.
ROW = """[Number(e.querySelector("data").value), e.querySelector("data").textContent[0] === "~",
    e.querySelector(".name").textContent,
    Number(/:(\\d+)$/.exec(e.querySelector("a").textContent)?.[1] ?? 0)]"""


def assert_rows(shown, listed, count, slack):
    """Rows of one value can come in any order. A native name is shown without its templates' arguments."""
    if not slack:
        assert [value for value, *_ in shown] == [site["value"] for site in listed[:count]]
    for value, estimated, name, line in shown:
        same = [
            site for site in listed if name.partition("<")[0] in site["name"] and line == (site["line"] or 0)
        ]
        if slack and not line and not name.startswith("["):
            continue
        assert (pytest.approx(value, abs=slack), estimated) in [
            (site["value"], site["estimated"]) for site in same
        ]


def assert_as_json(page, slack=0):
    """`slack` is for a filter in a runtime. Its pages are divided among objects with rounding, which the page
    does to sums. And the command finds wrappers in less data, so the runtime's native sites are not compared.
    """
    summary = json.loads(page.run_command("--format", "json"))
    metric = page.each("#metrics [aria-pressed=true]", "e.id")[0].removeprefix("metric-")
    assert summary["metric"] == metric
    total = summary["totals"][TOTALS[metric]]
    assert re.search(rf"\b{total:,}( bytes\))?$", page.text("#total"))
    assert_rows(page.each("#top .row", ROW), summary["top_sites"], 5, slack)
    assert_rows(page.each("#remainders .row", ROW), summary["remainders"], 3, slack)

    cards = dict(page.each("#metrics :enabled", "[e.id.slice(7), Number(e.querySelector('data').value)]"))
    is_at_sample = "--at" in page.text("#options") and metric == "resident"
    if "--pid" in page.text("#options") and not is_at_sample:
        cards.pop("resident", None)  # only the command for that metric names the run's sample
    if is_at_sample:
        del cards["peak"]
    assert cards == {name: summary["totals"][TOTALS[name]] for name in cards}

    if not page.text("#clear-range") and not is_at_sample:
        suspects = summary["leak_suspects"][:10]
        assert_rows(page.each("#suspects .row", ROW), suspects, 10, slack)
        assert slack or page.numbers("#suspects .share") == [
            suspect["bytes_per_second"] for suspect in suspects
        ]
    return summary


def assert_table_as_json(page, summary):
    column = page.each("#sites th button", "e.id").index(f"sort-{summary['metric']}") + 1
    values = page.numbers(f"#sites tr:not(.remainder) td:nth-child({column})")
    assert [value for value in values if value][:20] == [site["value"] for site in summary["top_sites"]]


def assert_every_metric(page):
    for card in page.each("#metrics :enabled", "e.id"):
        page.click(f"#{card}")
        assert_table_as_json(page, assert_as_json(page))
        if "--pid" in page.text("#options"):
            assert_same_finding(page)


def assert_same_finding(page):
    summary = " ".join(page.run_command("--format", "text").split())
    assert page.text("#headline") in summary
    assert page.text("#finding-notes") in summary


@pytest.mark.parametrize("page", BROWSERS, indirect=True)
def test_processes_threads_kinds_and_ranges(page):
    profile = record([build_parts()])
    processes = profile.json()["processes"]
    page.show(profile)
    assert page.numbers("#processes") == [process["totals"]["peak_bytes"] for process in processes]
    assert_every_metric(page)

    page.show(profile)
    page.choose("#thread", "worker")
    assert page.text("#headline").startswith("work keeps growing")
    assert_same_finding(page)
    assert_as_json(page)
    page.click("#clear")
    page.click("#metric-peak")

    # The child is gone at the run's peak, and has one of its own.
    page.click(f"#process-{processes[1]['pid']}")
    assert assert_as_json(page)["totals"]["peak_bytes"] == 700_000
    assert_same_finding(page)
    page.choose("#process", str(processes[0]["pid"]))
    page.click("#memory-heap")
    assert_every_metric(page)
    page.click("#clear")
    page.click("#metric-peak")
    page.click("#memory-mapped")
    assert assert_as_json(page)["totals"]["peak_bytes"] == 6 << 20

    page.click("#memory-all")
    page.drag("#timeline", 0.5, 0.8, 50)
    assert page.each("#metrics :enabled", "e.id") == ["metric-leaked"]
    assert assert_as_json(page)["totals"]["leaked_bytes"] > 0
    page.choose("#thread", "worker")
    assert_table_as_json(page, assert_as_json(page))


@pytest.mark.parametrize("page", quick_only(["chromium"], BROWSERS), indirect=True)
def test_objects_and_the_pages_that_hold_them(page):
    profile = record([runtime("node24"), ROOT / "tests/programs/node/service.js"])
    page.show(profile, fragment="#metric=peak")
    assert assert_as_json(page)["remainders"]
    page.click("#more")
    assert len(page.texts("#sites .name")) > 30
    page.travel(-1)
    assert len(page.texts("#sites .name")) == 30
    page.click("#memory-mapped")
    assert_as_json(page, slack=1000)
    page.click("#memory-objects")
    assert all(site["estimated"] for site in assert_as_json(page)["top_sites"])
    page.click("#metric-allocated")
    assert_as_json(page)
    page.click("#memory-all")
    page.drag("#timeline", 0.4, 0.8, 50)
    assert_as_json(page, slack=1000)


def test_a_page_that_was_written_with_filters_says_so(page):
    profile = record([build_parts()])
    page.show(profile)
    assert page.text("#written-with") == ""
    for options in (["--memory", "heap", "--from", "50ms"], ["--at", "end"]):
        page.show(profile, *options, fragment="#metric=peak")
        assert page.text("#written-with").endswith(" ".join(options))
        assert_as_json(page)
        page.choose("#thread", "worker")
        assert_as_json(page)


def test_the_resident_memory_of_one_process(page):
    profile = record(["sh", "-c", '"$0" alone & "$0" alone; wait', build_parts()])
    summary = profile.json()
    page.show(profile, fragment="#metric=resident")
    parts = [value for key, value in summary["resident"].items() if key.endswith("_bytes")]
    assert page.numbers("#parts") == [part for part in parts if part > sum(parts) // 1000]
    assert sum(page.numbers("#processes")) == summary["totals"]["resident_bytes"]
    page.click(f"#process-{summary['processes'][-1]['pid']}")
    assert assert_as_json(page)["metric"] == "resident"
