"""The program behaves as it does without memtrack, wherever it allocates from."""

import shutil
import subprocess
from pathlib import Path

import pytest

from support import LIBRARY, ROOT, compile_program, record, run, runtime
from support.libraries import HOST, build

MIB = 1024 * 1024


def record_hard_caller(which, env=None):
    program = compile_program(ROOT / "tests/programs/hard_callers.c", "-D_GNU_SOURCE", "-pthread")
    return record([program, which], env=env)


@pytest.mark.parametrize("collector", [True, False])
@pytest.mark.parametrize("which", ["interrupted", "abandoned", "cancelled", "loader_lock", "dlerror"])
def test_every_call_is_recorded(which, collector):
    profile = record_hard_caller(
        which, None if collector else {"LD_PRELOAD": Path(shutil.copy(LIBRARY, ".")).absolute()}
    )
    stacks = profile.stacks("allocations")
    counted = (
        stacks.total("main", "counted_page") if which == "interrupted" else stacks.total("counted_block")
    )
    assert counted == int(profile.process.stdout) > 0
    assert profile.json()["quality"]["events_lost"] == 0


@pytest.mark.parametrize("raw", [0, 1])
def test_text_on_the_stack_and_the_environment_are_not_in_the_profile(raw):
    profile = record_hard_caller("text", {"PRIVATE_SETTING": "environment-secret", "MEMTRACK_KEEP_RAW": raw})
    assert profile.stacks("allocations").total("counted_block") == 50_000
    recorded = b""
    for path in filter(Path.is_file, profile.folder.glob("runs/*/*")):
        data = path.read_bytes()
        frames = [
            b"\x28\xb5\x2f\xfd" + frame.split(b"MTck")[0] for frame in data.split(b"\x28\xb5\x2f\xfd")[1:]
        ]
        unpacked = subprocess.run(
            [runtime("zstd"), "-d"], input=b"".join(frames), capture_output=True, check=bool(frames)
        )
        recorded += data + unpacked.stdout
    assert b"hard_callers" in recorded
    # A raw event takes at least three bytes, and one that the collector has folded at least one.
    assert len(recorded) > 100_000 * (3 if raw else 1), "the chunks were not unpacked"
    # An entry holds six bytes of a word.
    for text in (b"GSRH\rR", b"Z\rHVXI", b"environment-secret"):
        assert text not in recorded


def test_dlopen_searches_the_callers_runpath():
    Path("plugins").mkdir()
    build(
        "plugin.c", "#include <stdlib.h>\nvoid *grab(void) { return malloc(77); }", "-shared", "-fPIC"
    ).rename("plugins/plugin.so")
    source = HOST % ("plugin.so", "grab")
    profile = record([build("host.c", source, "-Wl,--enable-new-dtags,-rpath,$ORIGIN/plugins")])
    assert profile.stacks("leaked").total("main", "grab") == 77


REPLACED_OPERATORS = """
#include <cstdio>
#include <new>
alignas(16) static char pool[4096];
static int used, freed;
void *operator new(std::size_t) { return pool + 64 * used++; }
void operator delete(void *) noexcept { freed++; }
extern "C" void work() {
    operator delete[](operator new[](5));
    operator delete(operator new(5, std::nothrow), 5);
    std::printf("%d %d\\n", used, freed);
}
"""


@pytest.mark.parametrize("in_plugin", [False, True])
def test_replaced_operators_still_get_every_call(in_plugin):
    if in_plugin:
        build("plugin.cpp", REPLACED_OPERATORS, "-shared", "-fPIC")
        source = HOST % ("./plugin.so", "work")
        program = build("host.c", source)
    else:
        program = build("host.cpp", REPLACED_OPERATORS + "int main() { work(); }")
    assert record([program]).process.stdout == run([program]).stdout == "2 2\n"


def test_new_throws_and_counts_the_requested_size():
    source = """#include <new>
    void *volatile kept;
    extern "C" __attribute__((noinline)) void odd_sizes() {
        kept = operator new(0); kept = operator new(70, std::align_val_t{64}); }
    int main() { odd_sizes();
        try { kept = operator new(1UL << 60); } catch (std::bad_alloc &) { return 3; } }"""
    profile = record([build("sizes.cpp", source, "-std=c++17")], status=3)
    assert (
        profile.stacks("allocations").total("odd_sizes"),
        profile.stacks("allocated").total("odd_sizes"),
    ) == (2, 70)


def test_mremap_moves_the_bytes_to_its_own_stack():
    source = """#define _GNU_SOURCE
    #include <sys/mman.h>
    #define RW PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS
    #define FRAME __attribute__((noinline))
    FRAME void *first(void) { return mmap(0, 1 << 20, RW, -1, 0); }
    FRAME void *grown(void *old) { return mremap(old, 1 << 20, 3 << 20, MREMAP_MAYMOVE); }
    FRAME void reserve(void) { mmap(0, 1 << 30, RW | MAP_NORESERVE, -1, 0); }
    int main(void) { reserve(); grown(first()); }"""
    profile = record([build("remap.c", source)])
    assert profile.stacks("peak").total("main") == profile.stacks("leaked").total("grown") == 3 * MIB
    assert profile.stacks("allocated").total("main") == 4 * MIB


def test_a_bad_setting_gets_one_line_and_the_default():
    profile = record(["sh", "-c", "/bin/true; /bin/true"], env={"MEMTRACK_SAMPLE": "lots"})
    (line,) = profile.process.stderr.splitlines()
    assert "MEMTRACK_SAMPLE=lots is not a size such as 512k; using the default, 0" in line
    assert profile.json()["estimated"] is False
