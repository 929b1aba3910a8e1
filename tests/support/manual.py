"""Reads the commands that a page of the manual shows, and compares their output with the page's."""

import re

from .commands import run
from .runtimes import runtime

# The parts of a summary that depend on neither timing nor sampling.
STABLE = re.compile(
    r"^  at +\S+ \((\S+:\d+)\)$"  # the finding's line
    r"|^  kept by +(\S+ \(\S+\) → \w+)"  # its root
    r"|%  (\w+ \(\S+:\d+\))$"  # a site in a list
    r"|^(Lost +0 B|Lost \w[ \w]*: .*)$",
    re.M,
)


def blocks(page, *languages):
    """Each fenced block in one of those languages, as (language, text)."""
    return re.findall(rf"^```({'|'.join(languages)})\n(.*?)^```", page.read_text(), re.M | re.S)


def commands(console):
    """Each `$ command` of a console block, with the output under it."""
    return re.findall(r"^\$ (.*)\n((?:(?!\$ ).*\n)*)", console, re.M)


def assert_shows(output, shown):
    """The output has the stable parts of what the page shows, in that order."""
    found = iter(STABLE.findall(output))
    for part in STABLE.findall(shown):
        assert part in found, f"`{''.join(part)}` is not in:\n{output}"


def node_shows_objects():
    """Debian 12's Node 18 does not."""
    return int(run([runtime("node"), "-p", "parseInt(process.versions.node)"]).stdout) >= 20
