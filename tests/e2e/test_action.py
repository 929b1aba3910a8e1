"""The script behind the GitHub Action and the GitLab job, on a small repository."""

import json
import re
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


def base_peak(cwd):
    return json.loads(Path(cwd, "memtrack-results/base.json").read_text())["benchmarks"][0]["peak_bytes"]


def check_out(ref, depth):
    """As actions/checkout does: one ref, detached."""
    git("init", "clone", cwd=".")
    git("remote", "add", "origin", Path("repo").absolute().as_uri(), cwd="clone")
    git("fetch", *depth, "origin", ref, cwd="clone")
    git("checkout", "--detach", "FETCH_HEAD", cwd="clone")


def action_settings(event, **inputs):
    """The variables for the base that action.yml gives the script, for an event with those fields."""
    text = (ROOT / "action.yml").read_text()

    def evaluate(value):
        names = re.findall(r"(?:github\.event|inputs)\.([\w.]+)", value)
        return next(filter(None, map({**event, **inputs}.get, names)), "")

    inputs.setdefault("base", evaluate(re.search(r"default: (.*)", text)[1]))
    variables = re.findall(r"COMPARE_(BASE|EVENT_BASE|PULL_HEAD): (.*)", text)
    return {name.lower(): evaluate(value) for name, value in variables}


def pull_request(change):
    """Main grows to 3 MB after the pull request was opened. Returns its event, whose base is the old main."""
    commit(change)
    commit({"NOTES": "a second commit"})
    event = {
        "pull_request.base.sha": git("rev-parse", "main"),
        "pull_request.head.sha": git("rev-parse", "HEAD"),
    }
    git("checkout", "main")
    commit({"cache.c": PROGRAM % 3_000_000})
    git("checkout", "-b", "merged")
    git("merge", "--no-ff", "-X", "theirs", "-m", "Merge", "change")
    git("checkout", "main")
    return event


DEPTHS = pytest.mark.parametrize("depth", [["--depth=1"], []], ids=["shallow", "full"])


@DEPTHS
@pytest.mark.parametrize(("ref", "peak"), [("merged", 3_000_000), ("change", 1_000_000)])
def test_pull_request_is_not_blamed_for_what_main_has_gained(ref, peak, depth):
    event = pull_request({"README": "Hello"})
    check_out(ref, depth)
    assert "1 unchanged" in compare(0, cwd="clone", **action_settings(event))[0]
    assert base_peak("clone") == peak


def test_pull_request_head_is_compared_with_where_it_branched_off():
    event = pull_request({"cache.c": PROGRAM % 2_000_000})
    event["pull_request.base.sha"] = git("rev-parse", "main")
    check_out("change", ["--depth=1"])
    compare(1, cwd="clone", **action_settings(event))
    assert base_peak("clone") == 1_000_000


def test_checkout_without_the_pull_request_is_an_error():
    event = pull_request({"cache.c": PROGRAM % 9_000_000})
    check_out("main", ["--depth=1"])
    assert "neither the pull request's head nor" in compare(2, cwd="clone", **action_settings(event))[1]


@pytest.mark.parametrize("base", ["HEAD^1", ""])
def test_first_parent_of_a_shallow_merge(base):
    pull_request({"README": "Hello"})
    check_out("merged", ["--depth=1"])
    compare(0, cwd="clone", base=base)
    assert base_peak("clone") == 3_000_000


def test_named_base_wins_over_the_merge():
    event = pull_request({"README": "Hello"})
    git("tag", "v1", event["pull_request.base.sha"])
    check_out("merged", [])
    assert (
        "older than this merge's first parent"
        in compare(1, cwd="clone", **action_settings(event, base="v1"))[1]
    )
    assert base_peak("clone") == 1_000_000


@DEPTHS
@pytest.mark.parametrize("is_new", [False, True])
def test_push_of_several_commits(is_new, depth):
    before = "0" * 40 if is_new else git("rev-parse", "main")
    pull_request({"cache.c": PROGRAM % 2_000_000})
    check_out("change", depth)
    compare(1, cwd="clone", **action_settings({"before": before}))
    assert base_peak("clone") == 1_000_000


@pytest.mark.parametrize(("budget", "status"), [("1 MB", 0), ("999 kB", 1)])
def test_first_commit_has_only_budgets(budget, status):
    Path("repo/memtrack.yml").write_text(f"budgets: {budget}\n{CONFIG}")
    assert "first commit" in compare(status, base="0" * 40)[0]


def test_base_that_is_the_head_is_warned_of():
    assert "measured twice" in compare(0)[0]
    Path("repo/cache.c").write_text(PROGRAM % 1_200_000)
    assert "measured twice" not in compare(1)[0]


def test_config_in_a_folder_above():
    commit({"cache.c": PROGRAM % 1_200_000, "docs/README": ""})
    assert "fill_cache" in compare(1, directory="docs", setup="cc -g ../cache.c -o ../cache")[0]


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
