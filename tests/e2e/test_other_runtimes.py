"""A runtime that memtrack does not understand is recognised, and one line says what the report lacks."""

from pathlib import Path

import pytest

from support import record, run, runtime

OPENINGS = ["Bun's", "Deno's", "Ruby's", "Go's", ".NET", "Java"]
SCRIPT = "console.log(new Array(1e6).fill(1).length)"


def caveats(profile):
    return [word for warning in profile.json()["warnings"] if (word := warning.split()[0]) in OPENINGS]


def build_go(source, cgo):
    Path("main.go").write_text(source)
    cache = Path.home() / ".cache/go-build"
    run(
        [runtime("go"), "build", "-ldflags=-s", "-o", "program", "main.go"],
        env={"CGO_ENABLED": cgo, "CC": "cc", "GOCACHE": cache},
    )


@pytest.mark.parametrize(
    "command", [["true"], ["node", "-e", "0"], ["python3", "-c", "0"]], ids=lambda words: words[0]
)
def test_other_programs_get_no_such_line(command):
    assert caveats(record([runtime(command[0]), *command[1:]])) == []


def test_ruby_gets_one_line_for_all_its_processes():
    profile = record([runtime("ruby"), "--disable-gems", "-e", "Process.wait(fork {}); puts 1"])
    assert (profile.process.stdout, profile.process.stderr, caveats(profile)) == ("1\n", "", ["Ruby's"])


@pytest.mark.extended
def test_go_with_cgo_shows_what_c_allocates():
    build_go('package main\n// #include <stdlib.h>\nimport "C"\nfunc main() { C.malloc(20000000) }\n', "1")
    profile = record(["./program"])
    assert caveats(profile) == ["Go's"]
    assert 20_000_000 in profile.stacks("allocated", "--memory", "heap").values()


@pytest.mark.extended
def test_static_go_cannot_be_followed():
    build_go("package main\nfunc main() {}\n", "0")
    (warning,) = record(["sh", "-c", "./program; true"]).json()["warnings"]
    assert "could not be followed" in warning
    assert "static" in warning


@pytest.mark.extended
def test_bun_under_any_name():
    Path("app.js").write_text(SCRIPT)
    run([runtime("bun/bin/bun"), "build", "--compile", "app.js", "--outfile", "app"])
    for command in ([runtime("bun/bin/bun"), "app.js"], ["./app"]):
        profile = record(command, env={"LD_LIBRARY_PATH": Path(runtime("bun/bin/bun")).parents[1] / "lib"})
        assert (profile.process.stdout, caveats(profile)) == ("1000000\n", ["Bun's"])


@pytest.mark.extended
def test_deno():
    profile = record(
        [runtime("deno/bin/deno"), "eval", SCRIPT], env={"NO_COLOR": "1", "DENO_NO_UPDATE_CHECK": "1"}
    )
    assert (profile.process.stdout, caveats(profile)) == ("1000000\n", ["Deno's"])


@pytest.mark.extended
def test_dotnet_and_its_perf_map():
    dotnet = Path(runtime("dotnet/lib/dotnet/dotnet"))
    (compiler,) = dotnet.parent.glob("sdk/*/Roslyn/bincore/csc.dll")
    env = {
        "DOTNET_SYSTEM_GLOBALIZATION_INVARIANT": "1",
        "DOTNET_PerfMapEnabled": "1",
        "DOTNET_PerfMapJitDumpPath": Path.cwd(),
    }
    profile = record([dotnet, compiler, "-version"], env=env)
    assert caveats(profile) == [".NET"]
    assert any(
        "Microsoft.CodeAnalysis" in frame and "::" in frame
        for stack in profile.stacks("allocated")
        for frame in stack
    )
