"""Inlined functions are found in DWARF packages (.dwp), and in .dwo files that lie elsewhere."""

import re
import shutil
from pathlib import Path

import pytest

from support import BUILD, ROOT, SYMBOLIZE, record, run, runtime

PROGRAMS = ROOT / "tests/programs"
SIZE = 1_000_003
WITH_INLINES = ["main", "dispatch", "outer", "middle", "inner"]
WARNING = "has split DWARF that was not found"


def build(compiler="clang", flags="-gdwarf-5"):
    """A program of three units, of which the one that runs is neither the first nor the last."""
    Path("build").mkdir()
    text = (PROGRAMS / "inline_chain.c").read_text()
    for name in "first", "last":
        other = text.replace("int main(", f"int {name}_main(").replace("middle", f"{name}_middle")
        Path(f"build/{name}.c").write_text(other)
    Path("build/chain.c").write_text(text)
    options = ["-O2", "-g", "-gsplit-dwarf", "-fno-optimize-sibling-calls", *flags.split()]
    run([runtime(compiler), *options, "-c", "first.c", "chain.c", "last.c"], cwd="build")
    run([compiler, "first.o", "chain.o", "last.o", "-o", "program"], cwd="build")
    return Path("build/program").absolute()


def pack(program, output, tool="llvm-dwp"):
    """Replaces the .dwo files with a package."""
    files = sorted(program.parent.glob("*.dwo"))
    Path(output).parent.mkdir(parents=True, exist_ok=True)
    run([runtime(tool), "-o", output, *files])
    for file in files:
        file.unlink()


def chain_of(profile, *options):
    (stack,) = (stack for stack, value in profile.stacks("leaked", *options).items() if value == SIZE)
    names = [frame.removeprefix("inline_chain::") for frame in stack if frame != "malloc"]
    return names[len(names) - 1 - names[::-1].index("main") :]


def is_warned_of(profile):
    return WARNING in run([SYMBOLIZE, profile.folder, "--format", "folded"]).stderr


def frames_at_every_address(program, folder):
    start, size = re.search(
        r"\.text +PROGBITS +(\w+) \w+ (\w+)", run(["readelf", "-SW", program]).stdout
    ).groups()
    Path("addresses").write_text("".join(f"{int(start, 16) + i:x}\n" for i in range(int(size, 16))))
    Path(folder).mkdir()
    return run([BUILD / "tests/tools/resolve", folder, program], stdin="addresses").stdout


# Of Debian 12's tools, dwp cannot pack DWARF 5, and llvm-dwp hangs on GCC's.
@pytest.mark.parametrize(
    ("compiler", "flags", "tool"),
    [
        ("gcc", "-gdwarf-4", "dwp"),
        ("gcc", "-gdwarf-4 -ffunction-sections", "llvm-dwp"),
        ("clang", "-gdwarf-4 -ffunction-sections", "dwp"),
        ("clang", "-gdwarf-4", "llvm-dwp"),
        ("clang", "-gdwarf-5 -ffunction-sections", "llvm-dwp"),
    ],
)
def test_package_gives_what_its_files_gave(compiler, flags, tool):
    program = build(compiler, flags)
    expected = frames_at_every_address(program, "from files")
    assert {"first_middle", "middle", "last_middle"} <= set(expected.split())
    pack(program, "build/program.dwp", tool)
    assert frames_at_every_address(program, "from the package") == expected

    profile = record([program])
    assert not is_warned_of(profile)
    shutil.rmtree("build")
    assert chain_of(profile) == WITH_INLINES


@pytest.mark.parametrize("version", [4, 5])
def test_rust(version):
    if int(run([runtime("rustc"), "--version"]).stdout.split(".")[1]) < 88:
        pytest.skip("rustc chooses the DWARF version only from 1.88")
    flags = ["-O", "-g", "-Csplit-debuginfo=packed", f"-Cdwarf-version={version}"]
    run(["rustc", *flags, PROGRAMS / "inline_chain.rs", "-o", "program"])
    assert not list(Path().glob("*.dwo"))
    assert chain_of(record(["./program"])) == WITH_INLINES


@pytest.mark.parametrize("program_is_gone", [False, True])
@pytest.mark.parametrize("place", ["found/program.dwp", "found/any name", "found{program}.dwp", None])
def test_units_found_later_are_kept(place, program_is_gone):
    program = build()
    if place:
        pack(program, place.format(program=program))
    else:
        Path("found").mkdir()
        for file in program.parent.glob("*.dwo"):
            shutil.move(file, "found")
    profile = record([program])
    assert chain_of(profile) == ["main", "outer"]
    assert is_warned_of(profile)
    if program_is_gone:
        shutil.rmtree("build")
    assert chain_of(profile, "--search-path", "found") == WITH_INLINES
    (module,) = profile.folder.glob("modules/program-*")
    before = module.stat()
    profile.stacks("leaked", "--search-path", "found")
    assert module.stat().st_ino == before.st_ino
    shutil.rmtree("found")
    assert chain_of(profile) == WITH_INLINES
    assert not is_warned_of(profile)


def test_split_file_with_type_units():
    program = build("gcc", "-gdwarf-5 -fdebug-types-section -fno-eliminate-unused-debug-types")
    assert run(["readelf", "-SW", "build/chain.dwo"]).stdout.count(".debug_info.dwo") > 1
    assert chain_of(record([program])) == WITH_INLINES


def test_package_put_beside_the_program_after_the_run():
    program = build()
    pack(program, "hidden")
    profile = record([program])
    assert is_warned_of(profile)
    shutil.move("hidden", "build/program.dwp")
    assert chain_of(profile) == WITH_INLINES


@pytest.mark.parametrize(
    "package", ["build/program.dwp", "build/.debug/program.dwp", "build/.debug/program.debug.dwp"]
)
def test_stripped_program_with_a_debug_file_and_a_compressed_package(package):
    program = build()
    pack(program, package)
    Path("build/.debug").mkdir(exist_ok=True)
    run(["objcopy", "--compress-debug-sections", package])
    run(["objcopy", "--only-keep-debug", program, "build/.debug/program.debug"])
    run(["objcopy", "--strip-all", "--add-gnu-debuglink=build/.debug/program.debug", program])
    assert chain_of(record([program])) == WITH_INLINES


def test_package_of_another_build_is_not_used():
    pack(build(flags="-Dinner=renamed"), "other.dwp")
    shutil.rmtree("build")
    program = build()
    pack(program, "hidden")
    shutil.move("other.dwp", "build/program.dwp")
    profile = record([program])
    assert chain_of(profile) == ["main", "outer"]
    assert is_warned_of(profile)
