"""`memtrack bench` on real programs, and what `compare` then makes of its results."""

import json
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from support import BUILD, compile_program, run, runtime

MEMTRACK = BUILD / "memtrack"
METRICS = ("peak_bytes", "leaked_bytes", "allocated_bytes", "allocations")
# Each holds 100 blocks in `load`, and EXTRA more in `planted`.
SOURCES = {
    "job.c": """#include <stdlib.h>
void *blocks[200];
__attribute__((noinline)) void load(void) { for (int i = 0; i < 100; i++) blocks[i] = malloc(100000); }
__attribute__((noinline)) void planted(void) {
    for (int i = 0; i < EXTRA; i++) blocks[100 + i] = malloc(100000);
}
int main(void) { load(); planted(); for (int i = 1; i < 200; i++) free(blocks[i]); }
""",
    "job.py": """import json
def load():
    words = {str(i): [i] for i in range(5000)}
    return json.loads(json.dumps(words)), [bytearray(1000000) for _ in range(100)]
def planted():
    return bytearray(EXTRA * 1000000)
kept = load(), planted()
""",
    "job.js": """function load() {
  const words = JSON.parse(JSON.stringify(Array.from({length: 5000}, (_, i) => ({i}))));
  for (let i = 0; i < 100; i++) words.push(new ArrayBuffer(2000000));
  return words;
}
function planted() { return new ArrayBuffer(EXTRA * 2000000); }
globalThis.kept = [load(), planted()];
""",
}


def checkout(folder, source, extra=0, blank_lines=0):
    """Writes the program into a folder, and returns the command to run there."""
    path = Path(folder, source)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("\n" * blank_lines + SOURCES[source].replace("EXTRA", str(extra)))
    if source == "job.c":
        return [compile_program(path.absolute(), output=path.with_suffix(""))]
    return [runtime("python3" if source == "job.py" else "node"), source]


def bench(output, command, *flags, **options):
    output = Path(output).absolute()
    run([MEMTRACK, "bench", "-o", output, "--name", "job", "--rounds", 1, *flags, "--", *command], **options)
    return json.loads(output.read_text())["benchmarks"][0]


def figures(benchmark):
    return [benchmark[metric] for metric in METRICS]


def bench_config(config, status):
    Path("memtrack.yml").write_text(json.dumps(config))
    process = run([MEMTRACK, "bench"], status=status)
    return process, json.loads(Path("memtrack-results.json").read_text())


def test_ten_runs_of_a_c_program_are_identical():
    command = checkout(".", "job.c")
    for i in range(10):
        assert figures(bench(f"{i}.json", command)) == [10_000_000, 100_000, 10_000_000, 100]

    def without_resident(pairs):
        kept = {key: value for key, value in pairs if "resident" not in key}
        if "frames" in kept:
            kept["frames"] = [name for name in kept["frames"] if not name.startswith("[")]
        return kept

    first, *others = (
        json.loads(Path(f"{i}.json").read_text(), object_pairs_hook=without_resident) for i in range(10)
    )
    assert others == [first] * 9


@pytest.mark.parametrize("source", ["job.py", "job.js"])
@pytest.mark.extended
def test_twenty_comparisons_of_unchanged_code_raise_no_alarm(source):
    """Five results make twenty ordered pairs."""
    names = [f"{i}.json" for i in range(5)]
    for name in names:
        bench(name, checkout(name + ".d", source), cwd=name + ".d")
    for base in names:
        for head in set(names) - {base}:
            report = run([MEMTRACK, "compare", base, head]).stdout
            assert report.startswith("Memory: 1 unchanged\n")
            assert "warning" not in report


@pytest.mark.parametrize(
    "source",
    ["job.c", "job.py", "job.js"],
)
def test_a_planted_regression_fails_and_is_named_first(source):
    for name, folder, extra in ("base", "old", 0), ("large", "new/checkout", 10), ("small", "other", 2):
        bench(f"{name}.json", checkout(folder, source, extra, blank_lines=extra), cwd=folder)
    report = run([MEMTRACK, "compare", "base.json", "large.json", "-f", "markdown"], status=1).stdout
    line = 10 + next(n for n, text in enumerate(SOURCES[source].splitlines(), 1) if "EXTRA" in text)
    assert report.split("`")[1] == f"planted ({source}:{line})"
    assert "load" not in report
    assert run([MEMTRACK, "compare", "base.json", "small.json"]).stdout.startswith("Memory: 1 unchanged\n")


@pytest.mark.parametrize("outputs", [("a.json", "b.json"), ("same.json", "same.json")])
def test_two_commands_at_once(outputs):
    # Each waits for the other at a FIFO, so their recordings do overlap.
    run(["mkfifo", "meet"])
    scripts = [f"{checkout('a', 'job.c')[0]}; : >meet", f"{checkout('b', 'job.c', 50)[0]}; : <meet"]
    with ThreadPoolExecutor() as pool:
        found = list(pool.map(lambda output, script: bench(output, ["sh", "-c", script]), outputs, scripts))
    own = [
        sum(stack[2] for stack in one["stacks"] if one["frames"][stack[-1]] in ("load", "planted"))
        for one in found
    ]
    assert (
        own == [10_000_000, 15_000_000] if outputs[0] != outputs[1] else set(own) <= {10_000_000, 15_000_000}
    )
    assert {path.name for path in Path().iterdir()} == {"a", "b", "meet", *outputs}


def test_failures_are_errors_and_the_others_are_kept():
    job = str(checkout(".", "job.c")[0])
    benchmarks = [
        {"name": "first", "command": [job]},
        {"name": "fails", "command": "true; exit 3"},
        {"name": "killed", "command": "kill -9 $$"},
        {"name": "hangs", "command": "sleep 1000", "timeout": "200ms"},
        {"name": "second round", "command": "test ! -e ran && : >ran"},
        {"name": "absent", "command": "./absent"},
        {"name": "nowhere", "command": [job], "working-directory": "gone"},
        {"name": "last", "command": [job]},
    ]
    process, results = bench_config({"rounds": 2, "benchmarks": benchmarks}, status=2)
    assert [(one["name"], one["peak_bytes"], one["rounds"]) for one in results["benchmarks"]] == [
        ("first", 10_000_000, 2),
        ("last", 10_000_000, 2),
    ]
    assert all(set(one) == {"name", "error"} for one in results["errors"])
    errors = {one["name"]: one["error"] for one in results["errors"]}
    assert "./absent" in errors.pop("absent")
    assert errors.pop("hangs").startswith("it timed out after 200")
    assert errors == {
        "fails": "it exited with status 3",
        "killed": "it was killed by signal 9 (Killed)",
        "second round": "it exited with status 1",
        "nowhere": f"its working directory {Path.cwd()}/gone does not exist",
    }
    assert "fails failed: it exited with status 3" in process.stderr
    run([MEMTRACK, "compare", "memtrack-results.json", "memtrack-results.json"], status=2)


def test_a_failure_before_the_last_command_is_an_error():
    commands = {
        "block": "./job\nrm -f out.tmp\n",
        "list": "./job; true",
        "pipe": "./job | tee log",
        "pipe in a block": "./job | cat\ntrue",
        "substitution": "out=$(./job; true)\ntrue | true",
    }
    benchmarks = [{"name": name, "command": command} for name, command in commands.items()]
    benchmarks += [
        {"name": "allowed", "command": "./job || true"},
        {"name": "cut", "command": "yes | head -1"},
    ]
    Path("job.c").write_text("int main(void) { return 7; }")
    compile_program("job.c")
    _, results = bench_config({"rounds": 1, "benchmarks": benchmarks}, status=2)
    errors = {one["name"]: one["error"] for one in results["errors"]}
    assert "writes to a pipe that the next has closed" in errors.pop("cut")
    assert errors == dict.fromkeys(commands, "it exited with status 7")
    assert [one["name"] for one in results["benchmarks"]] == ["allowed"]


def test_only_a_pipe_brings_bash_into_the_figures():
    checkout(".", "job.c")
    commands = ["./job >out || exit", ["/bin/sh", "-c", "./job >out || exit"], "./job | cat"]
    _, results = bench_config({"rounds": 1, "benchmarks": [{"command": one} for one in commands]}, status=0)
    plain, by_hand, piped = results["benchmarks"]
    assert figures(plain) == figures(by_hand)
    assert set(piped["conditions"]) - set(plain["conditions"]) == {"counted with the bash that ran it"}


def test_a_shell_does_not_hide_that_its_program_cannot_be_recorded():
    checkout(".", "job.c")
    compile_program("job.c", "-static")
    commands = ["./job", "./job >out", "cd . && ./job; true"]
    _, results = bench_config({"rounds": 1, "benchmarks": [{"command": one} for one in commands]}, status=2)
    assert ["job cannot be recorded, because it is static" in one["error"] for one in results["errors"]] == [
        True
    ] * 3


def test_a_program_that_can_no_longer_be_recorded_is_no_improvement():
    checkout(".", "job.c")
    command = ["sh", "-c", "./job; /bin/true"]
    bench("base.json", command)
    compile_program("job.c", "-static")
    bench("head.json", command)
    report = run([MEMTRACK, "compare", "base.json", "head.json"], status=2).stdout
    assert "could see less than the base's" in report
    assert "could not be followed" in report
    run([MEMTRACK, "compare", "head.json", "head.json"])


@pytest.mark.parametrize(
    ("budgets", "status"), [("10 MB", 0), (9_999_999, 1), ({"allocations": 100}, 0), ({"allocations": 99}, 1)]
)
def test_budgets(budgets, status):
    checkout(".", "job.c")
    process, _ = bench_config({"rounds": 1, "benchmarks": [{"command": "./job", "budgets": budgets}]}, status)
    assert process.stdout.count("over its budget") == status
    run([MEMTRACK, "compare", "memtrack-results.json", "memtrack-results.json"], status=status)


def test_figures_are_medians_with_their_spread():
    Path("vary.c").write_text("""#include <stdlib.h>
#include <sys/stat.h>
int main(void) { return !malloc(!mkdir("1", 0700) ? 9000 : !mkdir("2", 0700) ? 1000 : 2000); }""")
    result = bench("r.json", [compile_program("vary.c")], "--rounds", 3)
    assert (result["peak_bytes"], result["spread"]["peak_bytes"]) == (2000, {"min": 1000, "max": 9000})


def test_other_settings_are_warned_of():
    command = checkout(".", "job.c")
    bench("base.json", command)
    bench("head.json", command, env={"PYTHONHASHSEED": 7, "API_TOKEN": "private"})
    report = run([MEMTRACK, "compare", "base.json", "head.json"]).stdout
    assert "Only the base has: PYTHONHASHSEED=0. Only the head has: PYTHONHASHSEED=7." in report
    assert "private" not in Path("head.json").read_text()


def test_two_profile_folders():
    for name, extra in ("base", 0), ("head", 10):
        run([MEMTRACK, "run", "-o", f"{name}.profile", "--", *checkout(name, "job.c", extra)])
    report = run([MEMTRACK, "compare", "base.profile", "head.profile", "-f", "json"], status=1).stdout
    peak = json.loads(report)["benchmarks"][0]["peak_bytes"]
    assert (peak["base"], peak["head"]) == (10_000_000, 11_000_000)
    assert [(one["function"], one["change"]) for one in peak["functions"]] == [("planted", 1_000_000)]
    run([MEMTRACK, "compare", "head.profile", "base.profile"])
    assert "not one of each" in run([MEMTRACK, "compare", "base.profile", "head/job.c"], status=2).stderr
