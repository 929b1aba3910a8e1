"""One program, built in many ways, gives the same stack after its build folder is deleted."""

import os
import shutil
from pathlib import Path

import pytest

from support import ROOT, libraries, record, run, runtime

SOURCE = ROOT / "tests/programs/inline_chain.c"
SIZE = 1_000_003
WITH_INLINES = ["main", "dispatch", "outer", "middle", "inner"]
WITHOUT_INLINES = ["main", "outer"]
COMPILERS = ["gcc", "clang"]


def build(compiler, flags="", folder="build", name="program"):
    Path(folder).mkdir(exist_ok=True)
    shutil.copy(SOURCE, folder)
    common = ["-O2", "-g", "-fomit-frame-pointer", "-fno-optimize-sibling-calls"]
    run([runtime(compiler), *common, *flags.split(), SOURCE.name, "-o", name], cwd=folder)
    return Path(folder, name).absolute()


def record_and_delete(program, *arguments):
    profile = record([program, *arguments])
    profile.stacks("leaked")  # The first reading stores the modules.
    shutil.rmtree(program.parent)
    return profile


def stack_of(profile):
    """The frames of the fixture's block, without their files and lines."""
    (stack,) = (stack for stack, value in profile.stacks("leaked").items() if value == SIZE)
    return [frame.split(" (")[0].removeprefix("inline_chain::") for frame in stack if frame != "malloc"]


def check(program, expected, source=SOURCE, has_lines=True):
    profile = record_and_delete(program)
    stack = stack_of(profile)
    assert stack[-len(expected) :] == expected
    assert "_start" in stack
    site = profile.json("--metric", "leaked")["top_sites"][0]
    assert (site["name"].split("::")[-1], site["value"]) == (expected[-1], SIZE)
    if not has_lines:
        assert site["line"] is None
        return site
    lines = source.read_text().splitlines()
    assert Path(site["file"]).name == source.name
    assert "the allocating call" in lines[site["line"] - 1]
    return site


@pytest.mark.parametrize("compiler", COMPILERS)
@pytest.mark.parametrize(
    "flags",
    [
        "-gdwarf-4",
        "-gdwarf-5",
        "-gdwarf-4 -gsplit-dwarf",
        "-gdwarf-5 -gsplit-dwarf",
        "-gdwarf-4 -gsplit-dwarf -ffunction-sections",
        "-gdwarf-5 -gsplit-dwarf -ffunction-sections -gz",
        "-fno-asynchronous-unwind-tables -fno-unwind-tables",
        "-Wl,--no-eh-frame-hdr",
        "-fno-pie -no-pie",
        "-fuse-ld=bfd",
        "-fuse-ld=gold",
        "-fuse-ld=lld",
        "-fuse-ld=lld -fno-pie -no-pie",
    ],
)
def test_compiler_and_linker_options(compiler, flags):
    check(build(compiler, flags), WITH_INLINES)


@pytest.mark.parametrize(("compiler", "flags"), [("gcc", "-flto"), ("clang", "-flto -fuse-ld=lld")])
def test_link_time_optimization(compiler, flags):
    check(build(compiler, flags), WITH_INLINES)


@pytest.mark.parametrize("compiler", COMPILERS)
@pytest.mark.parametrize(
    "flags",
    [
        "-gdwarf-3",
        "-gdwarf-4 -fuse-ld=gold",
        "-gdwarf-5 -gsplit-dwarf",
        "-gdwarf-5 -gdwarf64",
        "-fuse-ld=lld",
        "-fuse-ld=lld -Wl,-z,dead-reloc-in-nonalloc=.debug_line=0xffffffffffffffff",
    ],
)
def test_lines_of_a_discarded_function_are_not_used(compiler, flags):
    """Its lines start at address 0, and it is large enough to reach past the code that is kept."""
    libdw = run([runtime("pkg-config"), "--modversion", "libdw"]).stdout.strip()
    if compiler == "clang" and "-gdwarf64" in flags and libdw >= "0.192":
        pytest.skip(f"libdw {libdw} cannot read 64-bit line tables")
    Path("build").mkdir()
    Path("build/unused.h").write_text("volatile int v;\nvoid unused(void) {\n" + "v++;\n" * 2000 + "}\n")
    check(build(compiler, f"-include unused.h -ffunction-sections -Wl,--gc-sections {flags}"), WITH_INLINES)


@pytest.mark.parametrize("flags", ["", "-Clto", "-Csplit-debuginfo=unpacked"])
def test_rust(flags):
    if "split" in flags and int(run([runtime("rustc"), "--version"]).stdout.split(".")[1]) < 65:
        pytest.skip("rustc splits debug data on Linux only from 1.65")
    source = SOURCE.with_suffix(".rs")
    Path("build").mkdir()
    run([runtime("rustc"), "-O", "-g", *flags.split(), source, "-o", "program"], cwd="build")
    check(Path("build/program").absolute(), WITH_INLINES, source)


@pytest.mark.parametrize("method", ["zlib", "zlib-gnu", "zstd"])
def test_compressed_sections(method):
    program = build("gcc")
    size = program.stat().st_size
    run(["objcopy", f"--compress-debug-sections={method}", program])
    assert program.stat().st_size < size
    check(program, WITH_INLINES)


@pytest.mark.parametrize("compiler", COMPILERS)
@pytest.mark.parametrize("version", [4, 5])
def test_split_unit_that_is_not_the_first(compiler, version):
    Path("build").mkdir()
    Path("build/first.c").write_text(SOURCE.read_text().replace("int main(", "int other_main("))
    check(build(compiler, f"-gdwarf-{version} -gsplit-dwarf first.c"), WITH_INLINES)


def test_split_file_of_another_build_is_not_used():
    program = build("gcc", "-gsplit-dwarf")
    other = build("gcc", "-gsplit-dwarf -Dmiddle=renamed", folder="other")
    (split_file,) = other.parent.glob("*.dwo")
    shutil.copy(split_file, program.parent)
    check(program, WITHOUT_INLINES)


def test_split_file_is_not_opened_for_a_stored_module():
    program = build("gcc", "-gsplit-dwarf")
    (split_file,) = program.parent.glob("*.dwo")
    hidden = split_file.rename("hidden")
    profile = record_and_delete(program)
    program.parent.mkdir()
    hidden.rename(split_file)
    assert stack_of(profile)[-2:] == WITHOUT_INLINES


@pytest.mark.parametrize(
    ("version", "options", "link"),
    [(4, [], b".gnu_debugaltlink"), (5, [], b".gnu_debugaltlink"), (5, ["--dwarf-5"], b".debug_sup")],
)
@pytest.mark.parametrize("separate", [False, True])
def test_dwz(version, options, link, separate):
    program = build("gcc", f"-gdwarf-{version}")
    shutil.copy(program, "build/twin")
    run([runtime("dwz"), *options, "-m", "shared.debug", "program", "twin"], cwd="build")
    assert link in program.read_bytes()
    if separate:
        run(["objcopy", "--only-keep-debug", "--compress-debug-sections", program, "build/program.debug"])
        run(["objcopy", "--strip-all", "--add-gnu-debuglink=build/program.debug", program])
    check(program, WITH_INLINES)


def test_symbols_only():
    check(build("gcc", "-g0"), WITHOUT_INLINES, has_lines=False)


def with_mini_debug_info(change=lambda data: data):
    program = build("gcc", "-g0")
    run(["objcopy", "--only-keep-debug", program, "build/mini"])
    run([runtime("xz"), "build/mini"])
    packed = Path("build/mini.xz")
    packed.write_bytes(change(packed.read_bytes()))
    run(["objcopy", "--strip-all", f"--add-section=.gnu_debugdata={packed}", program])
    return program


def test_mini_debug_info():
    check(with_mini_debug_info(), WITHOUT_INLINES, has_lines=False)


@pytest.mark.parametrize(
    "make",
    [lambda: build("gcc", "-s"), lambda: with_mini_debug_info(lambda data: data[:-40])],
    ids=["stripped", "damaged MiniDebugInfo"],
)
def test_without_symbols_the_frames_name_the_module(make):
    *_, caller, main, outer = stack_of(record_and_delete(make()))
    assert "program" not in caller
    assert "program" in main
    assert "program" in outer


@pytest.mark.parametrize(
    "name", ["with some spaces", os.fsdecode(b"not\xff\xfeutf8")], ids=["spaces", "bytes"]
)
@pytest.mark.parametrize("flags", ["", "-gsplit-dwarf"])
def test_odd_paths(name, flags):
    site = check(build("gcc", flags, folder=name, name=name), WITH_INLINES)
    assert Path(site["file"]).parent.name.endswith(name[-4:])


def test_signal_handler_that_interrupts_the_vdso():
    stack = stack_of(record_and_delete(build("gcc"), "fault"))
    assert stack[-5:] == ["on_fault", *WITH_INLINES[1:]]
    caller, in_libc, in_vdso, *_, _trampoline = stack[stack.index("main") + 1 : -5]
    assert caller == "fault_in_vdso"
    assert "clock_gettime" in in_libc
    # The kernel decides whether the function that faults has a symbol.
    assert "clock_gettime" in in_vdso or "vdso" in in_vdso


def test_a_caller_of_libc_without_unwind_data_is_not_taken_for_the_root():
    source = """#include <string.h>
    void *volatile kept;
    __attribute__((noinline)) void helper(void) { kept = strdup("sixteen letters."); }
    int main(void) { helper(); }"""
    program = libraries.build(
        "bare.c", source, "-g0", "-fno-asynchronous-unwind-tables", "-fno-unwind-tables"
    )

    (stack,) = record([program]).stacks("leaked").holding("helper")

    assert stack[0] == "[truncated]" or "[gap]" in stack


def test_a_stack_address_is_not_taken_for_a_return_address():
    source = """#include <stdlib.h>
    /* Has no unwind data, and holds its argument in the frame pointer's register. */
    void *bare(void **words);
    __asm__(".type bare, %function; bare:"
    #ifdef __x86_64__
            "push %rbp; mov %rdi, %rbp; mov $5, %edi; call malloc@PLT; pop %rbp; ret;"
    #else
            "stp x29, x30, [sp, -16]!; mov x29, x0; mov x0, 5; bl malloc; ldp x29, x30, [sp], 16; ret;"
    #endif
            ".size bare, . - bare");
    int main(void) { void *words[4] = {&words[2], &words[3]}; return !bare(words); }"""

    stacks = record([libraries.build("links.c", source)]).stacks("leaked")

    assert stacks.holding("bare") == {("[truncated]", "bare"): 5}


def test_a_start_without_unwind_data_is_the_root():
    start = run(["cc", "-print-file-name=Scrt1.o"]).stdout.strip()
    run([runtime("objcopy"), "--remove-section=.eh_frame", start, "start.o"])
    source = "#include <stdlib.h>\nvoid *volatile kept; int main(void) { kept = malloc(5); }"
    program = libraries.build("old.c", source, "-nostartfiles", "start.o")

    (stack,) = record([program]).stacks("leaked").holding("main")

    assert stack[0] == "_start"
