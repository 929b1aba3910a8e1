"""`memtrack compare` on real programs: their results, their profiles, and moments of those."""

import json
import re
from pathlib import Path

import pytest

from support import BUILD, ROOT, compile_program, line_of, run, runtime

MEMTRACK = BUILD / "memtrack"
PHASES = ROOT / "tests/programs/compare/phases.c"
GROWS = line_of(PHASES, "GROWS")
MB = 1_000_000


def record(folder, *command):
    return run([MEMTRACK, "run", "--no-report", "-o", folder, "--", *command]).stdout.strip()


def bench(output, *command):
    run([MEMTRACK, "bench", "--rounds", 1, "--objects", "off", "--name", "job", "-o", output, "--", *command])
    return json.loads(Path(output).read_text())["benchmarks"][0]


def compare(*words, status=1):
    return run([MEMTRACK, "compare", *words], status=status).stdout


def compared(*words, status=1):
    return json.loads(compare(*words, "-f", "json", status=status))["benchmarks"][0]


def changes(growths):
    return [(one["function"], one["change"]) for one in growths]


def test_numpy_code_that_moves_to_another_allocator_is_named_by_its_line():
    source = "import numpy as np\ndef load():\n    return np.{}\nkept = load()\n"
    for name, text in (
        ("base", source.format("zeros(4 << 20)")),
        ("head", "\n" + source.format("ones(12 << 20)")),
    ):
        Path("job.py").write_text(text)
        bench(f"{name}.json", runtime("py313"), "job.py")
        record(name, runtime("py313"), "job.py")
    for sides in ("base.json", "head.json"), ("base", "head"):
        said, path = compare(*sides).splitlines()[2:4]
        assert re.match(r"load \(job.py:4\) adds 6[34]\.\d MiB: peak of", said)
        assert path == "    +64.0 MiB in load (job.py) \u2190 <module> (job.py)"


def test_a_deep_library_does_not_hide_the_users_frames():
    Path("site-packages").mkdir()
    steps = "".join(f"def step{i}(work): return step{i + 1}(work)\n" for i in range(70))
    Path("site-packages/deep.py").write_text(steps + "def step70(work): return work[0](work[1])\n")
    Path("job.py").write_text(
        "import sys; sys.path.append('site-packages'); import deep\n"
        "def view(size): return deep.step0((bytearray, size))\n"
        "def main(): return deep.step0((view, int(sys.argv[1])))\n"
        "kept = main()\n"
    )
    for name, size in ("base.json", 10 * MB), ("head.json", 30 * MB):
        bench(name, runtime("py313"), "job.py", size)
    peak = compared("base.json", "head.json")["peak_bytes"]
    assert changes(peak["functions"]) == [("view (job.py)", 20 * MB)]
    assert peak["line"] == {"function": "view (job.py)", "line": 2}
    frames = peak["paths"][0]["frames"]
    assert frames[:3] + frames[-1:] == ["<module> (job.py)", "main (job.py)", "...", "view (job.py)"]


def test_a_function_with_more_paths_than_are_kept_has_its_whole_change():
    callers = range(400)
    Path("wide.c").write_text(
        "#include <stdlib.h>\nsize_t size; void *kept;\nvoid grow(void) { kept = malloc(size); }\n"
        + "".join(f"void caller{i}(void) {{ grow(); }}\n" for i in callers)
        + "int main(int argc, char **argv) { size = atoi(argv[1]);"
        + "".join(f"caller{i}();" for i in callers)
        + "}\n"
    )
    program = compile_program("wide.c", "-O0")
    bench("base.json", program, 1000)
    head = bench("head.json", program, 3000)
    assert len(head["stacks"]) < len(callers)
    assert sum(stack[0] for stack in head["stacks"]) == head["peak_bytes"]
    assert changes(compared("base.json", "head.json")["peak_bytes"]["functions"]) == [("grow", 800_000)]


@pytest.fixture(scope="module")
def phases(tmp_path_factory):
    """Two profiles, of which the second grows by 10 MB after a rest; and a moment of that rest."""
    folder = tmp_path_factory.mktemp("phases")
    program = compile_program(PHASES, output=folder / "phases")
    record(folder / "flat", program, 0)
    return folder / "flat", folder / "grows", f"-{record(folder / 'grows', program, 10)}s"


def test_two_moments_of_a_profile(phases):
    _, grows, rest = phases
    found = compared(grows, "--from", rest)
    live = found["peak_bytes"]
    assert (live["base"], live["head"]) == (30 * MB, 40 * MB)
    assert changes(live["functions"]) == [("serve", 10 * MB)]
    assert live["line"] == {"function": "serve (phases.c)", "line": GROWS}
    assert [found[key] for key in ("leaked_bytes", "allocated_bytes", "allocations")] == [None] * 3
    base, head = found["at_ns"]["base"], found["at_ns"]["head"]
    assert (base - head) / 1e9 == pytest.approx(float(rest[:-1]), abs=0.002)

    start = f"{base // 1_000_000}ms"
    text = compare(grows, "--from", start, "--to", "end")
    assert (
        f"\nserve (phases.c:{GROWS}) adds 9.5 MiB: live memory of profile is 38.1 MiB, was 28.6 MiB" in text
    )
    assert "allocated" not in text
    assert "warning" not in text
    assert f"- `serve (phases.c:{GROWS})` adds 9.5 MiB" in compare(grows, "--from", rest, "-f", "markdown")
    compare(grows, "--from", start, "-o", "moments.html")
    assert 'title="serve: 38.1 MiB, was 28.6 MiB">serve +9.5 MiB' in Path("moments.html").read_text()
    compare(grows, "--from", start, "--threshold", "40", status=0)
    later = f"{base // 1_000_000 + 50}ms"
    assert compared(grows, "--from", start, "--to", later, status=0)["peak_bytes"]["head"] == 30 * MB


def test_one_moment_of_two_profiles(phases):
    flat, grows, _ = phases
    assert compared(flat, grows)["peak_bytes"]["result"] == "unchanged"
    live = compared(flat, grows, "--at", "end")["peak_bytes"]
    assert (live["base"], live["head"], live["line"]["line"]) == (30 * MB, 40 * MB, GROWS)


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("", "give a base and a head"),
        ("a", "give a second profile, or two moments of this one"),
        ("a --at end", "give a second profile"),
        ("a b --from 1s", "--from and --to take one profile folder"),
        ("a --from 1s --at end", "give one or the other"),
        ("a --to 1s", "--to needs --from"),
        ("r.json --from 1s", "--from needs a profile folder, and r.json is a file"),
        ("r.json r.json --at end", "--at needs a profile folder"),
        ("gone --from 1s", "gone: No such file"),
        ("a --from soon", "--from soon: it is not `end`, a time such as 1.5s"),
        ("a --from 0s --to 900s", "--to 900s: it is after the end of the run"),
        ("a --from -900s", "--from -900s: it is before the start of the run"),
        ("a b --at 900s", "a: --at 900s: it is after the end"),
        ("a --from end --to -0.1s", "--from end is not before --to -0.1s"),
        ("a --from end", "--from end is not before --to end"),
        ("a --from 0s --threshold allocated=5", "a moment has no `allocated`"),
    ],
)
def test_wrong_combinations(phases, words, cause):
    Path("a").symlink_to(phases[0])
    Path("b").symlink_to(phases[1])
    Path("r.json").write_text('{"benchmarks": []}')
    process = run([MEMTRACK, "compare", *words.split()], status=2)
    assert cause in process.stderr
    assert not process.stdout
