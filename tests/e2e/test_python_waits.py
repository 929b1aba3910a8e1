"""What a library's own threads allocate goes under the Python line that waits for them."""

import pytest

from support import ROOT, compile_program, record, run, runtime
from support.python_packages import install_packages

PROGRAMS = ROOT / "tests/programs/python"
MARKER = "[awaited work]"


@pytest.mark.parametrize("python", ["py39", "py313", "py314t"])
@pytest.mark.parametrize("env", [{}, {"MEMTRACK_SAMPLE": 1}], ids=["exact", "sampled"])
def test_work_goes_under_the_one_call_that_waits_for_it(python, env):
    for name in ("engine.so", "other.so"):
        compile_program(
            PROGRAMS / "extension.c", "-shared", "-fPIC", "-pthread", f"-Wl,-soname,{name}", output=name
        )
    stacks = record([runtime(python), PROGRAMS / "waits.py"], env=env).stacks("peak")
    callers = {
        size: [frame.split()[0] for frame in stack if "waits.py" in frame][-1:] + [MARKER] * (MARKER in stack)
        for stack, size in stacks.holding("work", "grab").items()
    }
    # Two calls wait in the library for the third, and for the fourth a call waits in another library.
    assert callers == {
        10_000_000: ["first_query", MARKER],
        20_000_000: ["second_query", MARKER],
        30_000_000: [],
        40_000_000: [],
    }


QUERIES = {
    "duckdb": "duckdb.connect(config={'threads': 4}).execute("
    "'select count(*) from (select range % 3000000 k, count(*) from \\'t.parquet\\' group by k)').fetchall()",
    "pyarrow": "pyarrow.parquet.read_table('t.parquet').group_by('range').aggregate([('range', 'count')])",
}


@pytest.mark.extended
@pytest.mark.parametrize("library", QUERIES)
def test_a_query_of_a_real_engine_is_under_its_line(tmp_path, library):
    env = install_packages(tmp_path, "py313", "duckdb", "pyarrow")
    write = "import duckdb; duckdb.sql('from range(6000000)').write_parquet('t.parquet')"
    run([runtime("py313"), "-c", write], env=env)
    script = f"import duckdb, pyarrow.parquet\ndef query():\n    {QUERIES[library]}\nquery()"
    stacks = record(
        [runtime("py313"), "-c", script], env={**env, "ARROW_DEFAULT_MEMORY_POOL": "system"}
    ).stacks("allocated")
    without_frames = sum(
        size for stack, size in stacks.items() if not any("<string>" in frame for frame in stack)
    )
    print(f"{library}: {stacks.total('query', MARKER)} bytes awaited, {without_frames} without a frame")
    assert stacks.total("query", MARKER) > 5 * without_frames
