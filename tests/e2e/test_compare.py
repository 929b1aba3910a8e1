"""`memtrack compare` on results files that the tests write."""

import json
import re
from html.parser import HTMLParser
from pathlib import Path

import pytest

from support import BUILD, run

COMPARE = [BUILD / "memtrack", "compare", "base.json", "head.json"]
MB = 1_000_000


def benchmark(name="job", peak=10 * MB, allocations=10_000, **more):
    return {"name": name, "peak_bytes": peak, "allocated_bytes": 50 * MB, "allocations": allocations, **more}


def with_stack(name, peak, frames, **more):
    return benchmark(name, peak, frames=frames, stacks=[[peak, 0, 0, 0, *range(len(frames))]], **more)


def compare(base, head, *flags, status, errors=()):
    Path("base.json").write_text(json.dumps({"benchmarks": base}))
    Path("head.json").write_text(json.dumps({"benchmarks": head, "errors": errors}))
    return run([*COMPARE, *flags], status=status).stdout


def verdicts(*arguments, **options):
    report = json.loads(compare(*arguments, "-f", "json", **options))
    return [(one["name"], one["result"]) for one in report["benchmarks"]]


@pytest.mark.parametrize(
    ("base", "head", "flags", "result"),
    [
        ({}, {"peak": 10_500_000}, "", "unchanged"),
        ({}, {"peak": 10_500_001}, "", "regressed"),
        ({}, {"peak": 9 * MB}, "", "improved"),
        ({"peak": 0}, {"peak": 65_536}, "", "unchanged"),
        ({"peak": 0}, {"peak": 65_537}, "", "regressed"),
        ({"allocations": 10}, {"allocations": 110}, "", "unchanged"),
        ({"allocations": 10}, {"allocations": 111}, "", "regressed"),
        ({"allocations": 10}, {"allocations": 111}, "--floor 1M", "regressed"),
        ({"allocations": 10}, {"allocations": 111}, "--floor allocations=101", "unchanged"),
        ({}, {"peak": 11 * MB}, "--floor 1MB", "unchanged"),
        ({}, {"peak": 11 * MB}, "--threshold 10%", "unchanged"),
        ({}, {"peak": 11 * MB}, "--threshold allocated=10", "regressed"),
        ({}, {"peak": 11 * MB}, "--threshold peak=10 --threshold 1", "unchanged"),
        ({}, {"peak": 11 * MB, "threshold": {"peak_bytes": 10}}, "", "unchanged"),
        ({}, {"peak": 11 * MB, "threshold": {"peak_bytes": 10}}, "--threshold 9", "regressed"),
        ({}, {"budgets": {"peak_bytes": 10 * MB}}, "", "unchanged"),
        ({}, {"budgets": {"peak_bytes": 10 * MB - 1}}, "", "over_budget"),
        ({"leaked_bytes": 0}, {"leaked_bytes": MB}, "", "regressed"),
        ({}, {"leaked_bytes": MB}, "", "unchanged"),
        ({"leaked_bytes": MB}, {}, "", "unchanged"),
    ],
)
def test_limits(base, head, flags, result):
    status = int(result in ("regressed", "over_budget"))
    assert verdicts([benchmark(**base)], [benchmark(**head)], *flags.split(), status=status) == [
        ("job", result)
    ]


def test_new_and_missing_pass_but_a_failure_does_not():
    base, head = [benchmark("old"), benchmark()], [benchmark(), benchmark("young")]
    assert verdicts(base, head, status=0) == [("old", "missing"), ("young", "new"), ("job", "unchanged")]
    assert verdicts(base, head, status=2, errors=[{"name": "old"}])[0] == ("old", "failed")


def test_comparing_nothing_is_not_silent():
    assert "nothing was compared" in compare([benchmark("old")], [benchmark("young")], status=0)
    assert "nothing was compared" not in compare([benchmark()], [benchmark(), benchmark("young")], status=0)
    compare([benchmark()], [], status=2)


def test_a_base_without_stacks_blames_no_function():
    report = compare([benchmark()], [with_stack("job", 11 * MB, ["innocent"])], status=1)
    assert "(+10.0%, allowed 5%)" in report
    assert "innocent" not in report


def charged(stacks, lines=(), *, says_so=True):
    """Each stack is its bytes and its frames, with a star before the charged one."""
    paths = [path.split() for _, path in stacks]
    frames = sorted({frame.lstrip("*") for path in paths for frame in path})
    rows = [
        [size * MB, 0, 0, 0, *(frames.index(frame.lstrip("*")) for frame in path)]
        for (size, _), path in zip(stacks, paths)
    ]
    more = {"lines": {"peak_bytes": [[f"{name} (a.c)", line, size * MB] for name, line, size in lines]}}
    if says_so:
        more["charged"] = {"stacks": [1 + [frame[0] for frame in path].index("*") for path in paths]}
    return [benchmark(peak=sum(row[0] for row in rows), frames=frames, stacks=rows, **more)]


def headline(base, head):
    return compare(base, head, status=1).splitlines()[2].partition(": peak of")[0]


@pytest.mark.parametrize("old_side", [None, "base", "head"])
def test_memory_that_moves_below_a_function_is_no_growth(old_side):
    base = charged([(30, "main *load zeros new_array calloc")], says_so=old_side != "base")
    head = charged([(90, "main *load ones new_array malloc")], says_so=old_side != "head")
    peak = json.loads(compare(base, head, "-f", "json", status=1))["benchmarks"][0]["peak_bytes"]
    growth = {"function": "load", "change": 60 * MB, "frames": ["main", "load"]}
    assert peak["functions"] == peak["paths"] == [growth]


def test_a_wrapper_that_only_one_side_recognises():
    base = charged([(50, "main old *wrap")])
    head = charged([(50, "main *old wrap"), (10, "main *young wrap")])
    assert headline(base, head) == "young adds 9.5 MiB"


def test_a_remainder_is_named_only_if_no_function_accounts_for_much():
    base = charged([(10, "*[free]"), (10, "main *keep")])
    assert headline(base, charged([(30, "*[free]"), (20, "main *keep")])) == "keep adds 9.5 MiB"
    assert headline(base, charged([(30, "*[free]"), (11, "main *keep")])) == "[free] adds 19.1 MiB"


def test_the_headline_never_claims_more_than_the_net_change():
    base, head = charged([(30, "main *old")]), charged([(90, "main *young")])
    assert headline(base, head) == "young adds 57.2 MiB net (85.8 MiB there, 28.6 MiB less elsewhere)"


@pytest.mark.parametrize(
    ("before", "after", "said"),
    [
        ({5: 10, 6: 20}, {5: 20, 6: 20}, "f (a.c:5) adds 9.5 MiB"),
        ({5: 10, 6: 40}, {6: 20, 7: 40}, "f (a.c:6) adds 9.5 MiB"),
        ({5: 10}, {5: 10, 8: 6, 9: 4}, "f (a.c) adds 9.5 MiB, most of all at line 8"),
        ({5: 10}, {5: 10, **dict.fromkeys(range(10, 20), 1)}, "f adds 9.5 MiB"),
    ],
)
def test_a_line_is_named_only_for_its_own_growth(before, after, said):
    base, head = (
        charged([(sum(lines.values()), "main *f")], [("f", *line) for line in lines.items()])
        for lines in (before, after)
    )
    assert headline(base, head) == said


def test_a_budget_without_growth_names_the_heaviest_line():
    [one] = charged([(30, "main *load")], [("load", 7, 30)])
    head = [{**one, "budgets": {"peak_bytes": MB}}]
    assert "of the lines, most at load (a.c:7)" in compare([one], head, status=1)
    assert headline([], head) == "load (a.c:7) accounts for 28.6 MiB"


def test_markdown_fits_in_a_comment():
    frames = [f"{i}" + "x" * 200 for i in range(10)]
    stacks = [[MB, 0, 0, 0, *range(i, i + 6)] for i in range(5)]
    names = [f"{i}" + "n" * 300 for i in range(150)]
    head = [benchmark(name, frames=frames, stacks=stacks) for name in names]
    report = compare([benchmark(name, 0) for name in names], head, "-f", "markdown", status=1)
    assert len(report) < 65_536
    assert report.startswith("### Memory: 150 regressed\n")
    assert "and 100 more" in report


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "not JSON"),
        ('{"benchmarks": [\n{"name": "jo', "head.json:2: not JSON"),
        ("[]", 'has no "benchmarks"'),
        ({"format_version": 2}, "has results format version 2, and this memtrack reads up to version 1"),
        ({"format_version": "2", "benchmarks": []}, '"format_version" is damaged'),
        ({"benchmarks": [], "errors": {"name": "job"}}, '"errors" is damaged'),
        ({"benchmarks": [{}]}, "benchmark 1 has no name"),
        ({"benchmarks": [benchmark(), benchmark()]}, 'two benchmarks are called "job"'),
        ({"benchmarks": [benchmark(peak=-1)]}, '"peak_bytes" of benchmark "job" is missing or damaged'),
        ({"benchmarks": [benchmark(stacks=[[1, 1, 1, 1, 0]])]}, '"stacks" of benchmark "job"'),
        ({"benchmarks": [with_stack("job", 1, ["f"], charged={"stacks": [2]})]}, '"charged" of benchmark'),
        ({"benchmarks": [with_stack("job", 1, ["f"], charged={"stacks": []})]}, '"charged" of benchmark'),
        ({"benchmarks": [benchmark(stacks=3)]}, '"stacks" of benchmark "job"'),
    ],
)
def test_damaged_results(text, cause):
    Path("base.json").write_text('\ufeff{"benchmarks": []}\r\n')
    Path("head.json").write_text(text if isinstance(text, str) else json.dumps(text))
    process = run(COMPARE, status=2)
    assert "head.json" in process.stderr
    assert cause in process.stderr
    assert not process.stdout


@pytest.mark.parametrize(
    ("flag", "cause"),
    [
        ("--threshold=-1", '--threshold: "-1" is not a percentage'),
        ("--threshold=", '--threshold: "" is not a percentage'),
        (
            "--floor=heap=1",
            "--floor: heap is not peak, leaked, allocated, allocations, objects, resident or lost",
        ),
        ("--format=pdf", "--format pdf is not text, markdown, json or html"),
    ],
)
def test_wrong_flags(flag, cause):
    assert cause in run([*COMPARE, flag], status=2).stderr


def test_hostile_names_stay_text():
    name = "EVIL`|\"'><script>alert(1)</script>\x1b[2J\n# [a](b) @all \\"

    def report(form):
        base = [with_stack(name, MB, [name, name + "2"]), benchmark(name + "gone")]
        head = [with_stack(name, 2 * MB, [name, name + "2"], conditions=[name])]
        return compare(base, head, "-f", form, status=2, errors=[{"name": name + "3", "error": name}])

    assert json.loads(report("json"))["benchmarks"][1]["name"] == name
    text = report("text")
    assert "EVIL" in text
    assert "\x1b" not in text
    assert "\n#" not in text
    markdown = report("markdown")
    assert not re.search(r"EVIL|[`<@\[\x1b]", re.sub(r"`[^`\n]+`", "", markdown))
    assert {line.count("|") for line in markdown.splitlines() if line.startswith("|")} == {7}
    tags, parser = {}, HTMLParser()
    parser.handle_starttag = lambda tag, attributes: tags.setdefault(tag, set()).update(dict(attributes))
    parser.feed(report("html"))
    assert "script" not in tags
    assert tags["div"] == {"class", "style", "title"}
