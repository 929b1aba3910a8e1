"""A JS frame has its running line, and an inlined function its own frame, in each of V8's tiers."""

import re

import pytest

from support import ROOT, record, runtime

TIERS = ROOT / "tests/programs/node/objects/tiers.js"
# Each keeps the functions from moving on to a higher tier.
FLAGS = {
    "interpreter": ["--no-sparkplug", "--no-maglev", "--no-opt"],
    "baseline": ["--no-maglev", "--no-opt"],
    "maglev": ["--no-turbofan"],
    "turbofan": [],
}
CASES = [
    pytest.param(node, tier, marks=[] if node in ("node20", "node26") else [pytest.mark.extended])
    for node in ("node", "node20", "node22", "node24", "node26")
    for tier in FLAGS
    if tier != "maglev" or node in ("node24", "node26")
]


def frame(function, comment):
    lines = TIERS.read_text().splitlines()
    (line,) = [number for number, text in enumerate(lines, 1) if text.endswith(f"// {comment}")]
    return f"{function} ({TIERS}:{line})"


@pytest.mark.parametrize(("node", "tier"), CASES)
def test_a_site_is_the_same_row_in_every_tier(node, tier):
    profile = record([runtime(node), "--allow-natives-syntax", *FLAGS[tier], TIERS, tier])

    main, sites = frame("main", "calls outer"), {}
    for stack, value in profile.stacks("allocated", "--memory", "objects").items():
        if main in stack:
            site = tuple(name for name in stack[stack.index(main) + 1 :] if re.search(r"tiers\.js", name))
            sites[site] = sites.get(site, 0) + value
    expected = [
        (frame("outer", "calls literal"), frame("literal", "literal")),
        (frame("outer", "calls parsed"), frame("parsed", "parsed")),
        (frame("outer", "array"),),
    ]
    if (node, tier) == ("node24", "maglev") and not set(expected) & set(sites):
        # Some releases of Node 24 keep no positions in this tier. No line is right then, and any other wrong.
        expected = [(f"outer ({TIERS})",)]
    assert {site for site, value in sites.items() if value > sum(sites.values()) / 10} == set(expected)
    assert sum(sites[site] for site in expected) > 0.95 * sum(sites.values())
