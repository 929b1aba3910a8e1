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
    assert list(job["threshold"].values()) == [5] * 4
    assert job["floor"] == {"peak_bytes": 2048, "leaked_bytes": 2048, "allocated_bytes": 2048}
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
