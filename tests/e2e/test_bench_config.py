"""memtrack.yml and codspeed.yml, as people save them and get them wrong."""

import json
from pathlib import Path

import pytest

from support import BUILD, run

BENCH = [BUILD / "memtrack", "bench", "-o", "-"]
CLEAN = """rounds: 1
threshold: 5
benchmarks:
  - name: job
    command: "true"
    floor: 2 KiB
    budgets: {peak: 80 MB, allocations: 200000}
"""
ONE = "benchmarks:\n  - command: ls\n"


def bench(text, *flags, name="memtrack.yml", encoding="utf-8"):
    Path(name).write_bytes(text.encode(encoding))
    return json.loads(run([*BENCH, *flags]).stdout)["benchmarks"]


@pytest.mark.parametrize(
    ("old", "new", "encoding"),
    [
        ("", "", "utf-8"),
        ("", "", "utf-8-sig"),
        ("\n", "\r\n", "utf-8"),
        ("\n", "\r\n", "utf-16"),
        ("KiB", "kib", "utf-8"),
        ("80 MB", "80mb", "utf-8"),
        ("200000", "200_000", "utf-8"),
        (": 5", ": 5%", "utf-8"),
        (": 5", ": 5 %", "utf-8"),
        (": 5", ": 5\u00a0%", "utf-8"),
        (": 5", ": 5\u202f%", "utf-8"),
        ("threshold", "Threshold", "utf-8"),
        ("rounds: 1", "---\nenvironment:\n  # A: b\nrounds: 1", "utf-8"),
        ("}\n", "}\n---\n", "utf-8"),
    ],
)
def test_spellings(old, new, encoding):
    (job,) = bench(CLEAN.replace(old, new), encoding=encoding)
    assert (job["name"], job["rounds"]) == ("job", 1)
    assert list(job["threshold"].values()) == [5] * 6
    assert job["floor"] == dict.fromkeys(
        ["peak_bytes", "leaked_bytes", "allocated_bytes", "object_bytes", "lost_bytes"], 2048
    )
    assert job["budgets"] == {"peak_bytes": 80_000_000, "allocations": 200_000}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "1: `benchmarks:` must be a list"),
        ("benchmark: []", '1: unknown key "benchmark"; did you mean "benchmarks"?'),
        (ONE + "    treshold: 5", '3: unknown key "treshold"; did you mean "threshold"?'),
        (ONE + "    budgets: {peek: 1}", '3: unknown key "peek"; did you mean "peak"?'),
        (ONE + "    zzz: 5", '3: unknown key "zzz"; use one of name, command'),
        (ONE + "    threshold: 2,5", '3: "2,5" is not a percentage'),
        (ONE + "    floor: 5 parsecs", '3: "5 parsecs" is not a size'),
        (ONE + "    rounds: 0", '3: rounds: "0" is not a number from 1 to 1000'),
        (ONE + "    timeout: soon", '3: timeout: "soon" is not a time'),
        (ONE + "    command: ls", '3: "command" is given twice'),
        (ONE + "    exec: ls", "3: a benchmark has only one of command, exec and entrypoint"),
        (ONE + "  - exec: echo 'open", "3: exec: Text ended before matching quote"),
        (ONE + "  - exec: null", "3: this benchmark has no command"),
        (ONE + "    <<: [text]", "3: what << merges must be lines of `key: value`"),
        (ONE + "    <<: [" + "{}, " * 65 + "]", "3: << merges more than 64 mappings"),
        (ONE + "    zzz:", '3: unknown key "zzz"'),
        (ONE + "  - name: idle", "3: this benchmark has no command"),
        (ONE + "  - command: []", "3: the command is empty"),
        (ONE + "  - command: ls", '3: another benchmark is called "ls" already'),
        (ONE + "\trounds: 1", "3: found a tab character"),
        (ONE + "    name: caf\xe9 noir", "3: invalid trailing UTF-8 octet; save it as UTF-8"),
        (
            "```yaml\n" + ONE,
            "1: found character that cannot start any token while scanning for the next token; "
            "remove the ``` lines",
        ),
        (
            "rounds:\xc2\xa01\n" + ONE,
            "2: mapping values are not allowed in this context; replace the file's no-break",
        ),
        (ONE + "---\n" + ONE, "4: a second document starts here"),
    ],
)
def test_mistakes(text, message):
    Path("memtrack.yml").write_bytes(text.encode("latin-1"))
    process = run(BENCH, status=2)
    assert f"memtrack.yml:{message}" in process.stderr
    assert not process.stdout


def test_defaults_folders_and_variables():
    Path("ci/web").mkdir(parents=True)
    text = """rounds: 2
environment: {A: top, B: top}
x-web: &web {working-directory: web, rounds: 1}
benchmarks:
  - command: echo $A $B >seen
  - <<: *web
    environment: {B: own}
    command: [sh, -c, echo $A $B >seen]
"""
    assert [job["rounds"] for job in bench(text, "--config", "ci/b.yml", name="ci/b.yml")] == [2, 1]
    assert (Path("ci/seen").read_text(), Path("ci/web/seen").read_text()) == ("top top\n", "top own\n")


def test_merge_lists():
    text = """x-a: &a {rounds: 2, threshold: 1}
x-b: &b {rounds: 3, floor: 7, command: "true"}
x-both: &both {<<: [*a, *b]}
benchmarks:
  - {name: first wins, <<: [*a, *b]}
  - {name: own wins, rounds: 1, <<: [*b, *a], exec: "true"}
  - {name: nested, <<: [*both, *b], threshold: null}
"""
    found = [
        (job["rounds"], job.get("threshold", {}).get("peak_bytes"), job["floor"]["peak_bytes"])
        for job in bench(text)
    ]
    assert found == [(2, 1, 7), (1, 1, 7), (2, None, 7)]


@pytest.mark.parametrize("null", ["", "~", "null", "NULL"])
def test_null_is_a_key_that_is_not_given(null):
    text = """options:
  working-directory: NOTHING
timeout: NOTHING
benchmarks:
  - name: NOTHING
    id: NOTHING
    exec: touch here
    entrypoint: NOTHING
    options: NOTHING
    budgets:
      peak: NOTHING
  - {name: "null", exec: "true"}
"""
    jobs = bench(text.replace("NOTHING", null), "--rounds", "1", name="codspeed.yml")
    assert [job["name"] for job in jobs] == ["exec_harness::touch here", "exec_harness::null"]
    assert Path("here").exists()


def test_no_shell_runs_an_exec():
    Path("out").mkdir()
    Path("codspeed.yml").write_text(
        "options: {working-directory: out}\nbenchmarks:\n"
        "  - exec: |\n      touch $HOME *\n      a;b && 'c d'\n"
    )
    assert "its && is an argument" in run([*BENCH, "--rounds", "1"]).stderr
    assert {path.name for path in Path("out").iterdir()} == {"$HOME", "*", "a;b", "&&", "c d"}


def test_search_for_the_config():
    """From the nearest folder up to the repository's root, and in each folder by a fixed order of names."""
    names = [
        "memtrack.yml",
        "memtrack.yaml",
        "codspeed.yaml",
        "codspeed.yml",
        ".codspeed.yaml",
        ".codspeed.yml",
    ]
    paths = [Path("repo/a/b/.codspeed.yml"), *(Path("repo", name) for name in names)]
    Path("repo/a/b").mkdir(parents=True)
    for path in [*paths, Path("memtrack.yml")]:
        path.write_text(f"rounds: 1\nbenchmarks:\n  - {{name: {path}, command: test -f {path.name}}}\n")
    assert "give a command" in run(BENCH, cwd="repo/a", status=2).stderr
    run(["git", "init", "-q", "repo"])
    for path in paths:
        assert json.loads(run(BENCH, cwd="repo/a/b").stdout)["benchmarks"][0]["name"] == str(path)
        path.unlink()
    assert "give a command" in run(BENCH, cwd="repo/a/b", status=2).stderr


def test_codspeed_exec_targets():
    Path("web").mkdir()
    text = """$schema: schema.json
options: {warmup-time: 0.2s, working-directory: web}
benchmarks:
  - name: first
    exec: touch "a b"
    options: {max-rounds: 20}
  - exec: touch c
"""
    jobs = bench(text, "--rounds", "1", name="codspeed.yml")
    assert [job["name"] for job in jobs] == ["exec_harness::first", "exec_harness::touch c"]
    assert sorted(path.name for path in Path("web").iterdir()) == ["a b", "c"]
