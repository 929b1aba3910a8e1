"""The README's commands work as they stand, and the manual's links lead somewhere."""

import os
import re
import shutil

from support import ROOT, run, runtime

PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted((ROOT / "docs").glob("*.md"))]


def test_the_commands_work_in_a_fresh_copy(tmp_path):
    runtime("node")
    runtime("typescript/bin/tsc")
    copy, prefix = tmp_path / "memtrack", tmp_path / "prefix"
    shutil.copytree(ROOT, copy, symlinks=True, ignore=shutil.ignore_patterns("build", "node_modules", ".*"))
    (copy / "node_modules").symlink_to(ROOT / "node_modules")
    (prefix / "bin").mkdir(parents=True)
    (prefix / "bin/sudo").symlink_to(shutil.which("env"))
    env = {
        "PATH": f"{prefix / 'bin'}:{os.environ['PATH']}",
        "PREFIX": prefix,
        "BUILD": "build",
        "MAKEFLAGS": "-j2",
        "CFLAGS": "-O1",
        # The inner run of the tests must not start this one again.
        "TESTS": "-n0 tests/e2e/test_library.py",
    }
    blocks = re.findall(r"^```sh\n(.*?)^```", (ROOT / "README.md").read_text(), re.M | re.S)
    lines = [line for block in blocks for line in block.splitlines() if line]

    said = {line.split("  #")[0].strip(): run(["sh", "-c", line], cwd=copy, env=env) for line in lines}

    assert "flamegraph.svg" in said["make demo"].stdout
    first_suspect = r"Leak suspects.*\n.* openSession \(.*samples/sessions.js:13\)"
    assert re.search(first_suspect, said["build/memtrack-symbolize profile/"].stdout)
    assert re.search(r"^[1-9]\d* passed, 0 failed$", said["make test"].stdout, re.M)
    assert "image_cache.py:" in said["memtrack run -- python3 samples/image_cache.py"].stderr
    assert "image_cache.py" in said["memtrack compare base.json head.json"].stdout
    assert (copy / "profile/report.html").is_file()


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
