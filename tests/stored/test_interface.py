"""What a script or a program could rely on in a release is still there."""

from pathlib import Path

import pytest
from interface import describe

from support import BUILD, ROOT, SYMBOLIZE, Profile, run, runtime, sample

HERE = Path(__file__).parent
RECORDING = (
    "--unwind dwarf --stack-size 64k --sample 0 --runtimes 1 --python-objects 0"
    " --v8-flags=--no-opt --log quiet"
)


@pytest.mark.parametrize("stored", sorted(HERE.glob("interface-*.txt")), ids=lambda path: path.name)
def test_nothing_of_a_release_is_gone(stored):
    runtime("node")
    runtime("xz")
    assert set(stored.read_text().splitlines()) - describe(ROOT, BUILD) == set()


def test_a_script_for_the_first_release():
    memtrack, program = BUILD / "memtrack", ["--", sample("leak")]
    run([memtrack, "run", "--output", "out", *RECORDING.split(), "--no-report", *program])
    profile = Profile(Path("out"), None)
    whole = profile.json()
    reading = f"--run 1 --pid {whole['processes'][0]['pid']} --thread leak --from 0s --to 10min --memory heap"
    more = "--all-frames --no-source --search-path ."
    assert profile.stacks("leaked", *reading.split(), *more.split()).total("open_session") == 100_000
    for name in ("text", "html", "svg", "pprof", "speedscope", "massif"):
        run([SYMBOLIZE, "out", "--format", name, "--output", name])
        assert Path(name).stat().st_size
    assert "exited" in run([memtrack, "inspect", "out", "--run", "1", "--search-path", "."]).stdout

    run(
        [
            memtrack,
            "bench",
            "--name",
            "leak",
            "--rounds",
            "2",
            "--timeout",
            "1min",
            *RECORDING.split(),
            *program,
        ]
    )
    limits = "--threshold 3 --threshold allocations=10 --floor peak=1k --format markdown"
    results = "memtrack-results.json"
    assert "leak" in run([memtrack, "compare", results, results, *limits.split()]).stdout
