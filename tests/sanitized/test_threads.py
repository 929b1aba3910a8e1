"""The collector and the threaded replay under the sanitizers. See `make test-sanitized`."""

import os
import shutil
from concurrent.futures import ThreadPoolExecutor, wait
from pathlib import Path

import pytest

from support import BUILD, LIBRARY, ROOT, Stacks, run, runtime

BUILDS = {"address": BUILD, "thread": BUILD / "threads"}
SANITIZER_ENV = {"G_SLICE": "always-malloc", "G_DEBUG": "fatal-criticals"}
THREADS, BLOCKS, BLOCK_BYTES = 4, 20_000, 48

# It says where its run is, and goes on once the collector has joined it. Its rest lets the folding
# end, without which the collector leaves before the check for leaks.
GATED = 'echo "$MEMTRACK_RUN" > run; read -r _ < go; "$@"; status=$?; sleep 2; exit "$status"'


def sanitized(build, program, *arguments):
    # Some kernels lay out memory in a way that the sanitizers refuse.
    process = run(["setarch", "-R", build / program, *arguments], env=SANITIZER_ENV, status=None)
    assert (process.status, "Sanitizer" in process.stderr) == (0, False), process.stderr
    return process.stdout


def collect(build, command):
    """Starts the collector by hand, since one that the library starts has nowhere to report to."""
    library = shutil.copy(LIBRARY, Path.cwd())
    os.mkfifo("run")
    os.mkfifo("go")
    with ThreadPoolExecutor() as pool:
        program = pool.submit(
            run, ["sh", "-c", GATED, "sh", *command], env={"LD_PRELOAD": library}, status=None
        )
        folder = Path(Path("run").read_text().strip())
        collector = pool.submit(sanitized, build, "memtrack", "collect", folder)
        while not any(folder.glob("*-ffffffff-*")) and not wait([collector], timeout=0.05).done:
            pass
        Path("go").write_text("\n")
        collector.result()
        assert not list(folder.glob("rings-*")), "the collector did not finish the run"
        return program.result().status


def folded(build, metric):
    return sanitized(
        build, "memtrack-symbolize", "profile", "--format", "folded", "--metric", metric, "-o", "-"
    )


@pytest.mark.parametrize("ending", ["exit", "kill"])
@pytest.mark.parametrize("sanitizer", BUILDS)
def test_threads_in_two_processes(sanitizer, ending):
    source = ROOT / "tests/programs/many_writers.c"
    run(["cc", "-O0", "-g", "-pthread", source, "-o", "many_writers"])
    status = collect(BUILDS[sanitizer], ["./many_writers", BLOCKS, ending])
    assert status == {"exit": 0, "kill": 137}[ending]
    leaked = Stacks.parse(folded(BUILDS[sanitizer], "leaked"))
    assert leaked.total("kept_block") == 2 * THREADS * BLOCKS * BLOCK_BYTES


@pytest.mark.parametrize("sanitizer", BUILDS)
def test_generated_code(sanitizer):
    script = "function hoard() { return Buffer.allocUnsafeSlow(1 << 20); } hoard();"
    assert collect(BUILDS[sanitizer], [runtime("node"), "-e", script]) == 0
    assert "hoard" in folded(BUILDS[sanitizer], "allocated")
