"""The script behind the GitHub Action and the GitLab job, on a small repository."""

import json
from pathlib import Path

import pytest

from support import BUILD, ROOT, run

PROGRAM = """#include <stdlib.h>
void *fill_cache(void) { return malloc(%d); }
int main(void) { free(fill_cache()); }
"""
CONFIG = "rounds: 1\nbenchmarks:\n  - {name: cache, command: [./cache]}\n"


def git(*words, cwd="repo"):
    return run(
        ["git", "-c", "user.name=Test", "-c", "user.email=test@example.com", *words], cwd=cwd
    ).stdout.strip()


def commit(files):
    for name, text in files.items():
        path = Path("repo", name)
        path.parent.mkdir(exist_ok=True)
        path.write_text(text)
    git("add", ".")
    git("commit", "--allow-empty", "-m", "Change")


@pytest.fixture(autouse=True)
def _repository(_own_folder):
    git("init", "-b", "main", "repo", cwd=".")
    commit({"cache.c": PROGRAM % 1_000_000, "memtrack.yml": CONFIG})
    git("checkout", "-b", "change")


def compare(status, cwd="repo", **settings):
    """Runs the script, checks that it cleaned up, and returns the step's summary and stderr."""
    scratch, summary = Path("scratch").absolute(), Path("summary.md").absolute()
    scratch.mkdir(exist_ok=True)
    summary.write_text("")
    settings = {"memtrack": BUILD / "memtrack", "base": "main", "setup": "cc -g cache.c -o cache", **settings}
    env = {f"COMPARE_{name.upper()}": value for name, value in settings.items()}
    env.update(GITHUB_STEP_SUMMARY=summary, TMPDIR=scratch)
    process = run([ROOT / "scripts/compare-with-base"], env=env, cwd=cwd, status=status)
    assert len(git("worktree", "list", cwd=cwd).splitlines()) == 1
    assert not list(scratch.iterdir())
    return summary.read_text(), process.stderr


def test_regression_fails_and_keeps_the_reports():
    commit({"cache.c": PROGRAM % 1_200_000})
    summary, _ = compare(1)
    assert "fill_cache" in summary
    results = Path("repo/memtrack-results")
    for side, peak in ("base", 1_000_000), ("head", 1_200_000):
        assert json.loads((results / f"{side}.json").read_text())["benchmarks"][0]["peak_bytes"] == peak
    assert json.loads((results / "comparison.json").read_text())
    assert "fill_cache" in (results / "comparison.html").read_text()


def test_no_change_passes():
    assert "1 unchanged" in compare(0)[0]


@pytest.mark.parametrize(
    "settings", [{"fail": "false"}, {"threshold": "30 %"}, {"threshold": "peak=30, allocated=30%"}]
)
def test_regression_can_be_allowed(settings):
    commit({"cache.c": PROGRAM % 1_200_000})
    assert "cache" in compare(0, **settings)[0]


def test_new_benchmark_passes():
    commit({"extra.c": PROGRAM % 500_000, "memtrack.yml": CONFIG + "  - {name: extra, command: [./extra]}\n"})
    summary, _ = compare(0, setup="cc cache.c -o cache\ncc extra.c -o extra")
    assert "1 new, 1 unchanged" in summary
    assert "setup command failed on the base" in summary


def test_project_that_the_base_lacks():
    commit({"new app/cache.c": PROGRAM % 500_000, "new app/bench.yml": CONFIG})
    assert "1 new" in compare(0, directory="new app", config="bench.yml")[0]


def test_absolute_config_still_measures_the_base():
    commit({"cache.c": PROGRAM % 1_200_000})
    compare(1, config=Path("repo/memtrack.yml").absolute())


@pytest.mark.parametrize("by_hash", [False, True])
def test_shallow_clone_fetches_its_base(by_hash):
    commit({"cache.c": PROGRAM % 1_200_000})
    git("clone", "--depth=1", Path("repo").absolute().as_uri(), "clone", cwd=".")
    assert "fill_cache" in compare(1, cwd="clone", base=git("rev-parse", "main") if by_hash else "main")[0]


def test_failed_benchmark_fails_even_when_regressions_do_not():
    commit({"cache.c": "int main(void) { return 1; }"})
    compare(2, fail="false")


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"base": ""}, "name the base"),
        ({"base": "absent"}, "cannot find or fetch"),
        ({"setup": "false"}, "failed on the head"),
        ({"config": "absent.yml"}, "there is no absent.yml"),
        ({"config": ROOT / ".ci/memtrack.yml"}, "outside the repository"),
        ({"fail": "maybe"}, "true or false"),
        ({"threshold": "much"}, "much"),
    ],
)
def test_mistakes_are_errors(settings, message):
    assert message in compare(2, **settings)[1]
