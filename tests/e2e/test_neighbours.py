"""memtrack beside other libraries that interpose libc, and in programs linked or started unusually."""

import re
from pathlib import Path

import pytest

from support import LIBRARY, ROOT, compile_program, record, run, runtime
from support.libraries import HOST, behind, build, library, warnings

PROGRAMS = ROOT / "tests/programs/neighbours"
HUNGRY = ROOT / "tests/programs/allocators/hungry.c"
SHARED = ["-shared", "-fPIC", "-D_GNU_SOURCE"]
PLUGIN = """#include <stdlib.h>
#include <sys/mman.h>
void grab(void) {
    void *volatile kept = malloc(77);
    kept = mmap(0, 1 << 20, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
}"""


def neighbour(name):
    return compile_program(PROGRAMS / f"{name}.c", *SHARED, output=f"lib{name}.so")


def preload(*names):
    known = {"memtrack": lambda: LIBRARY, "forward": lambda: neighbour("forward")}
    return {"LD_PRELOAD": " ".join(str(known[name]() if name in known else library(name)) for name in names)}


def busy(*flags):
    return compile_program(PROGRAMS / "busy.c", "-fno-inline", "-pthread", *flags)


def assert_busy_is_exact(profile):
    assert profile.stacks("allocations").total("work") == 12_000
    assert profile.stacks("leaked").total("work") == 6_000


@pytest.mark.parametrize(
    "order",
    [
        "memtrack jemalloc",
        "memtrack mimalloc",
        "memtrack tcmalloc",
        "memtrack jemalloc mimalloc",
        "memtrack mimalloc tcmalloc",
        "memtrack forward",
        "memtrack forward jemalloc",
        "forward memtrack",
        "forward memtrack tcmalloc",
        "memtrack c_malloc_debug",
    ],
)
def test_threads_and_forks_count_each_block_once(order):
    env = {**preload(*order.split()), "MALLOC_CONF": "background_thread:true"}

    assert_busy_is_exact(record([busy()], env=env))


def test_the_full_tcmalloc_gets_no_warning():
    full = library("tcmalloc").with_name("libtcmalloc.so.4")
    program = build("cxx.cpp", "int *volatile kept; int main() { kept = new int[1 << 20]; }")

    profile = record([program], env={"LD_PRELOAD": f"{LIBRARY} {full}"})

    assert profile.stacks("leaked", "--memory", "heap").total("main") == 4 << 20
    assert "warning" not in warnings(profile)


def test_the_operators_of_an_unknown_allocator_behind_a_wrapper():
    source = """#include <cstddef>
    extern "C" void *__libc_malloc(size_t);
    extern "C" void *malloc(size_t size) { return __libc_malloc(size); }
    void *operator new(size_t size) { return __libc_malloc(size); }"""
    unknown = build("libhoard.cpp", source, *SHARED)
    program = build("cxx.cpp", "long *volatile kept; int main() { kept = new long; }")

    profile = record([program], env={"LD_PRELOAD": f"{LIBRARY} {neighbour('forward')} {unknown}"})

    assert profile.stacks("leaked").total("main") == 8


def test_a_plugin_is_named_behind_a_malloc_that_passes_calls_on():
    build("plugin.c", PLUGIN, *SHARED)

    profile = record([build("host.c", HOST % ("./plugin.so", "grab"))], env=preload("forward", "memtrack"))

    assert profile.stacks("leaked").total("main", "grab") == 77 + (1 << 20)


def test_a_plugin_is_named_behind_another_allocator():
    build("plugin.c", PLUGIN, *SHARED)

    profile = record([build("host.c", HOST % ("./plugin.so", "grab"))], env=preload("jemalloc", "memtrack"))

    assert profile.stacks("leaked").below("main")[("main", "grab")] == 77 + (1 << 20)


def test_glibcs_malloc_checks_still_work():
    source = """#include <malloc.h>
    #include <stdio.h>
    int main(void) { printf("%zu", malloc_usable_size(malloc(3))); }"""
    env = {**preload("memtrack", "c_malloc_debug"), "MALLOC_CHECK_": 3}

    assert record([build("checked.c", source)], env=env).process.stdout == "3"


@pytest.mark.parametrize(
    ("name", "sentence"),
    [("libc_malloc_debug.so.0", "so heap blocks are seen only if"), ("libc.so.6", "so no memory is seen")],
)
def test_a_part_of_glibc_ahead_is_no_quiet_zero(name, sentence):
    profile = record([compile_program(HUNGRY)], env={"LD_PRELOAD": f"{name} {LIBRARY}"})

    assert f"{name} is loaded before libmemtrack.so, {sentence}" in warnings(profile)


def test_another_interposer_sees_the_programs_calls_and_no_others():
    source = """#include <sys/wait.h>
    #include <unistd.h>
    int main(void) {
        char *arguments[] = {"true", 0};
        if (!fork()) execv("/bin/true", arguments);
        wait(0);
        waitpid(-1, 0, WNOHANG | __WCLONE);
        execvp("true", arguments);
    }"""
    program, tell = build("calls.c", source), neighbour("tell")

    told = record([program], env={"LD_PRELOAD": f"{LIBRARY} {tell}"}).process.stdout

    assert sorted(told.split()) == ["execv", "execvp", "wait", "waitpid"]


def test_a_program_with_a_shared_address_sanitizer_is_recorded():
    library("asan")
    program = compile_program(HUNGRY, "-fsanitize=address")

    profile = record([program], env={"ASAN_OPTIONS": "detect_leaks=0"})

    assert profile.process.stderr == ""
    assert profile.stacks("leaked").total("main") == 40_000_000


def test_the_sanitizer_keeps_a_librarys_options_and_finds_an_overflow():
    options = build(
        "options.c", 'const char *__asan_default_options(void) { return "exitcode=42"; }', *SHARED
    )
    source = "#include <stdlib.h>\nint main(int count, char **_) { return ((char *)malloc(1))[count]; }"
    program = build("overflow.c", source, "-fsanitize=address")

    profile = record([program], env={"LD_PRELOAD": f"{LIBRARY} {options} {library('asan')}"}, status=42)

    assert "heap-buffer-overflow" in profile.process.stderr


def test_a_program_that_the_loader_is_asked_to_run():
    program = busy()
    loader = re.search(r"interpreter: (.+)\]", run([runtime("readelf"), "-l", program]).stdout)[1]

    profile = record([loader, "--argv0", "renamed", program, "word"], env=behind("jemalloc"))

    assert_busy_is_exact(profile)
    assert {process["command"] for process in profile.json()["processes"]} == {"renamed word"}


def test_a_library_that_is_linked_at_a_fixed_address():
    flags = ["-DALLOCATE=mi_malloc", "-Dmain=unused", "-Wl,-z,lazy,-Ttext-segment=0x20000000"]
    fixed = compile_program(HUNGRY, *SHARED, *flags, library("mimalloc"), output="libfixed.so")
    program = build("host.c", "void eat(void); int main(void) { eat(); }", fixed)

    assert record([program]).stacks("leaked").total("main", "eat") == 40_000_000


def test_an_old_programs_posix_spawn_runs_a_script_without_a_first_line():
    listing = run([runtime("nm"), "--dynamic", library("c", ".so.6")]).stdout
    old = re.search(r" (posix_spawn@GLIBC\S+)", listing)
    if not old:
        pytest.skip("this architecture has one version of posix_spawn")
    source = f"""#include <spawn.h>
    #include <sys/wait.h>
    __asm__(".symver posix_spawn, {old[1]}");
    int main(int count, char **arguments, char **environment) {{
        return posix_spawn(0, "./script", 0, 0, arguments, environment) || wait(0) < 0;
    }}"""
    Path("script").write_text("echo ran\n")
    Path("script").chmod(0o755)

    profile = record([build("old.c", source)])

    assert profile.process.stdout == "ran\n"
    assert len(profile.json()["processes"]) == 2


def test_sampling_goes_on_after_an_impossible_size():
    source = """#include <stdlib.h>
    void *volatile kept;
    int main(void) {
        free(malloc(1 << 20));
        kept = malloc(3UL << 62);
        for (int i = 0; i < 40000; i++) kept = malloc(1000);
    }"""

    profile = record([build("huge.c", source, "-w")], env={"MEMTRACK_SAMPLE": "4k"})

    assert profile.stacks("leaked").total("main") == pytest.approx(40_000_000, rel=0.1)


@pytest.mark.parametrize("output", ["profile", "/dev/null/unwritable"])
def test_a_plugin_does_not_get_the_operator_of_one_that_was_closed(output):
    plugin = """#include <cstdio>
    extern "C" void work() { operator new(1); }
    extern "C" void padding() { __asm__(".skip " PADDING ", 0"); }
    void *operator new(size_t) { puts(PADDING); return stdout; }"""
    for size in (16, 256):
        build(f"p{size}.cpp", plugin, *SHARED, "-O0", f'-DPADDING="{size}"')
    source = """#include <dlfcn.h>
    void *__libc_malloc(unsigned long size), *__libc_calloc(unsigned long count, unsigned long size);
    void *malloc(unsigned long size) { return __libc_malloc(size); }
    void *calloc(unsigned long count, unsigned long size) { return __libc_calloc(count, size); }
    void free(void *block) {}
    int main(int count, char **names) {
        while (*++names) {
            void *plugin = dlopen(*names, RTLD_NOW);
            ((void (*)(void))dlsym(plugin, "work"))();
            dlclose(plugin);
        }
    }"""

    profile = record([build("host.c", source), "./p16.so", "./p256.so"], env={"MEMTRACK_OUTPUT": output})

    assert profile.process.stdout == "16\n256\n"
