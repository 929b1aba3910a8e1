"""The library of a plain `make`, under glibc 2.28."""

import re
import subprocess
from pathlib import Path

import pytest

from support import BUILD, LIBRARY, record, run, runtime
from support.cases import CASES
from support.libcs import PROGRAMS, build_library, compile_for_old_glibc, old_glibc_root


def test_needs_no_newer_symbol():
    versions = re.findall(r"GLIBC_2\.(\d+)", run([runtime("objdump"), "-T", LIBRARY]).stdout)

    assert max(map(int, versions)) <= 28


@pytest.mark.parametrize("case", CASES.values(), ids=str)
def test_case(case):
    case.check(record([case.build(compile_for_old_glibc)], status=case.status))


def test_stacks_go_through_libc():
    profile = record([compile_for_old_glibc(PROGRAMS / "inside_libc.c", "-D_GNU_SOURCE", "-pthread")])
    stacks = profile.stacks("leaked")

    assert "libc-2.28.so" in profile.inspect()
    assert (stacks.total("main", "sort", "compare"), stacks.total("in_thread", "run_once")) == (501, 503)
    assert not stacks.frames() & {"[truncated]", "[gap]"}


def test_libpthread_can_arrive_with_a_plugin():
    source = PROGRAMS / "late_threads.c"
    plugin = ["-D_GNU_SOURCE", "-DPLUGIN", "-shared", "-fPIC", "-pthread"]
    compile_for_old_glibc(source, *plugin, output="threads.so")
    profile = record([compile_for_old_glibc(source, "-ldl")])

    assert profile.process.stdout == "ok\n"
    assert profile.stacks("leaked").total("in_thread") == 700


@pytest.mark.parametrize(
    ("name", "script", "text"),
    [
        ("py313", "keep.py", "def keep():\n    return [(i,) for i in range(100_000)]\nkept = keep()\n"),
        (
            "node22",
            "keep.js",
            "function keep() { return new Array(1e6).fill(1); }\nglobalThis.kept = keep();\n",
        ),
    ],
    ids=["python", "node"],
)
def test_a_runtime_has_its_objects(name, script, text):
    Path(script).write_text(text)
    folder = old_glibc_root() / "lib64"
    profile = record([folder / "ld-2.28.so", "--library-path", folder, runtime(name), script])

    assert profile.stacks("allocated", "--memory", "objects").total("keep") > 4e6


def test_an_error_has_its_text():
    program = compile_for_old_glibc(PROGRAMS / "launcher.c", "-D_GNU_SOURCE")

    assert "Not a directory" in record([program], env={"MEMTRACK_OUTPUT": "/dev/null/p"}).process.stderr


def test_attach_refuses():
    program = compile_for_old_glibc(PROGRAMS / "launcher.c", "-D_GNU_SOURCE")
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([program, "system", "echo; cat"], **pipes) as waiting:
        waiting.stdout.readline()
        stderr = run([BUILD / "memtrack", "attach", waiting.pid], status=2).stderr

    assert "its glibc is older than 2.34, which attaching needs" in stderr
    assert waiting.returncode == 0


@pytest.mark.extended
def test_compiles_against_its_headers(tmp_path):
    root = old_glibc_root()
    # zstd's header is the system's.
    library = build_library(
        tmp_path,
        f"CC=cc --sysroot={root} -B{root}/usr/lib64 -L{root}/usr/lib64",
        "CPPFLAGS=-idirafter /usr/include",
    )
    case = CASES["fork_threads"]

    case.check(record([case.build(compile_for_old_glibc)], env={"LD_PRELOAD": library}))
