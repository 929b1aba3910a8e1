"""Pools and arenas that report their own blocks through memtrack.h."""

import pytest

from support import BUILD, ROOT, compile_program, record, run, runtime, sample

INCLUDE = f"-I{BUILD / 'include'}"


def test_an_arena_shows_its_blocks_in_place_of_its_memory():
    profile = record([sample("arena")])

    assert profile.process.stdout == run([sample("arena")]).stdout
    assert profile.stacks("leaked").below("intern_name") == {("intern_name", "arena_take"): 100_000}
    assert profile.stacks("allocated").below("parse") == {("parse", "arena_take"): 1_200_000}
    assert profile.stacks("leaked").total("parse") == 0
    assert profile.stacks("allocated").total("arena_new") == 0
    assert profile.json()["totals"]["peak_bytes"] < 110_000


@pytest.mark.parametrize("seed", [1, 2, 3])
def test_random_blocks_and_ranges_match_a_model(seed):
    program = compile_program(ROOT / "tests/programs/allocators/pools.c", INCLUDE, "-fno-inline")

    profile = record([program, seed])

    peak, live = map(int, profile.process.stdout.split())
    assert 0 < live < peak
    assert profile.stacks("peak").total("churn") == peak
    assert profile.stacks("leaked").total("churn") == live
    assert profile.stacks("leaked").total("unmarked") == 540
    assert profile.json("--memory", "mapped")["totals"]["allocations"] == 0


def test_pool_blocks_are_sampled():
    profile = record([sample("arena")], env={"MEMTRACK_SAMPLE": "100"})

    assert profile.stacks("leaked").total("intern_name") == pytest.approx(100_000, rel=0.2)
    assert profile.stacks("allocated").total("parse") == pytest.approx(1_200_000, rel=0.1)
    assert profile.stacks("leaked").total("parse") == 0


@pytest.mark.parametrize("compiler", ["cc -xc -std=c89", "clang -xc -std=c17", "c++ -xc++", "clang++ -xc++"])
def test_the_header_is_quiet_in_strict_builds(compiler, tmp_path):
    source = tmp_path / "use"
    source.write_text("#include <memtrack.h>\nint main(void) { memtrack_pool_alloc(&errno, 4); return 0; }\n")
    name, *flags = compiler.split()
    strict = ["-O2", "-Wall", "-Wextra", "-Wpedantic", "-Wshadow", "-Wconversion", "-Werror", "-no-pie"]
    run([runtime(name), *flags, *strict, INCLUDE, source, "-o", "program"])

    assert record(["./program"]).stacks("leaked").total("main") == 4
