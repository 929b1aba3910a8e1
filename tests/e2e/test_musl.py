"""Programs that use musl, and those that start one or are started by one."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest

from support import BUILD, LIBRARY, SYMBOLIZE, Profile, compile_program, record, run, runtime
from support.cases import CASES
from support.libcs import MUSL_LIBRARY, PROGRAMS, build_library, compile_for_musl

MEMTRACK = BUILD / "memtrack"
ON_MUSL = {"LD_PRELOAD": MUSL_LIBRARY}
MUSL_CASES = [case for case in CASES.values() if case.suits_musl]


@pytest.fixture(scope="module")
def launchers(tmp_path_factory):
    folder, source = tmp_path_factory.mktemp("launchers"), PROGRAMS / "launcher.c"
    return {
        "glibc": compile_program(source, "-D_GNU_SOURCE", output=folder / "glibc"),
        "musl": compile_for_musl(source, "-D_GNU_SOURCE", output=folder / "musl"),
    }


def library_for(libc):
    return MUSL_LIBRARY if libc == "musl" else LIBRARY


def copied(folder, *files):
    Path(folder).mkdir(parents=True)
    copies = [Path(shutil.copy(file, folder)).absolute() for file in files]
    return copies[0]


def leaks(profile):
    """Each launcher leaks 1,000 bytes, but an exec ends a leak. So this counts what they allocated."""
    stacks = profile.stacks("allocated")
    return {libc: stacks.total("main", f"on_{libc}") // 1000 for libc in ("glibc", "musl")}


def memtrack_run(*command):
    return Profile(Path("profile").absolute(), run([MEMTRACK, "run", "--no-report", "--", *command]))


@pytest.mark.parametrize("case", MUSL_CASES, ids=str)
def test_case(case):
    case.check(record([case.build(compile_for_musl)], env=ON_MUSL, status=case.status), on_musl=True)


@pytest.mark.extended
@pytest.mark.parametrize("case", MUSL_CASES, ids=str)
def test_case_without_a_collector(case):
    program, alone = case.build(compile_for_musl), copied("alone/lib/musl", MUSL_LIBRARY)
    # One case goes through the system's shell.
    shutil.copy(LIBRARY, "alone/lib")
    case.check(record([program], env={"LD_PRELOAD": alone}, status=case.status), on_musl=True)


def test_stacks_are_whole_or_marked():
    profile = record([compile_for_musl(PROGRAMS / "inside_libc.c", "-D_GNU_SOURCE")], env=ON_MUSL)
    stacks = profile.stacks("leaked")

    def frames(function):
        [stack] = stacks.holding(function)
        return [frame.split(" ")[0] for frame in stack]

    for function in ("copy_text", "format_text", "read_line", "open_stream", "open_folder"):
        assert frames(function) == ["main", function]
    assert (stacks.total("copy_text"), stacks.total("format_text")) == (12, 100)
    assert stacks.total("in_thread") == 502
    assert frames("in_thread") == ["in_thread"]
    for callback in ("compare", "run_once", "on_signal"):
        assert frames(callback) == ["[truncated]", callback]


def test_finds_the_collector_above_its_folder(launchers):
    stderr = record([launchers["musl"]], env=ON_MUSL | {"MEMTRACK_LOG": "debug"}).process.stderr

    assert f"started {MEMTRACK} as the collector" in stderr


def test_goes_on_alone_where_the_collector_cannot_start(launchers):
    library = copied("other/musl", MUSL_LIBRARY)
    # As on Alpine, where a memtrack that was built for glibc has no loader.
    Path("other/memtrack").write_text("#!/no/such/loader\n")
    Path("other/memtrack").chmod(0o755)
    profile = record([launchers["musl"]], env={"LD_PRELOAD": library, "MEMTRACK_LOG": "debug"})

    assert "could not start" in profile.process.stderr
    assert leaks(profile) == {"glibc": 0, "musl": 1}


def test_tells_lost_blocks_from_kept_ones():
    program = compile_for_musl(PROGRAMS / "inside_libc.c", "-D_GNU_SOURCE")
    paths = record([program], env=ON_MUSL | {"MEMTRACK_RETAINERS": 1}).paths()

    assert paths["open_folder"][0] == "[lost]"
    assert paths["open_stream"][0].endswith("(libc.so)")


@pytest.mark.extended
def test_plain_make_with_a_compiler_for_musl(launchers, tmp_path):
    machine = run(["cc", "-dumpmachine"]).stdout.strip()
    # Alpine has the kernel's headers and zstd beside musl's.
    flags = [
        f"CPPFLAGS=-idirafter /usr/include -idirafter /usr/include/{machine}",
        f"ZSTD_LIBS=/usr/lib/{machine}/libzstd.a",
    ]
    library = build_library(tmp_path, "CC=musl-gcc", *flags)

    assert leaks(record([launchers["musl"]], env={"LD_PRELOAD": library})) == {"glibc": 0, "musl": 1}


def test_sampling_counts_a_call_once_though_musl_passes_it_to_malloc():
    program = compile_for_musl(PROGRAMS / "mixed_sizes.c")
    stacks = record([program], env=ON_MUSL | {"MEMTRACK_SAMPLE": "16k"}).stacks("allocated")

    for function in ("plain", "zeroed", "aligned"):
        assert stacks.total("main", function) == pytest.approx(40e6, rel=0.15)


def test_exits_while_a_thread_holds_a_stream():
    assert record([compile_for_musl(PROGRAMS / "busy_stream.c")], env=ON_MUSL).process.stdout == "ok\n"


def test_exports_nothing_that_musl_lacks():
    def exports(library):
        listing = run([runtime("nm"), "--dynamic", "--defined-only", "--format=posix", library]).stdout
        return {line.split()[0] for line in listing.splitlines()}

    musl = Path(f"/lib/ld-musl-{os.uname().machine}.so.1")
    own = exports(MUSL_LIBRARY) - exports(musl)

    assert [name for name in own if not name.startswith(("_Z", "memtrack_", "__asan_"))] == []


@pytest.mark.parametrize(
    ("first", "how", "second"),
    [
        *(("glibc", how, "musl") for how in ("execve", "execvp", "spawn", "system")),
        *(("musl", how, "glibc") for how in ("execve", "execvp", "spawn", "system", "popen")),
    ],
)
def test_follows_a_child_with_the_other_libc(launchers, first, how, second):
    profile = record([launchers[first], how, launchers[second]], env={"LD_PRELOAD": library_for(first)})

    assert (profile.process.stdout, profile.process.stderr) == ("ok\n", "")
    assert leaks(profile) == {"glibc": 1, "musl": 1}


def test_follows_a_child_with_the_same_libc_after_a_shell_with_the_other(launchers):
    profile = record([launchers["musl"], "system-then-exec", launchers["musl"]], env=ON_MUSL)

    assert leaks(profile) == {"glibc": 0, "musl": 2}


@pytest.mark.parametrize(("first", "second"), [("glibc", "musl"), ("musl", "glibc")])
def test_lists_a_child_whose_library_is_absent(launchers, first, second):
    alone = copied("alone/lib/only", library_for(first))
    profile = record([launchers[first], "spawn", launchers[second]], env={"LD_PRELOAD": alone})

    assert (profile.process.stdout, profile.process.stderr) == ("ok\n", "")
    assert leaks(profile) == {first: 1, second: 0}
    assert "uses another C library" in run([SYMBOLIZE, profile.folder]).stderr


@pytest.mark.parametrize(("first", "second"), [("glibc", "musl"), ("musl", "glibc")])
def test_a_child_starts_though_its_parent_could_not_record(launchers, first, second):
    variables = {"LD_PRELOAD": library_for(first), "MEMTRACK_OUTPUT": "/dev/null/profile"}

    assert run([launchers[first], "execve", launchers[second]], env=variables).stdout == "ok\n"


def test_keeps_the_other_items_of_ld_preload(launchers):
    # Both loaders accept these two names.
    variables = {"LD_PRELOAD": f"{MUSL_LIBRARY}:libm.so.6 libdl.so.2"}
    shown = run([launchers["musl"], "execvp", "printenv", "LD_PRELOAD"], env=variables).stdout

    assert shown == f"{LIBRARY}:libm.so.6 libdl.so.2\n"


def test_run_picks_the_library(launchers):
    assert leaks(memtrack_run(launchers["musl"])) == {"glibc": 0, "musl": 1}


@pytest.mark.parametrize("start", ["#!", "#!/usr/bin/env "])
def test_run_looks_behind_a_script(launchers, start):
    script = Path("script").absolute()
    script.write_text(f"{start}{launchers['musl']}\n")
    script.chmod(0o755)
    profile = memtrack_run(script)

    assert profile.process.stdout == "ok\n"
    assert leaks(profile) == {"glibc": 0, "musl": 1}


def test_bench_picks_the_library(launchers):
    Path("memtrack.yml").write_text(f"benchmarks:\n  - name: launcher\n    exec: {launchers['musl']}\n")
    run([MEMTRACK, "bench", "-o", "results.json"])
    [result] = json.loads(Path("results.json").read_text())["benchmarks"]

    assert result["leaked_bytes"] == 1000


def test_attaching_follows_a_child(launchers):
    script = f"echo; read line; {launchers['musl']}"
    with subprocess.Popen(["sh", "-c", script], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as shell:
        shell.stdout.readline()
        with subprocess.Popen(
            [MEMTRACK, "attach", str(shell.pid)], stderr=subprocess.PIPE, text=True
        ) as attach:
            attach.stderr.readline()
            assert shell.communicate(b"\n")[0] == b"ok\n"
            attach.communicate()

    assert leaks(Profile(Path("profile"), None)) == {"glibc": 0, "musl": 1}


def test_run_says_that_the_library_is_absent(launchers):
    memtrack = copied("bare", MEMTRACK, LIBRARY)
    stderr = run([memtrack, "run", "--", launchers["musl"]], status=2).stderr

    assert f"the program uses musl, and {memtrack.parent}/musl/libmemtrack.so is missing" in stderr
