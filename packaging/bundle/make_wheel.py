"""Makes a manylinux wheel of a finished build."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import licences

ROOT = Path(__file__).resolve().parents[2]
COMMANDS = ("memtrack", "memtrack-symbolize")
# Where the libraries are if the loader does not find them by itself. auditwheel reads it too.
SEARCH_VARIABLE = "AUDITWHEEL_LD_LIBRARY_PATH"


def run(*command: object, **variables: str) -> str:
    """Shows what a tool said only if it failed."""
    words = [str(word) for word in command]
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    environment = {**os.environ, "PATH": path, **variables}
    process = subprocess.run(words, cwd=ROOT, env=environment, capture_output=True, text=True, check=False)
    if process.returncode:
        sys.exit(f"{process.stdout}{process.stderr}make wheel: {words[0]} failed")
    return process.stdout


def needed_libraries(program: Path) -> dict[str, Path]:
    listing = run("ldd", program, LD_LIBRARY_PATH=os.environ.get(SEARCH_VARIABLE, ""))
    return {name: Path(path).resolve() for name, path in re.findall(r"(\S+) => (/.*) \(0x", listing)}


def disguise_glib(programs: Path, libraries: dict[str, Path], folder: Path) -> None:
    """manylinux counts GLib as part of every system, but slim images lack it. auditwheel goes by the name."""
    name, alias = "libglib-2.0.so.0", "libglib-bundled.so.0"
    if name in libraries:
        (folder / alias).symlink_to(libraries[name])
        for command in COMMANDS:
            run("patchelf", "--replace-needed", name, alias, programs / command)


def add_licences(tree: Path, libraries: dict[str, Path]) -> None:
    (folder,) = tree.glob("*.dist-info/licenses")
    by_name = {path.name: path for path in libraries.values()}
    # auditwheel puts a hash before the first dot.
    bundled = [by_name[re.sub(r"-[0-9a-f]{8}\.", ".", path.name)] for path in tree.glob("memtrack.libs/*")]
    try:
        licences.collect(bundled, folder / "bundled")
    except LookupError as error:
        sys.exit(f"make wheel: {error}")
    for text in licences.referred_to(ROOT / "packaging/linked-in.txt"):
        shutil.copyfile(text, folder / "packaging" / text.name)


def make_wheel(build: Path, output: Path, work: Path) -> Path:
    programs = work / "programs"
    run(ROOT / "packaging/bundle/stage", build, programs)
    # auditwheel would take the library for musl as a sign that the wheel is for musl.
    if (programs / "musl").is_dir():
        (programs / "musl").rename(work / "musl")
    libraries = {name: path for each in COMMANDS for name, path in needed_libraries(programs / each).items()}
    disguise_glib(programs, libraries, work)

    run("hatchling", "build", "-t", "wheel", "-d", work / "plain", MEMTRACK_WHEEL_PROGRAMS=str(programs))
    search = os.pathsep.join(filter(None, [str(work), os.environ.get(SEARCH_VARIABLE)]))
    repair = ["auditwheel", "repair", "--zip-compression-level=0", "--wheel-dir", work / "repaired"]
    run(*repair, *work.glob("plain/*.whl"), **{SEARCH_VARIABLE: search})

    run("wheel", "unpack", "--dest", work / "tree", *work.glob("repaired/*.whl"))
    (tree,) = work.glob("tree/*")
    if (work / "musl").is_dir():
        (work / "musl").rename(tree / "memtrack.programs/musl")
    add_licences(tree, libraries)
    run("wheel", "pack", "--dest-dir", work, tree)
    (wheel,) = work.glob("*.whl")
    return Path(shutil.move(wheel, output / wheel.name))
