"""A site is the code that wanted the memory, and not a function that only passes the request on."""

import re
import shutil
import signal
from pathlib import Path

import pytest

from support import ROOT, SYMBOLIZE, compile_program, record, run, runtime
from support.services import free_port, recorded_server
from support.wrappers import assert_no_wrapper_leads

PROGRAMS = ROOT / "tests/programs"
USERS = {f"user_{number}": number * 4000 for number in range(1, 9)}


def sites(profile, *options):
    found = {}
    for site in profile.json("--metric", "leaked", *options)["top_sites"]:
        found[site["name"]] = found.get(site["name"], 0) + site["value"]
    return found


@pytest.mark.parametrize("flags", [[], ["-O0"], ["-gdwarf-4"], ["-gsplit-dwarf"]], ids=str)
def test_wrappers_are_told_from_constructors(flags):
    profile = record([compile_program(PROGRAMS / "wrappers.c", *flags)])
    assert sites(profile) == {**USERS, "alloc_row": 600, "remember": 500}


@pytest.mark.parametrize("flag", ["-g0", "-s"])
def test_many_callers_give_a_wrapper_away_without_debug_data(flag):
    profile = record([compile_program(PROGRAMS / "wrappers.c", flag)])
    values = [site["value"] for site in profile.json("--metric", "leaked")["top_sites"]]
    # Without lines a function is one site, and without names each call is.
    assert values[0] == (32_000 if flag == "-g0" else 16_000)


def test_skip_charges_the_caller():
    profile = record([compile_program(PROGRAMS / "wrappers.c")])
    assert sites(profile, "--skip", "remember", "--skip", "*_row") == {**USERS, "main": 1100}
    said = run([SYMBOLIZE, profile.folder, "--skip", "remembr"]).stderr
    assert "--skip remembr matches no function" in said


def test_skip_takes_a_scripts_function():
    Path("app.py").write_text("def helper():\n    return bytes(30_000_000)\n\n\nkept = helper()\n")
    profile = record([runtime("py313"), "app.py"])
    assert profile.json()["top_sites"][0]["line"] == 2
    assert profile.json("--skip", "helper")["top_sites"][0]["line"] == 5


def test_a_line_in_two_modules_carries_neither():
    Path("shared.h").write_text("#include <stdlib.h>\nstatic void *make(void) { return malloc(1000); }\n")
    Path("one.c").write_text('#include "shared.h"\nvoid *from_library(void) { return make(); }\n')
    Path("two.c").write_text(
        '#include "shared.h"\nvoid *from_library(void);\n'
        "int main(void) { return make() == from_library(); }\n"
    )
    library = compile_program("one.c", "-shared", "-fPIC", output="libone.so")
    (site,) = record([compile_program("two.c", library)]).json("--metric", "leaked")["top_sites"]
    assert (site["name"], site["value"], site["module"]) == ("make", 2000, None)


@pytest.mark.parametrize(
    "server", ["redis-server", pytest.param("redis/bin/redis-server", marks=pytest.mark.extended)]
)
def test_redis(server):
    port = free_port()
    command = [runtime(server), "--bind", "127.0.0.1", "--port", str(port), "--save", ""]
    with recorded_server(command, port, signal.SIGTERM) as profile:
        load = ["-n", 5000, "-r", 10**6, "-d", 500, "-t", "set,lpush,hset", "-P", 20, "-q"]
        run([runtime("redis-benchmark"), "-h", "127.0.0.1", "-p", port, *load])
    assert_no_wrapper_leads(profile)


def test_a_pandas_merge():
    assert_no_wrapper_leads(record([runtime("py313"), PROGRAMS / "python/merge.py"]))


def test_git_which_is_stripped():
    """All of git's allocations go through wrappers, so no site is one of its calls to the allocator."""
    git = runtime("git")
    run([git, "init", "-q", "repository"])
    shutil.copytree(ROOT / "symbolizer", "repository/code")
    run([git, "-C", "repository", "add", "."])
    profile = record([git, "-C", "repository", "diff", "--cached", "--stat", "-p"])
    offsets = [
        int(site["name"][4:], 16) for site in profile.json()["top_sites"][:5] if "git+" in site["name"]
    ]
    assert offsets
    for offset in offsets:
        call = [f"--start-address={offset - 4}", f"--stop-address={offset + 1}"]
        assert not re.search(r"<(m|c|re)alloc@", run(["objdump", "-d", *call, git]).stdout)
