"""`memtrack inspect`, and the list of modules without debug data."""

import re
from pathlib import Path

from support import BUILD, compile_program, record, run, runtime, sample

MEMTRACK = BUILD / "memtrack"


def record_with_a_stripped_library():
    Path("plain.c").write_text(
        "#include <stdlib.h>\nstatic void *hidden(int n) { return n ? hidden(n - 1) : malloc(3000); }\n"
        "void *exported(void) { return hidden(3); }"
    )
    library = compile_program("plain.c", "-O0", "-shared", "-fPIC", "-s", output="libplain.so")
    Path("main.c").write_text(
        "#include <stdlib.h>\nvoid *exported(void);\nint main(void) { exported(); return !malloc(1000); }"
    )
    return record([compile_program("main.c", library)]), library


def test_a_stripped_module_is_listed_once_with_its_share():
    profile, library = record_with_a_stripped_library()
    listed = [
        module for module in profile.json()["modules_without_debug_data"] if module["path"] == str(library)
    ]
    assert listed == [{"path": str(library), "allocated_bytes": 3000, "frames_unnamed": 2}]
    summary = profile.symbolize()
    assert f"Without debug data: {library.name} (stripped)" in summary
    assert "--search-path" in summary


def test_explains_processes_modules_and_unnamed_frames():
    profile, library = record_with_a_stripped_library()
    text = run([MEMTRACK, "inspect", profile.folder]).stdout
    assert re.search(r"^\* 1 .* format 2, 1 processes, unwind dwarf", text, re.MULTILINE)
    assert re.search(rf"pid {profile.process.pid}, .* exited: .*/main$", text, re.MULTILINE)
    assert re.search(rf"[0-9a-f]{{12}}-[0-9a-f]{{12}} offset .* {library}$", text, re.MULTILINE)
    assert f"symbols: {library} (exported ones only)\n    unwind data: {library}\n    lines: none" in text
    assert f"2 unnamed, because {library} is stripped" in text


def test_finds_debug_data_on_the_search_path():
    Path("debug").mkdir()
    Path("one.c").write_text("#include <stdlib.h>\nint main(void) { return !malloc(99); }")
    program = compile_program("one.c", "-g", "-Wl,--build-id")
    run(["objcopy", "--only-keep-debug", program, "debug/kept"])
    run(["objcopy", "--strip-all", program])
    profile = record([program])
    found = f"lines: {Path('debug/kept').resolve()}\n"
    assert found not in profile.inspect()
    assert found in profile.inspect("--search-path", "debug")
    for options, cause in [
        (["--search-path", "nowhere"], "not a folder"),
        (["--debuginfod"], "needs a server"),
    ]:
        command = [MEMTRACK, "inspect", profile.folder, *options]
        assert cause in run(command, env={"DEBUGINFOD_URLS": ""}, status=2).stderr


def test_explains_truncated_stacks_and_both_placements_of_one_file():
    program = sample("mapped_twice")
    text = run([MEMTRACK, "inspect", record([program]).folder]).stdout
    assert len(re.findall(rf"offset .* {program}$", text, re.MULTILINE)) == 2
    text = run(
        [MEMTRACK, "inspect", record([sample("two_phases")], env={"MEMTRACK_STACK_SIZE": "4k"}).folder]
    ).stdout
    assert re.search(r"\d+ truncated, because they are deeper than MEMTRACK_STACK_SIZE", text)


def test_prints_a_jitdump_as_a_perf_map():
    profile = record([runtime("node"), sample("leaky_service.js")])
    for path in profile.folder.glob("runs/1/*.map"):
        path.write_text("")
    lines = run([MEMTRACK, "inspect", profile.folder, "--perf-map", profile.process.pid]).stdout.splitlines()
    assert all(re.fullmatch(r"[0-9a-f]+ [0-9a-f]+ .+", line) for line in lines)
    assert any("rememberUpload" in line for line in lines)
    assert (
        "no generated code" in run([MEMTRACK, "inspect", profile.folder, "--perf-map", "1"], status=2).stderr
    )
