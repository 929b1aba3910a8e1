"""`make install`, `make uninstall` and the build's flags, all inside the test's own folder."""

import json
import os
import re
import shlex
import shutil
import stat
import sys
from pathlib import Path

import pytest

from support import BUILD, LIBRARY, ROOT, SYMBOLIZE, Profile, compile_program, record, run, runtime, sample
from support.installing import in_namespace, install, make

LEAKED = 100_000
ODD_NAME = "my 'own' tools"


def listing(folder="."):
    return {str(path) for path in Path(folder).rglob("*")}


def leaked(folder):
    return Profile(Path(folder).absolute(), None).stacks("leaked").total("main", "open_session")


def through_a_shell():
    """The sample is a child, in another folder, of a script that has replaced the library path."""
    return ["sh", "-c", 'cd / && LD_LIBRARY_PATH=/nowhere "$0"; exit', sample("leak")]


def starts_collector(library, **env):
    process = run([sample("leak")], env={"LD_PRELOAD": library, "MEMTRACK_LOG": "debug", **env})
    return bool(re.search("started .* as the collector", process.stderr))


def test_staged_install_stays_in_the_stage_and_ignores_the_umask():
    build_before = {path: os.stat(path).st_mtime_ns for path in listing(BUILD / "share")}
    mask = os.umask(0o077)
    try:
        install(DESTDIR=Path("stage").absolute(), PREFIX="/opt/memtrack", LDCONFIG="/never/run")
    finally:
        os.umask(mask)

    prefix = Path("stage/opt/memtrack")
    assert os.listdir(".") == ["stage"]
    assert os.listdir("stage") == ["opt"]
    for path in map(Path, listing("stage")):
        assert path.resolve().is_relative_to(Path("stage").resolve())
        executable = path.is_dir() or path.resolve().parent.name == "bin"
        assert stat.S_IMODE(path.stat().st_mode) & 0o777 == (0o755 if executable else 0o644), path
    assert "prefix=/opt/memtrack\n" in (prefix / "lib/pkgconfig/memtrack.pc").read_text()
    assert (prefix / "share/doc/memtrack/docs/../samples/ci/github.yml").is_file()
    assert (prefix / "share/doc/memtrack/docs/install.md").is_file()
    assert {path: os.stat(path).st_mtime_ns for path in build_before} == build_before


@pytest.mark.parametrize("libdir", ["lib", "lib64", "lib/x86_64-linux-gnu", "{here}/outside/of/it"])
def test_parts_find_each_other_after_a_move(libdir):
    install(PREFIX=Path("old/prefix").absolute(), LIBDIR=libdir.format(here=Path("old").absolute()))
    Path("old").rename("new")
    library = Path("new/prefix", libdir.format(here=".."), "libmemtrack.so").resolve()
    Path("link").symlink_to("new/prefix/bin/memtrack")

    process = run(["./link", "run", "--", "sh", "-c", 'echo "$LD_PRELOAD"; "$0"', sample("leak")])

    assert process.stdout.splitlines()[0] == str(library)
    assert leaked("profile") == LEAKED
    Path("library.so").symlink_to(library)
    assert starts_collector("./library.so")


def test_bin_may_be_a_link_to_somewhere_else():
    Path("dotfiles/bin").mkdir(parents=True)
    Path("prefix").mkdir()
    Path("prefix/bin").symlink_to("../dotfiles/bin")
    install(PREFIX=Path("prefix").absolute())

    run(["prefix/bin/memtrack", "run", sample("leak")])

    assert leaked("profile") == LEAKED
    assert starts_collector("prefix/lib/libmemtrack.so")


def test_prefix_with_spaces_and_quotes():
    prefix = Path(ODD_NAME).absolute()
    install(PREFIX=prefix)
    Path("marks.c").write_text("#include <memtrack.h>\nint main(void) { return !memtrack_active(); }\n")
    flags = run(["pkg-config", "--cflags", "memtrack"], env={"PKG_CONFIG_PATH": prefix / "lib/pkgconfig"})
    marks = compile_program("marks.c", *shlex.split(flags.stdout))
    script = f'cd / && "$0" && "$1" && {sys.executable} -c "import memtrack; assert memtrack.active()"'

    run([prefix / "bin/memtrack", "run", "sh", "-c", script, sample("leak"), marks])

    assert leaked("profile") == LEAKED
    make("uninstall", PREFIX=prefix)
    assert not prefix.exists()


def test_tilde_that_the_shell_left_alone():
    install(PREFIX="~/.local", env={"HOME": Path.cwd()})

    assert Path(".local/bin/memtrack").is_file()


def test_uninstall_leaves_what_was_there():
    for name in "bin/other", "share/man/man1/memtrack-other.1", "share/memtrack/notes":
        Path("prefix", name).parent.mkdir(parents=True)
        Path("prefix", name).write_text("not memtrack's")
    Path("prefix/include").mkdir()
    before = listing()
    prefix = Path("prefix").absolute()
    install(PREFIX=prefix, LIBDIR="lib64")
    install(PREFIX=prefix, PYTHONDIR="lib/site")
    assert not Path("prefix/lib64").exists()
    run([sys.executable, "-c", "import site; site.addsitedir('prefix/lib/site'); import memtrack"])
    assert Path("prefix/share/memtrack/python/memtrack/__pycache__").is_dir()

    make("uninstall", PREFIX=prefix)

    assert listing() == before
    assert "put nothing into" in make("uninstall", PREFIX=prefix).stderr


def test_without_help2man_only_the_man_pages_are_left_out():
    Path("tools").mkdir()
    for program in Path("/usr/bin").iterdir():
        if program.name != "help2man":
            Path("tools", program.name).symlink_to(program)

    process = install(PREFIX=Path("prefix").absolute(), env={"PATH": Path("tools").absolute()})

    assert "help2man is missing" in process.stderr
    assert not Path("prefix/share/man").exists()
    assert Path("prefix/share/doc/memtrack/README.md").exists()


def test_half_an_installation_can_be_removed():
    Path("prefix").mkdir()
    Path("prefix/include").write_text("in the way")
    before = listing()
    install(PREFIX=Path("prefix").absolute(), status=2)
    assert Path("prefix/bin/memtrack").exists()

    make("uninstall", PREFIX=Path("prefix").absolute())

    assert listing() == before


@pytest.fixture
def ldconfig():
    """The real one, with a cache of its own and a configuration that names system/lib."""
    real = shutil.which("ldconfig", path=f"{os.defpath}:/usr/sbin:/sbin") or runtime("ldconfig")
    here = Path.cwd()
    Path("ld.so.conf").write_text(f"{here}/lib\n")
    Path("lib").symlink_to("system/lib")
    script = here / "ldconfig"
    script.write_text(f'#!/bin/sh\nexec {real} -X -i -f "{here}/ld.so.conf" -C "{here}/ld.so.cache" "$@"\n')
    script.chmod(0o755)
    return script


def test_only_a_system_install_refreshes_the_loader(ldconfig):
    cache, system = Path("ld.so.cache"), Path("system").absolute()
    (system / "lib").mkdir(parents=True)
    install(PREFIX=system, DESTDIR=Path("stage").absolute(), LDCONFIG=ldconfig)
    assert "does not search" in install(PREFIX=Path("private").absolute(), LDCONFIG=ldconfig).stdout
    assert not cache.exists()

    install(PREFIX=system, LDCONFIG=ldconfig)
    assert os.fsencode(Path("lib/libmemtrack.so").absolute()) in cache.read_bytes()

    make("uninstall", PREFIX=system, LDCONFIG=ldconfig)
    assert os.fsencode(Path("lib/libmemtrack.so").absolute()) not in cache.read_bytes()


def test_bare_name_after_a_system_install(ldconfig):
    install(PREFIX=Path("system").absolute(), LDCONFIG=ldconfig)

    process = in_namespace(
        'mount --bind ld.so.cache /etc/ld.so.cache; MEMTRACK_LOG=debug LD_PRELOAD=libmemtrack.so "$@"',
        *through_a_shell(),
    )

    assert f"started {Path.cwd()}/system/lib/memtrack/collector" in process.stderr
    assert leaked("profile") == LEAKED


def test_the_tests_run_from_a_build_whose_path_has_a_space():
    Path("my build/samples").mkdir(parents=True)
    for file in LIBRARY, SYMBOLIZE, BUILD / "memtrack", sample("leak"):
        shutil.copy(file, Path("my build", file.relative_to(BUILD)))
    script = "from support import *; print(record([sample('leak')]).stacks('leaked').total('open_session'))"
    env = {"MEMTRACK_BUILD": Path("my build").absolute(), "PYTHONPATH": ROOT / "tests"}
    assert run([sys.executable, "-c", script], env=env).stdout == f"{LEAKED}\n"


def test_bare_name_found_through_the_library_path():
    env = {"LD_PRELOAD": LIBRARY.name, "LD_LIBRARY_PATH": os.path.relpath(BUILD)}

    assert record(through_a_shell(), env=env).stacks("leaked").total("open_session") == LEAKED


def test_library_alone_in_a_root_with_only_libc():
    for path in re.findall(r"(/\S+) \(0x", run(["ldd", sample("leak")]).stdout):
        Path("root" + path).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(path, "root" + path)
    for file in LIBRARY, sample("leak"):
        shutil.copy(file, "root")
    Path("root/proc").mkdir()
    # chroot itself must not be the one that is preloaded.
    enter = "import os; os.chroot('root'); os.chdir('/'); "
    enter += "os.execve('/leak', ['leak'], {'LD_PRELOAD': '/libmemtrack.so'})"

    process = in_namespace('mount --rbind /proc root/proc; "$@"', sys.executable, "-c", enter)

    assert (process.stdout, process.stderr) == ("handled 100 requests\n", "")
    assert leaked("root/profile") == LEAKED


def test_python_finds_the_module_and_the_plugin_in_the_user_site():
    home = {"HOME": Path.cwd()}
    install(PREFIX=Path(".local").absolute(), PYTHON=sys.executable, env=home)
    Path("test_it.py").write_text(
        "import pytest\n@pytest.mark.memory_limit('1 MB')\ndef test_it(): bytes(9**8)"
    )

    where = run([sys.executable, "-c", "import memtrack; print(memtrack.__file__)"], env=home).stdout
    tests = run([sys.executable, "-m", "pytest"], env={**home, "LD_PRELOAD": LIBRARY}, status=1)

    assert where.startswith(str(Path(".local").absolute()))
    assert "is over the limit" in tests.stdout


def test_python_of_a_virtual_environment_is_preferred():
    run([sys.executable, "-m", "venv", "--without-pip", "venv"])
    install(PREFIX=Path("venv").absolute())

    assert run(["venv/bin/python", "-c", "import memtrack; print(memtrack.active())"]).stdout == "False\n"


def test_node_finds_the_module():
    install(PREFIX=Path("prefix").absolute())
    Path("node_modules").symlink_to("prefix/lib/node")
    Path("app.mjs").write_text("import { active } from 'memtrack'; console.log(active());")

    assert run([runtime("node"), "app.mjs"]).stdout == "false\n"
    assert run(["prefix/bin/memtrack", "run", "--no-report", runtime("node"), "app.mjs"]).stdout == "true\n"


def test_one_version_everywhere():
    install(PREFIX=Path("prefix").absolute())
    first, *formats = run(["prefix/bin/memtrack", "--version"]).stdout.splitlines()
    version = first.removeprefix("memtrack ")
    data = Path("prefix/share/memtrack")

    assert re.fullmatch(r"\d+\.\d+\.\d+", version)
    assert [re.sub(r" format \d+$", "", line) for line in formats] == [
        "profile",
        "results",
        "summary",
        "comparison",
    ]
    assert run(["prefix/bin/memtrack-symbolize", "--version"]).stdout.splitlines() == [
        f"memtrack-symbolize {version}",
        *formats,
    ]
    assert f"Version: {version}\n" in Path("prefix/lib/pkgconfig/memtrack.pc").read_text()
    assert f"Version: {version}\n" in (data / f"python/memtrack-{version}.dist-info/METADATA").read_text()
    assert json.loads((data / "node/memtrack/package.json").read_text())["version"] == version


def test_debian_package():
    runtime("dpkg-shlibdeps")
    libdir = "lib/" + run(["dpkg-architecture", "-qDEB_HOST_MULTIARCH"]).stdout.strip()
    install(DESTDIR=Path("stage").absolute(), PREFIX="/usr", LIBDIR=libdir, NODEDIR="share/nodejs")
    run([ROOT / "packaging/debian/build", "stage", "1.2.3", "."])
    (package,) = Path().glob("memtrack_1.2.3_*.deb")
    run(["dpkg-deb", "--raw-extract", package, "root"])

    depends = run(["dpkg-deb", "--field", package, "Depends"]).stdout
    assert all(name in depends for name in ("libc6 (>=", "libdw1", "libglib2.0", "libunwind"))
    assert "ldconfig" in Path("root/DEBIAN/triggers").read_text()
    assert "LGPL-2.1" in Path("root/usr/share/doc/memtrack/copyright").read_text()
    assert Path("root/usr", libdir, "musl/libmemtrack.so").exists() == (BUILD / "musl").exists()
    run(["root/usr/bin/memtrack", "run", sample("leak")])
    assert leaked("profile") == LEAKED


def test_changed_flags_rebuild_but_install_keeps_them():
    build = Path("build").absolute()
    objects = [build / "obj/common/units.o", build / "obj-preload/common/units.o"]
    flags = {"CFLAGS": "-O1 -DNOTE='\"a, #b\"'", "LDFLAGS": "-Wl,-z,relro"}

    def compiled(*words, **variables):
        return make(*words, BUILD=build, MUSL_CC="false", **variables).stdout.count("common/units.c")

    assert compiled(*objects, **flags) == 2
    assert compiled(*objects, **flags) == 0
    assert compiled("--dry-run", "install") == 0
    planned = make("--dry-run", "install", BUILD=build, MUSL_CC="false").stdout.splitlines()
    links = [line for line in planned if re.search(r"-o \S+/(libmemtrack.so|memtrack\S*) ", line)]
    assert len(links) >= 3
    assert all(flags["CFLAGS"] in line and flags["LDFLAGS"] in line for line in links)
    assert compiled("--dry-run", "install", CFLAGS="-O3") == 2
    assert compiled(*objects, env={**flags, "CFLAGS": "-Os"}) == 2


@pytest.mark.extended
def test_library_works_with_the_flags_of_distributions():
    library = Path("build/libmemtrack.so").absolute()
    make(
        library,
        BUILD=library.parent,
        WERROR=1,
        CPPFLAGS="-U_FORTIFY_SOURCE -D_FORTIFY_SOURCE=3 -D_FILE_OFFSET_BITS=64 -D_TIME_BITS=64",
        CFLAGS="-O2 -flto=auto -fPIE -fno-plt -fexceptions -fstack-protector-strong -fstack-clash-protection",
        LDFLAGS="-pie -Wl,-z,relro,-z,now,--as-needed -flto=auto",
    )

    profile = record([runtime("node"), ROOT / "samples/leaky_service.js"], env={"LD_PRELOAD": library})

    assert profile.stacks("leaked").total("rememberUpload") >= 32 << 20
