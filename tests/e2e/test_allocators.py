"""jemalloc, mimalloc and tcmalloc: preloaded, linked dynamically, and out of the hooks' reach."""

import re
from pathlib import Path

import pytest

from support import BUILD, LIBRARY, ROOT, SYMBOLIZE, compile_program, record, run, runtime, sample
from support.libraries import ALLOCATORS, behind, build, library, newest_mimalloc, warnings

PROGRAMS = ROOT / "tests/programs/allocators"
EATEN = 40_000_000
each_allocator = pytest.mark.parametrize("allocator", ALLOCATORS)


@pytest.mark.parametrize("how", ["preloaded", "linked"])
@each_allocator
def test_totals_equal_glibcs(allocator, how):
    flags = [PROGRAMS / "standard.cpp", "-fno-inline"]
    program = compile_program(*flags)
    on_glibc = record([program], env={"MEMTRACK_OUTPUT": "glibc"})

    if how == "linked":
        profile = record([compile_program(*flags, library(allocator))])
    else:
        profile = record([program], env=behind(allocator))

    assert str(library(allocator)) in profile.inspect()
    assert profile.exact_totals() == on_glibc.exact_totals()
    assert profile.stacks("allocations").total("(anonymous namespace)::operators") == 12
    assert profile.stacks("allocated").total("(anonymous namespace)::operators") == 660
    assert profile.stacks("leaked").total("main") == 1111
    assert "warning" not in warnings(profile)


@each_allocator
def test_blocks_that_cross_threads(allocator):
    profile = record([sample("threads")], env=behind(allocator))

    assert profile.stacks("peak").total("render::make_tile") == 4_096_000
    assert profile.stacks("allocations").total("render::make_tile") == 1000
    assert profile.stacks("leaked").total("render::make_tile") == 0
    assert profile.json("--memory", "mapped")["totals"]["allocations"] == 0


@pytest.mark.parametrize(
    "allocator", ["jemalloc", "tcmalloc"]
)  # Debian's mimalloc aborts instead of throwing
def test_a_new_handler_and_an_exception_are_followed(allocator):
    program = compile_program(PROGRAMS / "standard.cpp", "-fno-inline")

    profile = record([program, "fail"], env=behind(allocator))

    assert profile.process.stdout == "bad_alloc\n"
    leaked = profile.stacks("leaked")
    assert leaked.total("main") - leaked.total("_IO_file_doallocate") == 1111


def assert_entry_points(*flags):
    profile = record([compile_program(PROGRAMS / "entries.cpp", "-fno-inline", *flags)])

    lines = [line.split() for line in profile.process.stdout.splitlines()]
    expected = {name: tuple(map(int, numbers)) for name, *numbers in lines}
    metrics = [profile.stacks(metric) for metric in ("allocations", "allocated", "leaked")]
    assert len(expected) >= 8
    assert {name: tuple(stacks.total(name) for stacks in metrics) for name in expected} == expected
    assert profile.json("--memory", "mapped")["totals"]["allocations"] == 0


@pytest.mark.parametrize("linking", ["-Wl,-z,lazy", "-Wl,-z,now,-z,relro -fno-plt", "-no-pie -fno-pie"])
@each_allocator
def test_own_entry_points(allocator, linking):
    assert_entry_points(f"-D{allocator.upper()}", *linking.split(), library(allocator))


def test_entry_points_of_the_newest_mimalloc():
    assert_entry_points("-DMIMALLOC", *newest_mimalloc())


def test_an_allocator_with_its_own_strdup():
    """Debian 13's mimalloc has these three. Here jemalloc is given them."""
    functions = """#include <jemalloc/jemalloc.h>
    #include <string.h>
    char *strndup(const char *s, size_t n) { return strncpy(mallocx(n + 1, MALLOCX_ZERO), s, n); }
    char *strdup(const char *s) { return strcpy(mallocx(strlen(s) + 1, 0), s); }
    void vfree(void *block) { dallocx(block, 0); }"""
    flags = ["-shared", "-fPIC", "-Wl,-Bsymbolic", library("jemalloc_pic", ".a"), "-lm"]
    allocator = build("libstringalloc.c", functions, *flags)
    source = """#include <string.h>
    void vfree(void *block);
    int main(void) { vfree(strdup("twelve chars")); return !strndup("twelve chars", 6); }"""

    profile = record([build("copies.c", source, allocator)])

    assert [profile.stacks(metric).total("main") for metric in ("allocated", "leaked")] == [13 + 7, 7]


def test_every_listed_entry_point_has_a_case():
    listed = re.findall(
        r"^ENTRY\(((?:tc|mi)_\w+|(?:je_)?[a-z]*allocx),",
        (ROOT / "preload/hooks/entry_list.h").read_text(),
        re.M,
    )
    tried = re.findall(r"^[A-Z]+\((\w+),", (PROGRAMS / "entries.cpp").read_text(), re.M)

    assert len(listed) > 100
    assert {name.removeprefix("je_") for name in listed} - set(tried) == set()


@pytest.mark.parametrize(
    ("allocator", "function"), [("jemalloc", "mallocx"), ("mimalloc", "mi_malloc"), ("tcmalloc", "tc_malloc")]
)
def test_pointers_dlsym_constructors_and_plugins(allocator, function):
    flags = [PROGRAMS / "indirect.c", "-D_GNU_SOURCE", f"-DALLOCATE={function}", "-fno-inline"]
    shared = [*flags, "-shared", "-fPIC", "-Wl,-z,now", library(allocator)]
    early = compile_program(*shared, "-DLIBRARY=at_start", output="early.so")
    compile_program(*shared, "-DLIBRARY=in_plugin", output="plugin.so")
    program = compile_program(*flags, "-Wl,--no-as-needed", early, library(allocator))

    profile = record([program])

    leaked = profile.stacks("leaked")
    assert profile.process.stdout == "equal\n"
    assert [leaked.total(name) for name in ("at_start", "in_plugin", "by_pointer", "by_dlsym")] == [
        1000,
        1000,
        2000,
        3000,
    ]


def prefixed_jemalloc():
    """Debian's static jemalloc, renamed as `--with-jemalloc-prefix=je_` would have it."""
    archive = library("jemalloc_pic", ".a")
    public = "malloc calloc realloc free posix_memalign aligned_alloc memalign valloc malloc_usable_size"
    public += " mallocx rallocx xallocx dallocx sdallocx"
    run(
        [
            runtime("objcopy"),
            *(f"--redefine-sym={name}=je_{name}" for name in public.split()),
            archive,
            "je.a",
        ]
    )
    return "je.a"


def test_a_shared_jemalloc_beside_glibcs_malloc():
    run(["cc", "-shared", "-Wl,-u,je_malloc", prefixed_jemalloc(), "-lm", "-o", "libjemalloc.so"])
    program = compile_program(
        PROGRAMS / "hungry.c", "-DALLOCATE=je_malloc", Path("libjemalloc.so").absolute()
    )

    assert record([program]).stacks("peak").total("main") == EATEN


@each_allocator
def test_sampling_counts_no_block_twice(allocator):
    function = {"jemalloc": "malloc", "mimalloc": "mi_new", "tcmalloc": "tc_malloc"}[allocator]
    program = compile_program(PROGRAMS / "hungry.c", f"-DALLOCATE={function}", library(allocator))

    profile = record([program], env={"MEMTRACK_SAMPLE": "4k"})

    assert profile.stacks("leaked").total("main") == pytest.approx(EATEN, rel=0.1)


def test_sampling_forgets_the_blocks_of_a_destroyed_heap():
    source = """#include <mimalloc.h>
    #include <stdio.h>
    int main(void) {
        long pages;
        for (int round = 0; round < 3000; round++) {
            mi_heap_t *heap = mi_heap_new();
            for (int i = 0; i < 500; i++) mi_heap_malloc(heap, 64);
            mi_heap_destroy(heap);
        }
        return fscanf(fopen("/proc/self/statm", "r"), "%*d %ld", &pages) != 1 || printf("%ld", pages) < 0;
    }"""
    program = build("heaps.c", source, library("mimalloc"))

    profile = record([program], env={"MEMTRACK_SAMPLE": "1k"})

    assert int(profile.process.stdout) < int(run([program]).stdout) + 2000
    assert profile.stacks("allocated").total("main") == pytest.approx(3000 * 500 * 64, rel=0.05)
    assert profile.stacks("leaked").total("main") < 20_000


@each_allocator
def test_memtrack_too_late_in_ld_preload(allocator):
    profile = record(
        [compile_program(PROGRAMS / "hungry.c")], env={"LD_PRELOAD": f"{library(allocator)} {LIBRARY}"}
    )

    assert profile.stacks("peak", "--memory", "heap").total("eat") == EATEN
    assert "warning" not in warnings(profile)


def test_run_puts_memtrack_first():
    program = compile_program(PROGRAMS / "hungry.c")

    run([BUILD / "memtrack", "run", "--", program], env={"LD_PRELOAD": library("jemalloc")})

    assert re.search(
        rf";eat {EATEN}$", run([SYMBOLIZE, "profile", "--format", "folded", "-o", "-"]).stdout, re.M
    )


@pytest.mark.parametrize("allocator", ["jemalloc_pic", "tcmalloc"])
def test_a_static_allocator_without_symbols_shows_as_pages(allocator):
    flags = [library(allocator, ".a"), "-lstdc++", "-lm", "-fno-inline", "-DRESIZE", "-s"]

    profile = record([compile_program(PROGRAMS / "hungry.c", *flags)])

    totals = profile.json()["peak"]
    assert (totals["heap_bytes"], EATEN <= totals["mapped_bytes"] < 2.5 * EATEN) == (0, True)
    said = warnings(profile)
    assert (said.count(" as mapped memory"), "hungry has its own malloc linked in" in said) == (1, True)


def test_a_static_allocator_under_other_names():
    program = compile_program(PROGRAMS / "hungry.c", "-DALLOCATE=je_malloc", prefixed_jemalloc(), "-lm")
    assert record([program]).stacks("peak", "--memory", "heap").total("eat") == EATEN

    run([runtime("objcopy"), "--wildcard", "--strip-symbol=*malloc_conf", "--strip-symbol=*mallocx", program])

    assert "The blocks of the jemalloc in hungry are not seen" in warnings(record([program]))


def test_a_library_with_an_allocator_inside():
    flags = ["-shared", "-fPIC", "-Dmain=unused", library("jemalloc_pic", ".a"), "-lm"]
    engine = compile_program(PROGRAMS / "hungry.c", *flags, output="libengine.so")

    profile = record([compile_program(PROGRAMS / "hungry.c", engine)])

    assert profile.stacks("leaked").total("main") == EATEN
    assert "libengine.so has its own malloc" in warnings(profile)


def test_a_large_writable_reservation_is_mentioned():
    script = "import mmap; mmap.mmap(-1, 1 << 30, mmap.MAP_PRIVATE | mmap.MAP_ANONYMOUS | 0x4000)"

    profile = record([runtime("python3"), "-c", script])

    assert "mapped 1024 MiB with MAP_NORESERVE" in warnings(profile)
    assert profile.json()["totals"]["peak_bytes"] < 1 << 28


def test_a_reservation_is_blamed_on_the_plugin_that_made_it():
    Path("bundler.c").write_text(
        "#include <sys/mman.h>\n__attribute__((constructor)) static void reserve(void) {"
        "mmap(0, 1 << 30, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0); }"
    )
    plugin = compile_program("bundler.c", "-shared", "-fPIC", output="bundler.node")

    profile = record([runtime("python3"), "-c", f"import ctypes; ctypes.CDLL({str(plugin)!r})"])

    assert "bundler.node mapped 1024 MiB with MAP_NORESERVE" in warnings(profile)


def test_a_program_that_looks_for_an_allocator_finds_none():
    script = (
        "import ctypes; print([hasattr(ctypes.CDLL(None), n) for n in ('sdallocx', 'tc_free', 'malloc')])"
    )

    assert record([runtime("python3"), "-c", script]).process.stdout == "[False, False, True]\n"


def test_a_free_threaded_python_gets_its_own_advice():
    command = [runtime("py314t"), "-c", "pass"]

    [line] = warnings(record(command, env={"MEMTRACK_OBJECTS": "off"})).splitlines()

    assert "keeps its small objects where they show only in `resident`" in line
    assert "warning" not in warnings(record(command))


def test_compare_repeats_the_warning():
    for name, flags in {"plain": [], "static": [library("jemalloc_pic", ".a"), "-lm", "-s"]}.items():
        program = compile_program(PROGRAMS / "hungry.c", *flags)
        run([BUILD / "memtrack", "bench", "-o", name, "--rounds", "1", "--", program])

    def compared(base, head):
        return run([BUILD / "memtrack", "compare", base, head, "--format", "markdown"], status=None).stdout

    assert "hungry has its own malloc linked in" in compared("plain", "static")
    assert "In the base only: hungry has its own malloc" in compared("static", "plain")
    assert "its own malloc" not in compared("plain", "plain")
