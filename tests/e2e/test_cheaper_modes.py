"""MEMTRACK_UNWIND, MEMTRACK_STACK_SIZE and MEMTRACK_SAMPLE."""

from pathlib import Path

import pytest

from support import ROOT, SYMBOLIZE, compile_program, record, run

ROUNDS = 400_000
ALLOCATED = {
    "small_blocks": ROUNDS * 1000,
    "kept_blocks": ROUNDS * 610,
    "large_block": 40 * (10 << 20),
    "deep": 7,
}


def record_sites(frame_pointers=False, **settings):
    flag = "-fno-omit-frame-pointer" if frame_pointers else "-fomit-frame-pointer"
    program = compile_program(ROOT / "tests/programs/sites.c", flag, "-fno-ipa-cp")
    return record([program], env={f"MEMTRACK_{name.upper()}": value for name, value in settings.items()})


def assert_exact_totals(report):
    totals = report["totals"]
    assert (totals["allocations"], totals["allocated_bytes"]) == (ROUNDS * 12 + 41, sum(ALLOCATED.values()))
    assert totals["leaked_bytes"] == ROUNDS * 600


def test_none_gives_exact_totals():
    profile = record_sites(unwind="none")
    assert_exact_totals(profile.json())
    assert profile.stacks("allocated").frames() == {"[no stack]"}


def test_fp_follows_frame_pointers():
    profile = record_sites(frame_pointers=True, unwind="fp")
    stacks = profile.stacks("allocated")
    assert {name: stacks.total("main", name) for name in ALLOCATED} == ALLOCATED
    assert stacks.total("main", *["deep"] * 17) == 7
    assert profile.json()["warnings"] == []


def test_fp_is_safe_without_frame_pointers_and_says_so():
    profile = record_sites(unwind="fp")
    report = profile.json()
    assert_exact_totals(report)
    assert "frame-pointer chains look broken" in " ".join(report["warnings"])
    assert all({"[truncated]", "[gap]"} & set(stack) for stack in profile.stacks("allocated"))


def test_stack_size_marks_what_it_cuts():
    profile = record_sites(stack_size="16 KiB")
    stacks = profile.stacks("allocated")
    assert stacks.holding("[truncated]") == {("[truncated]", *["deep"] * 4): 7}
    assert stacks.total("main", "small_blocks") == ALLOCATED["small_blocks"]
    (warning,) = profile.json()["warnings"]
    assert "MEMTRACK_STACK_SIZE" in warning


def test_sampling_is_unbiased_and_labelled():
    """The smallest site gets some 3,700 samples, so 10% is six standard deviations."""
    profile = record_sites(sample="64k")
    stacks = profile.stacks("allocated")
    assert stacks.total("large_block") == ALLOCATED["large_block"]
    for name in ("small_blocks", "kept_blocks"):
        assert stacks.total(name) == pytest.approx(ALLOCATED[name], rel=0.1)
    assert profile.stacks("allocations").total("small_blocks") == pytest.approx(ROUNDS * 10, rel=0.1)
    leaked = profile.stacks("leaked")
    assert leaked.total() == leaked.total("kept_blocks") == pytest.approx(ROUNDS * 600, rel=0.1)

    assert profile.json()["estimated"] is True
    for name in ("text", "svg"):
        assert "estimate" in profile.symbolize("--format", name).lower()
    assert "estimate" in run([SYMBOLIZE, profile.folder, "--format", "folded"]).stderr
    recorded = sum(path.stat().st_size for path in profile.folder.glob("runs/1/*"))
    assert recorded < ROUNDS, "frees of blocks that were not sampled were recorded"


def test_sampling_follows_plugins_that_take_turns_at_one_address():
    """Without symbol versions, the loader calls only malloc between mapping a plugin and running it."""
    Path("host.c").write_text(
        "#include <dlfcn.h>\n#include <stdlib.h>\n"
        "int main(void) { for (int i = 0; i < 40; i++) {\n"
        '    free(malloc(1)); dlclose(dlopen(i % 2 ? "./odd.so" : "./even.so", RTLD_NOW)); } }'
    )
    Path("plugin.c").write_text(
        "#include <stdlib.h>\n__attribute__((constructor)) static void NAME(void) { free(malloc(64 << 20)); }"
    )
    for name in ("odd", "even"):
        compile_program("plugin.c", f"-DNAME={name}", "-shared", "-fPIC", "-nostdlib", output=f"{name}.so")
    stacks = record([compile_program("host.c")], env={"MEMTRACK_SAMPLE": "1M"}).stacks("allocations")
    assert (stacks.total("main", "odd"), stacks.total("main", "even")) == (20, 20)
