"""The wheel in a virtual environment, and the npm tarball in a project. Both hold the existing build."""

import json
import os
import re
import shutil
import signal
import sys
from pathlib import Path

import pytest

from support import BUILD, ROOT, Profile, run, runtime, sample
from support.installing import in_namespace, make
from support.libcs import compile_for_musl, compile_for_old_glibc, old_glibc_root
from support.paths import RUNTIMES
from support.runtimes import missing

# One worker makes the packages, once.
pytestmark = pytest.mark.xdist_group("bundles")

PYTHON_SAMPLE = ROOT / "samples/image_cache.py"
KEPT_BY_SAMPLES = 32 << 20
# What manylinux leaves to the system, and even the smallest Debian has.
SYSTEM_LIBRARY = re.compile(r"lib(c|m|dl|rt|pthread|z)\.so\.\d+")


def bundle(kind, source, folder):
    tools = BUILD / "wheel-tools"
    if (process := make(tools / "requirements.txt", status=None)).status:
        missing(f"cannot install the tools of `make wheel`: {process.stderr}")
    run([tools / "bin/python", ROOT / "packaging/bundle", kind, source, folder])
    (made,) = folder.iterdir()
    return made


def new_venv(folder, requirement, python=sys.executable):
    """It sees the system's packages, for pytest."""
    run([python, "-m", "venv", "--without-pip", "--system-site-packages", folder])
    pip = [BUILD / "wheel-tools/bin/python", "-m", "pip", "--python", folder / "bin/python"]
    run([*pip, "install", "--ignore-installed", requirement])
    return folder


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    return bundle("wheel", BUILD, tmp_path_factory.mktemp("wheel"))


@pytest.fixture(scope="module")
def venv(tmp_path_factory, wheel):
    return new_venv(tmp_path_factory.mktemp("venv"), wheel)


@pytest.fixture(scope="module")
def project(tmp_path_factory, wheel):
    npm = runtime("npm")
    tarball = bundle("tarball", wheel, tmp_path_factory.mktemp("tarball"))
    folder = tmp_path_factory.mktemp("project")
    (folder / "package.json").write_text("{}")
    run([npm, "install", "--offline", "--ignore-scripts", "--cache", folder / "cache", tarball], cwd=folder)
    return folder


@pytest.fixture(params=["wheel", "npm"])
def installed(request):
    """The folder of commands, that of the programs, and that of the licences."""
    if request.param == "npm":
        modules = request.getfixturevalue("project") / "node_modules"
        return modules / ".bin", modules / "memtrack/programs", modules / "memtrack/licenses"
    venv = request.getfixturevalue("venv")
    (site,) = venv.glob("lib/python*/site-packages")
    return venv / "bin", site / "memtrack.programs", next(site.glob("memtrack-*.dist-info/licenses"))


def kept(metric, function):
    return Profile(Path("profile").absolute(), None).stacks(metric).total(function)


def test_one_wheel_serves_every_python(wheel):
    assert re.fullmatch(r"memtrack-[\d.]+-py3-none-manylinux_2_\d+_\w+(\.manylinux\w+)*\.whl", wheel.name)
    venv = new_venv(Path("a venv").absolute(), wheel, runtime("py39"))
    code = "import memtrack, os; print(memtrack.active(), *os.listdir(os.getenv('LD_LIBRARY_PATH')))"
    command = [venv / "bin/python", "-m", "memtrack", "run", "--no-report", "-c", code]

    active, *searched = run(command, env={"LD_LIBRARY_PATH": ""}).stdout.split()

    assert active == "True"
    # The space in the path is why the loader has to search for it.
    assert [name for name in searched if ".so" in name] == ["libmemtrack.so"]


def test_python_runs_a_script_and_the_launcher_is_not_recorded(venv):
    process = run([venv / "bin/python", "-m", "memtrack", "run", PYTHON_SAMPLE])

    assert "load_image" in process.stderr
    assert kept("peak", "load_image") >= KEPT_BY_SAMPLES
    assert Path("profile/report.html").is_file()
    assert "-m memtrack" not in run([venv / "bin/memtrack", "inspect", "profile"]).stdout


@pytest.mark.parametrize(
    "words",
    [
        ["app.py"],
        ["--", "app.py"],
        ["-o", "out.py", "--sample=1k", "-m", "app"],
        ["--output", "out.py", "-c", "import app"],
        ["--", "{venv}/bin/python", "app.py"],
    ],
    ids=" ".join,
)
def test_python_gives_its_own_interpreter_the_arguments(venv, words):
    Path("app.py").write_text("import memtrack, sys; print(memtrack.active(), sys.prefix, *sys.argv[1:])")
    words = [word.format(venv=venv) for word in words]

    process = run([venv / "bin/python", "-m", "memtrack", "run", "--no-report", *words, "-o", "x.py"])

    assert process.stdout == f"True {venv} -o x.py\n"


@pytest.mark.parametrize("words", [[], ["-o"], ["--nonsense", "app.py"]], ids=str)
def test_python_leaves_a_wrong_call_to_the_command(venv, words):
    process = run([venv / "bin/python", "-m", "memtrack", "run", *words], status=2)

    assert process.stderr.startswith("memtrack run: ")


def test_pytest_plugin(venv):
    Path("test_it.py").write_text(
        "import pytest\n@pytest.mark.memory_limit('1 MB')\ndef test_it(): bytes(9**8)"
    )
    python = venv / "bin/python"
    (library,) = venv.glob("lib/python*/site-packages/memtrack.programs/libmemtrack.so")

    under_run = run([python, "-m", "memtrack", "run", "--no-report", "-m", "pytest"], status=1)
    preloaded = run([python, "-m", "pytest"], env={"LD_PRELOAD": library}, status=1)

    assert "is over the limit" in under_run.stdout
    assert "is over the limit" in preloaded.stdout


def test_npx_profiles_the_sample(project):
    Path("node_modules").symlink_to(project / "node_modules")
    Path("package.json").write_text("{}")
    manifest = json.loads(Path("node_modules/memtrack/package.json").read_text())
    script = "node_modules/memtrack/programs/share/memtrack/samples/leaky_service.js"

    run([runtime("npx"), "--offline", "memtrack", "run", "--", runtime("node"), script])

    assert "scripts" not in manifest
    assert kept("leaked", "rememberUpload") >= KEPT_BY_SAMPLES
    assert Path("profile/report.html").is_file()


def test_node_types_describe_the_module(project):
    Path("node_modules").symlink_to(project / "node_modules")
    names = run([runtime("node"), "-p", "Object.keys(require('memtrack')).join()"]).stdout.strip()
    Path("app.mts").write_text(
        f"import {{ {names} }} from 'memtrack';\n"
        "const size: number = await region('load', async () => 1);\n"
        "// @ts-expect-error\nif (!size) begin(size);\nconsole.log(size, active());\n"
    )
    run([runtime("typescript/bin/tsc"), "--strict", "--module", "node16", "--lib", "es2022,dom", "app.mts"])

    process = run(["node_modules/.bin/memtrack", "run", "--no-report", runtime("node"), "app.mjs"])

    assert process.stdout == "1 true\n"


def test_status_and_signals_are_passed_on(installed):
    command = [installed[0] / "memtrack", "run", "--no-report", "sh", "-c"]
    # memtrack does not pass the command's own signals back to it, so another process sends this one.
    script = "trap 'echo $PPID; exit 7' TERM; (kill -TERM $PPID); for _ in $(seq 200); do sleep 0.05; done"

    process = run([*command, script], status=7)

    assert int(process.stdout) == process.pid, "a launcher stayed between the caller and memtrack"
    run([*command, "kill -TERM $$"], status=-signal.SIGTERM)


def test_the_program_starts_as_under_the_plain_command(installed):
    def start(memtrack):
        script = "grep -E '^Sig(Ign|Blk)' /proc/self/status; env | cut -d= -f1 | sort"
        return run(
            ["env", "-i", f"PATH={os.defpath}", memtrack, "run", "--no-report", "sh", "-c", script]
        ).stdout

    found = start(installed[0] / "memtrack")

    assert found == start(BUILD / "memtrack")
    assert "LD_LIBRARY_PATH" not in found


def test_the_library_starts_the_collector_and_needs_nothing_bundled(installed):
    commands, programs, _ = installed
    library = programs / "libmemtrack.so"

    process = run([sample("leak")], env={"LD_PRELOAD": library, "MEMTRACK_LOG": "debug"})

    assert f"started {programs}/memtrack as the collector" in process.stderr
    assert "open_session" in run([commands / "memtrack-symbolize", "profile", "--metric=leaked"]).stdout
    assert not re.search("RPATH|RUNPATH", run(["readelf", "--dynamic", library]).stdout)


def test_a_program_for_musl_is_recorded(installed):
    leak = compile_for_musl(ROOT / "samples/leak.c")

    run([installed[0] / "memtrack", "run", "--no-report", leak])

    assert kept("leaked", "open_session") == 100_000


def test_libraries_travel_with_their_licences(installed):
    _, programs, licences = installed
    found = re.findall(r"(\S+) => (\S+)", run(["ldd", programs / "memtrack"]).stdout)
    bundled = {name: Path(path).resolve() for name, path in found if not SYSTEM_LIBRARY.fullmatch(name)}
    index = [line.split() for line in (licences / "bundled/libraries.txt").read_text().splitlines()[2:]]

    assert {path.parent for path in bundled.values()} == {programs.with_name("memtrack.libs")}
    assert any(name.startswith("libglib") for name in bundled)
    assert len(index) == len(bundled)
    for _, package, _ in index:
        assert any("opyright" in path.read_text() for path in (licences / "bundled" / package).iterdir())
    assert "libiberty" in (licences / "packaging/linked-in.txt").read_text()
    assert (licences / "LICENSE").read_text() == (ROOT / "LICENSE").read_text()


@pytest.mark.extended
def test_pip_builds_a_clone(wheel):
    run(["git", "clone", "--quiet", ROOT, "clone"])
    venv = new_venv(Path("venv").absolute(), "./clone")
    shutil.rmtree("clone")

    run([venv / "bin/python", "-m", "memtrack", "run", PYTHON_SAMPLE])

    assert kept("peak", "load_image") >= KEPT_BY_SAMPLES


@pytest.mark.extended
def test_the_release_build_runs_where_there_is_only_glibc_2_28():
    runtime("micromamba")
    build, sysroot = BUILD / "manylinux", old_glibc_root()
    command = [
        ROOT / "scripts/with-glibc-2.28",
        "make",
        "-j2",
        "-C",
        ROOT,
        f"BUILD={os.path.relpath(build, ROOT)}",
        "npm",
    ]
    run(command, env={"MAKEFLAGS": ""})
    assert len(list(build.glob("memtrack-*manylinux_2_28*.whl"))) == 1
    shutil.unpack_archive(*build.glob("memtrack-*.tgz"), "root")
    shutil.copytree(sysroot / "lib64", "root/lib64", symlinks=True)
    shutil.copy(RUNTIMES / "manylinux/lib/libz.so.1", "root/lib64")
    # The sample names its loader by the whole path.
    Path(f"root{sysroot}").parent.mkdir(parents=True)
    Path(f"root{sysroot}").symlink_to("/")
    compile_for_old_glibc(ROOT / "samples/leak.c", output="root/leak")
    shutil.copytree("/lib/terminfo", "root/usr/share/terminfo")
    script = """
        mkdir root/proc root/dev; mount --rbind /proc root/proc; mount --rbind /dev root/dev
        export PATH=$PATH:/usr/sbin TERM=xterm
        chroot root /package/programs/memtrack run /leak
        echo q | script --quiet --return --command 'chroot root /package/programs/memtrack top profile'
    """

    screen = in_namespace(script).stdout

    assert "\x1b[?1049h" in screen, "the bundled ncurses did not find the system's terminal"
    Path("root/profile").rename("profile")
    assert Path("profile/report.html").is_file()
    assert kept("leaked", "open_session") == 100_000
