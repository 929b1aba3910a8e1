"""Each tutorial works as it is written: it finds the lines that it shows, and its fix ends the growth."""

import os
import re
import sys
from pathlib import Path

import pytest

from support import BUILD, ROOT, run
from support.manual import assert_shows, blocks, commands, node_shows_objects
from support.runtimes import missing


def apply_diff(diff, path):
    old, new = ("".join(line[1:] for line in diff.splitlines(True) if line[0] != sign) for sign in "+-")
    source = path.read_text()
    assert source.count(old) == 1
    path.write_text(source.replace(old, new))


@pytest.mark.parametrize(
    ("language", "source"), [("node", "shop.js"), ("python", "orders.py"), ("c", "inbox.c")]
)
def test_a_tutorial_leads_to_its_fix(language, source):
    if language == "node" and not node_shows_objects():
        missing("the tutorial needs Node 20 or later")
    # The interpreter itself, and not a version manager's script.
    Path("bin").mkdir()
    Path("bin/python3").symlink_to(sys.executable)
    Path("samples").symlink_to(ROOT / "samples")
    env = {"PATH": f"{BUILD}:{Path('bin').absolute()}:{os.environ['PATH']}"}
    rss = []

    for kind, text in blocks(ROOT / f"docs/tutorial-{language}.md", "console", "diff"):
        if kind == "diff":
            apply_diff(text, Path(source))
            continue
        for command, shown in commands(text):
            output = run(["sh", "-c", f"{command} 2>&1"], env=env).stdout
            assert_shows(output, shown)
            if figures := re.findall(r": RSS (\d+) MiB$", output, re.M):
                rss.append([int(figure) for figure in figures])

    leaking, fixed = rss[0], rss[-1]
    assert leaking[-1] - leaking[0] > 25
    assert fixed[-1] - fixed[0] < (leaking[-1] - leaking[0]) / 3
    assert not re.search(r"keeps growing.*\n  at .*" + re.escape(source), output)
