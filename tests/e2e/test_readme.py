"""The README's commands work as they stand, and the manual's links lead somewhere."""

import os
import re
import shutil
from pathlib import Path

import pytest

from support import BUILD, ROOT, run, runtime
from support.manual import assert_shows, blocks, commands, node_shows_objects
from support.runtimes import missing

PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted((ROOT / "docs").glob("*.md"))]
# These blocks each build once more.
INSTALLS_A_PACKAGE = re.compile(r"^(pip|npm) install ", re.M)


def fresh_copy(folder):
    copy = folder / "memtrack"
    made = shutil.ignore_patterns("build", "node_modules", ".*")
    # Further down, `build` is a script.
    shutil.copytree(
        ROOT, copy, symlinks=True, ignore=lambda at, names: made(at, names) if Path(at) == ROOT else []
    )
    return copy


def test_the_commands_work_in_a_fresh_copy(tmp_path):
    runtime("node")
    runtime("typescript/bin/tsc")
    copy, prefix = fresh_copy(tmp_path), tmp_path / "prefix"
    (copy / "node_modules").symlink_to(ROOT / "node_modules")
    # With a newer lock file, make would run `npm ci`, which empties the folder behind that link.
    os.utime(copy / "package-lock.json", (0, 0))
    (prefix / "bin").mkdir(parents=True)
    (prefix / "bin/sudo").symlink_to(shutil.which("env"))
    env = {
        "PATH": f"{prefix / 'bin'}:{os.environ['PATH']}",
        "PREFIX": prefix,
        "BUILD": "build",
        "MAKEFLAGS": "-j2",
        "CFLAGS": "-O0",
        # The inner run of the tests must not start this one again.
        "TESTS": "-n0 tests/e2e/test_library.py",
    }
    plain = [block for _, block in blocks(PAGES[0], "sh") if not INSTALLS_A_PACKAGE.search(block)]
    lines = [line for block in plain for line in block.splitlines() if line]

    said = {line.split("  #")[0].strip(): run(["sh", "-c", line], cwd=copy, env=env) for line in lines}

    assert_is_the_demo(said["make demo"].stdout)
    assert re.search(r"^[1-9]\d* passed, 0 failed$", said["make test"].stdout, re.M)
    assert "image_cache.py:8" in said["memtrack run -- python3 samples/image_cache.py"].stderr
    assert (copy / "profile/report.html").is_file()


@pytest.mark.extended
@pytest.mark.parametrize(("tool", "site"), [("pip", "image_cache.py:8"), ("npm", "rememberUpload")])
def test_the_packages_install_from_a_fresh_copy(tmp_path, tool, site):
    copy, project = fresh_copy(tmp_path), tmp_path / "your-project"
    project.mkdir()
    (project / "package.json").write_text("{}")
    shutil.copy(ROOT / "samples/leaky_service.js", project / "app.js")
    [block] = [block for _, block in blocks(PAGES[0], "sh") if f"\n{tool} install " in block]

    process = run(["sh", "-ec", block], cwd=copy, env={"BUILD": "build", "MAKEFLAGS": "-j2", "CFLAGS": "-O0"})

    assert site in process.stderr


def assert_is_the_demo(output):
    """It shows an object leak with its retainer and a resident view, and then where the reports are."""
    parts = dict(re.findall(r"^== (\w+): .*\n((?:(?!== ).*\n)*)", output, re.M))

    assert re.search(r"at +\S+ \(.*orders.py:9\)\n(.*\n)*  kept by +prices_of ", parts["orders"])
    if node_shows_objects():
        assert re.search(r"at +openSession \(.*js:13\)\n(.*\n)*  kept by +sessions ", parts["sessions"])
    assert re.search(r"Resident memory: top sites\n.* load_rows \(.*reserve.py:13\)", parts["reserve"])
    reports = re.findall(r"^  .*", output.split("Open a report in a browser:\n")[1], re.M)
    assert len(reports) == len(parts)
    assert all(report.endswith("/report.html") and Path(report.strip()).is_file() for report in reports)


def test_the_first_example_finds_what_it_shows():
    if not node_shows_objects():
        missing("the README's example needs Node 20 or later")
    Path("samples").symlink_to(ROOT / "samples")
    [(command, shown)] = commands(blocks(PAGES[0], "console")[0][1])

    assert_shows(run(["sh", "-c", command], env={"PATH": f"{BUILD}:{os.environ['PATH']}"}).stderr, shown)


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_links_and_named_files_exist():
    broken = []
    for page in PAGES:
        text = page.read_text()
        for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", text):
            target = page.parent / path if path else page
            if not target.exists() or (anchor and anchor not in anchors(target)):
                broken.append(f"{page.name}: {path}#{anchor}")
        named = re.findall(
            r"`((?:common|preload|base|symbolizer|runner|scripts|samples|tests)/[\w./-]*)`", text
        )
        broken += [f"{page.name}: {path}" for path in named if not (ROOT / path).exists()]

    assert broken == []


def test_the_readme_lists_every_page():
    listed = set(re.findall(r"\]\(([^)#]+)", PAGES[0].read_text()))

    assert {str(page.relative_to(ROOT)) for page in PAGES[1:]} - listed == set()
