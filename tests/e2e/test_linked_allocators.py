"""Allocators that are linked into a program or a library, and found by their symbols."""

from pathlib import Path

import pytest

from support import ROOT, compile_program, record, run, runtime
from support.aarch64 import cross_compile, record_emulated
from support.libraries import library, warnings

PROGRAMS = ROOT / "tests/programs/allocators"
TINY = [PROGRAMS / "tiny.c", "-D_GNU_SOURCE", "-foptimize-sibling-calls", "-fno-ipa-ra"]
HEAP_FIGURES = ("allocations", "allocated", "leaked")
EATEN = 40_000_000


def figures(profile, *names):
    return [profile.stacks(metric, "--memory", "heap").total(*names) for metric in HEAP_FIGURES]


def assert_sees_tiny(profile):
    assert figures(profile, "use") == [4, 7030, 6000]
    assert profile.stacks("peak", "--memory", "mapped").total("use") == 0
    assert "warning" not in warnings(profile)


@pytest.mark.parametrize("flags", ["-O0", "-O2", "-Os", "-O2 -fcf-protection", "-O2 -no-pie"])
def test_any_prefix_and_any_start_of_a_function(flags):
    assert_sees_tiny(record([compile_program(*TINY, *flags.split())]))


@pytest.mark.xdist_group("aarch64")
@pytest.mark.parametrize("flags", ["-O0", "-O2", "-O2 -mbranch-protection=standard"])
def test_on_aarch64(flags):
    assert_sees_tiny(record_emulated([cross_compile(*TINY, *flags.split())], protected="branch" in flags))


@pytest.mark.parametrize("symbols", ["its own", "dynamic", "in a debug file"])
def test_in_a_plugin(symbols):
    plugin = compile_program(*TINY, "-shared", "-fPIC", "-Wl,-Bsymbolic,--build-id", output="plugin.so")
    if symbols == "in a debug file":
        Path("exports").write_text("{ global: use; local: *; };")
        compile_program(*TINY, "-shared", "-fPIC", "-Wl,--version-script=exports,--build-id", output=plugin)
        run([runtime("objcopy"), "--only-keep-debug", plugin, "plugin.debug"])
        run([runtime("objcopy"), "--add-gnu-debuglink=plugin.debug", plugin])
    if symbols != "its own":
        run([runtime("strip"), plugin])
    assert_sees_tiny(record([runtime("py313"), "-c", f"import ctypes; exit(ctypes.CDLL('{plugin}').use())"]))


def test_a_start_that_is_not_understood_is_left_alone():
    profile = record([compile_program(*TINY, "-DUNKNOWN_START")])
    assert figures(profile, "use") == [0, 0, 0]
    assert "The start of my_mi_free in tiny was not understood, so that allocator's blocks" in warnings(
        profile
    )


@pytest.mark.parametrize("allocator", ["jemalloc_pic", "tcmalloc"])
def test_a_static_allocator_has_the_totals_of_glibc(allocator):
    flags = [PROGRAMS / "standard.cpp", "-fno-inline"]
    on_glibc = record([compile_program(*flags)], env={"MEMTRACK_OUTPUT": "glibc"})
    program = compile_program(
        *flags, library(allocator, ".a"), "-lunwind" if allocator == "tcmalloc" else "-lm"
    )

    profile = record([program])

    assert figures(profile, "main") == figures(on_glibc, "main")
    assert "warning" not in warnings(profile)
    failed = record([program, "fail"])
    assert failed.process.stdout == "bad_alloc\n"
    assert (
        failed.stacks("leaked").total("main") - failed.stacks("leaked").total("_IO_file_doallocate") == 1111
    )


def test_a_shared_allocator_that_comes_with_a_plugin():
    flags = ["-DALLOCATE=mi_malloc", "-shared", "-fPIC", library("mimalloc")]
    plugin = compile_program(PROGRAMS / "hungry.c", *flags, output="plugin.so")

    profile = record([runtime("python3"), "-c", f"import ctypes; ctypes.CDLL('{plugin}').eat()"])

    assert figures(profile, "eat") == [40_000, EATEN, EATEN]


RUST_PROGRAM = """
#[inline(never)]
fn work() -> usize {
    let mut rows: Vec<String> = Vec::new();
    for number in 0..20_000 { rows.push("x".repeat(number % 300)); }
    std::mem::forget(std::hint::black_box(vec![0u8; 3_000_000]));
    rows.iter().map(String::len).sum()
}
fn main() { std::hint::black_box(work()); }
"""
BUMP = """
use std::alloc::{GlobalAlloc, Layout};
use std::sync::atomic::{AtomicUsize, Ordering};
struct Bump(AtomicUsize);
static mut ARENA: [u128; 1 << 20] = [0; 1 << 20];
unsafe impl GlobalAlloc for Bump {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        let used = self.0.fetch_add(layout.size() / 16 + 1, Ordering::Relaxed);
        (std::ptr::addr_of_mut!(ARENA) as *mut u128).add(used) as *mut u8
    }
    unsafe fn dealloc(&self, _: *mut u8, _: Layout) { self.0.fetch_add(0, Ordering::SeqCst); }
}
#[global_allocator]
static GLOBAL: Bump = Bump(AtomicUsize::new(0));
"""


def test_a_rust_programs_own_global_allocator():
    def totals(name, allocator):
        Path(f"{name}.rs").write_text(allocator + RUST_PROGRAM)
        run([runtime("rustc"), "-g", f"{name}.rs"])
        return figures(record([f"./{name}"]), f"{name}::work")

    assert totals("own", BUMP) == totals("plain", "") != [0, 0, 0]


@pytest.mark.extended
def test_rusts_allocator_crates_have_the_totals_of_the_systems():
    allocators = {
        "plain": "std::alloc::System",
        "mi": "mimalloc::MiMalloc",
        "je": "tikv_jemallocator::Jemalloc",
    }
    Path("src/bin").mkdir(parents=True)
    Path("Cargo.toml").write_text(
        '[package]\nname = "job"\nversion = "1.0.0"\nedition = "2021"\n'
        '[dependencies]\nmimalloc = "0.1"\ntikv-jemallocator = "0.6"\n'
    )
    for name, allocator in allocators.items():
        Path(f"src/bin/{name}.rs").write_text(
            f"#[global_allocator]\nstatic GLOBAL: {allocator} = {allocator};{RUST_PROGRAM}"
        )
    run([runtime("cargo"), "build", "--release"])
    totals = {name: figures(record([f"target/release/{name}"]), f"{name}::work") for name in allocators}
    print(totals)
    assert totals["mi"] == totals["je"] == totals["plain"] != [0, 0, 0]
