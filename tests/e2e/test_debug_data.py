"""A profile holds what it needs to be read anywhere, and takes up debug data that is found later."""

import contextlib
import re
import shutil
import socket
import sys
import time
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from threading import Thread

import pytest

from support import LIBRARY, SYMBOLIZE, Profile, Stacks, compile_program, record, run, runtime
from support.collectors import collector_of

SOURCE = """#include <stdlib.h>
void *kept;
static __attribute__((noinline)) void NAME(void) { kept = malloc(SIZE); }
int main(void) { NAME(); return 0; }
"""
SIZE = 123_456
UNNAMED = {}


def build(name="hoard", *flags, output="app", size=SIZE):
    Path("app.c").write_text(SOURCE)
    return compile_program("app.c", f"-DNAME={name}", f"-DSIZE={size}", *flags, output=output)


def build_stripped(debug_file, *flags, link=False):
    program = build("hoard", *flags)
    Path(debug_file).parent.mkdir(parents=True, exist_ok=True)
    run(["objcopy", "--only-keep-debug", program, debug_file])
    run(["objcopy", "--strip-all", *([f"--add-gnu-debuglink={debug_file}"] if link else []), program])
    return program


def place(source, target):
    Path(target).parent.mkdir(parents=True, exist_ok=True)
    shutil.move(source, target)


def build_id_path(program):
    digits = re.search(r"Build ID: (\w+)", run(["readelf", "-n", program]).stdout)[1]
    return f".build-id/{digits[:2]}/{digits[2:]}.debug"


def named(name="hoard", size=SIZE):
    return {f"{name} (app.c:3)": size}


def leaks(profile, *options):
    """The leaked bytes of each site that has a line in the fixture."""
    text = profile.symbolize("--format", "text", "--metric", "leaked", *options)
    stacks = profile.stacks("leaked", *options)
    sites = re.findall(r"%  (\w+) \(.*(app\.c:\d+)\)", text)
    return {f"{name} ({line})": stacks.total(name) for name, line in sites}


def stored(profile, name):
    return sorted((profile.folder / "modules").glob(f"{name}-*"))


def await_collector(profile):
    """Its lock would not do: after a short program, it may not have taken that yet."""
    (control,) = profile.folder.rglob("run")
    while collector_of(control.parent):
        time.sleep(0.01)


def record_without_harvest(command):
    """A library with no collector beside it stores nothing but pinned copies."""
    Path("alone").mkdir()
    profile = record(command, env={"LD_PRELOAD": Path(shutil.copy(LIBRARY, "alone")).absolute()})
    for pinned in profile.folder.glob("modules/app-*.pinned"):
        pinned.unlink()
    assert not stored(profile, "app")
    return profile


@pytest.mark.parametrize("symbolized_before", [True, False])
def test_packed_profile_outlives_its_binaries(symbolized_before):
    Path("bin").mkdir()
    library = build("hoard", "-shared", "-fPIC", "-Dmain=enter", output="bin/libhoard.so")
    Path("main.c").write_text("int enter(void);\nint main(void) { return enter(); }\n")
    profile = record([compile_program("main.c", library, output="bin/main")])
    await_collector(profile)
    reference = profile if symbolized_before else Profile(shutil.copytree("profile", "copy"), profile.process)
    expected = reference.symbolize("--format", "folded")
    run(["tar", "cf", "profile.tar", "profile"])
    shutil.rmtree("bin")
    shutil.rmtree("profile")
    Path("elsewhere").mkdir()
    run(["tar", "xf", "profile.tar", "-C", "elsewhere"])
    moved = Profile(Path("elsewhere/profile"), profile.process)
    assert moved.symbolize("--format", "folded") == expected
    assert leaks(moved) == named()


def test_a_thousand_runs_store_each_module_once():
    profile = record(["sh", "-c", 'i=0; while [ $i -lt 1000 ]; do "$0"; i=$((i + 1)); done', build()])
    assert profile.stacks("allocated").total("main", "hoard") == 1000 * SIZE
    names = [path.name.rsplit("-", 1)[0] for path in stored(profile, "*")]
    assert len(names) == len(set(names))
    assert {"app", "libc.so.6"} <= set(names)
    assert not list(profile.folder.glob("modules/*.pinned"))


@pytest.mark.parametrize("build_id", ["sha1", "none"])
def test_rebuilt_binary_gives_no_names_until_the_old_one_is_supplied(build_id):
    program = build("hoard", f"-Wl,--build-id={build_id}")
    profile = record_without_harvest([program])
    place(program, "old/renamed")
    build("wrong", f"-Wl,--build-id={build_id}")
    report = run([SYMBOLIZE, profile.folder, "--format", "folded"])
    assert f"{program} has changed since the run" in report.stderr
    assert "wrong" not in report.stdout
    assert "hoard" not in report.stdout
    assert leaks(profile, "--search-path", "old") == named()


def test_sysroot_supplies_an_original_that_is_gone():
    program = build()
    profile = record_without_harvest([program])
    place(program, f"root{program}")
    assert f"{program} is gone" in run([SYMBOLIZE, profile.folder]).stderr
    assert leaks(profile, "--search-path", "root") == named()


def test_debug_file_is_not_taken_for_the_original():
    program = build_stripped("flat/debug")
    profile = record_without_harvest([program])
    place(program, "binaries/app")
    assert f"{program} is gone" in run([SYMBOLIZE, profile.folder, "--search-path", "flat"]).stderr
    assert leaks(profile, "--search-path", "flat", "--search-path", "binaries") == named()


def test_two_files_at_one_path():
    build("first", size=1111)
    build("second", output="next", size=2222)
    profile = record(["sh", "-c", "./app; mv next app; ./app; rm app"])
    assert leaks(profile) == named("first", 1111) | named("second", 2222)
    assert len(stored(profile, "app")) == 2


def test_one_file_at_two_paths():
    shutil.copy(build(), "twin")
    profile = record(["sh", "-c", "./app; ./twin; true"])
    assert profile.stacks("leaked").total("main", "hoard") == 2 * SIZE
    assert len(stored(profile, "app") + stored(profile, "twin")) == 1


@pytest.mark.parametrize("build_id", ["sha1", "none"])
@pytest.mark.parametrize("debug_file", ["app.dbg", ".debug/app.dbg"])
def test_debuglink(debug_file, build_id):
    assert leaks(record([build_stripped(debug_file, f"-Wl,--build-id={build_id}", link=True)])) == named()


def test_zstd_compressed_debug_file():
    program = build_stripped("flat/debug")
    if run(["objcopy", "--compress-debug-sections=zstd", "flat/debug"], status=None).status:
        pytest.skip("this objcopy has no zstd")
    assert leaks(record([program]), "--search-path", "flat") == named()


@pytest.mark.parametrize("original_is_gone", [False, True])
@pytest.mark.parametrize("layout", ["usr/lib/debug/{id}", "{id}", "any name"])
def test_debug_data_found_later_is_kept(layout, original_is_gone):
    program = build_stripped("hidden")
    profile = record([program])
    assert leaks(profile) == UNNAMED
    place("hidden", "found/" + layout.format(id=build_id_path(program)))
    if original_is_gone:
        program.unlink()
    assert leaks(profile, "--search-path", "found") == named()
    improved = profile.stacks("leaked")
    assert improved.total("_start", "main", "hoard") == SIZE
    shutil.rmtree("found")
    assert profile.stacks("leaked") == improved
    assert len(stored(profile, "app")) == 1


def test_poorer_or_foreign_files_change_nothing():
    program = build()
    run(["objcopy", "--strip-debug", program])
    profile = record([program])
    before = profile.stacks("leaked")
    assert before.total("main", "hoard") == SIZE
    contents = stored(profile, "app")[0].read_bytes()
    run(["objcopy", "--strip-all", program])
    place(build("wrong", output="other"), "flat/" + build_id_path(program))
    Path("flat/app").write_bytes(program.read_bytes()[:1000])
    assert profile.stacks("leaked", "--search-path", "flat") == before
    assert stored(profile, "app")[0].read_bytes() == contents


def test_unusable_places_are_errors():
    profile = record([build()])
    missing = run([SYMBOLIZE, profile.folder, "--search-path", "nowhere"], status=2)
    assert "--search-path nowhere is not a folder" in missing.stderr
    assert "DEBUGINFOD_URLS is not set" in run([SYMBOLIZE, profile.folder, "--debuginfod"], status=2).stderr


def test_node_is_stored_small():
    profile = record([runtime("node"), "-e", "0"])
    profile.symbolize("--format", "folded")
    (module,) = stored(profile, "node")
    assert module.stat().st_size < 10_000_000


def test_no_connection_without_the_flag():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        env = {
            "DEBUGINFOD_URLS": f"http://127.0.0.1:{listener.getsockname()[1]}",
            "DEBUGINFOD_CACHE_PATH": Path("cache").absolute(),
            "DEBUGINFOD_TIMEOUT": 1,
        }
        profile = record([build_stripped("hidden")], env=env)
        run([SYMBOLIZE, profile.folder], env=env)
        assert connections_waiting(listener) == 0


def connections_waiting(listener):
    listener.setblocking(False)
    count = 0
    with contextlib.suppress(BlockingIOError):
        while True:
            listener.accept()[0].close()
            count += 1
    return count


@pytest.mark.parametrize("has_second_server", [False, True])
def test_stalled_server_is_not_waited_for_again(has_second_server):
    """Four programs lack debug data, and a second server has that of the last."""
    for number in range(3):
        build(f"other{number}", "-s", output=f"other{number}")
    program = build_stripped("hidden")
    build_id = "".join(Path(build_id_path(program)).with_suffix("").parts[1:])
    place("hidden", f"served/buildid/{build_id}/debuginfo")
    profile = record(["sh", "-c", "./other0; ./other1; ./other2; ./app"])
    await_collector(profile)
    with (
        socket.create_server(("127.0.0.1", 0)) as stalled,
        ThreadingHTTPServer(
            ("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory="served")
        ) as second,
    ):
        Thread(target=second.serve_forever, daemon=True).start()
        urls = [f"http://127.0.0.1:{server.getsockname()[1]}" for server in (stalled, second.socket)]
        env = {
            "DEBUGINFOD_URLS": " ".join(urls[: 1 + has_second_server]),
            "DEBUGINFOD_CACHE_PATH": Path("cache").absolute(),
            "DEBUGINFOD_TIMEOUT": 2,
            "DEBUGINFOD_RETRY_LIMIT": 0,
            "no_proxy": "127.0.0.1",
        }
        report = run([SYMBOLIZE, profile.folder, "--debuginfod", "--format", "folded"], env=env)
        second.shutdown()
        # Of several servers, each is asked once more, to learn which one stalls.
        assert connections_waiting(stalled) == 1 + has_second_server
    assert re.findall(r"server (\S+) timed out", report.stderr) == urls[:1]
    assert leaks(profile) == (named() if has_second_server else UNNAMED)


# debuginfod listens on every address, so it runs where loopback is the only one.
WITH_SERVER = """
import os, subprocess, sys, time, urllib.request
server_program, build_id, *command = sys.argv[1:]
url = "http://127.0.0.1:8002"
subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
server = subprocess.Popen([server_program, "-d", "index.sqlite", "-p", "8002", "-F", "served"], stdout=2)
try:
    while server.poll() is None:
        try:
            for kind in "debuginfo", "executable":
                direct.open(f"{url}/buildid/{build_id}/{kind}").close()
            break
        except OSError:
            time.sleep(0.05)
    env = {"DEBUGINFOD_URLS": url, "DEBUGINFOD_CACHE_PATH": os.path.abspath("cache")}
    sys.exit(subprocess.run(command, env=env).returncode)
finally:
    server.kill()
    server.wait()
"""


@pytest.mark.parametrize("harvested", [True, False])
def test_debuginfod_names_a_stripped_program(harvested):
    server = runtime("debuginfod")
    if run(["unshare", "-rn", "true"], status=None).status:
        pytest.skip("no private network namespace can be made here")
    program = build_stripped("served/debug")
    build_id = "".join(Path(build_id_path(program)).with_suffix("").parts[1:])
    profile = record([program]) if harvested else record_without_harvest([program])
    assert leaks(profile) == UNNAMED
    place(program, "served/program")
    command = [SYMBOLIZE, profile.folder, "--debuginfod", "--format", "folded", "--metric", "leaked"]
    report = run(
        ["unshare", "-rn", sys.executable, "-c", WITH_SERVER, server, build_id, *command],
        env={"PATH": "/usr/sbin:/usr/bin:/sbin:/bin"},
    )
    assert Stacks.parse(report.stdout).total("main", "hoard") == SIZE
    shutil.rmtree("cache")
    assert leaks(profile) == named()
