"""Compiles programs for other C libraries than the system's: musl, and the oldest glibc that is supported."""

import platform
from pathlib import Path

from .commands import FLAGS, compile_program, run
from .paths import BUILD, ROOT, RUNTIMES
from .runtimes import missing, runtime

MUSL_LIBRARY = BUILD / "musl/libmemtrack.so"
PROGRAMS = ROOT / "tests/programs/libc"


def compile_for_musl(source, *flags, output=None):
    output = Path(output or Path(source).stem).absolute()
    compiler = runtime("musl-gcc")
    if not MUSL_LIBRARY.exists():
        missing(f"{MUSL_LIBRARY} is missing: `make musl` builds it")
    run([compiler, *FLAGS, source, "-o", output, *flags])
    return output


def old_glibc_root():
    root = RUNTIMES / "glibc228" / f"{platform.machine()}-conda-linux-gnu/sysroot"
    return root if root.is_dir() else missing("glibc 2.28 is missing: scripts/install-runtimes installs it")


def compile_for_old_glibc(source, *flags, output=None):
    """The program names that glibc's own loader and libraries, so it starts like any other."""
    root = old_glibc_root()
    [loader] = (root / "lib64").glob("ld-linux*")
    folders = [root / "lib64", root / "usr/lib64"]
    if Path(source).suffix == ".cpp":
        # The system's C++ library needs the system's glibc.
        folders.append(Path(runtime("node22")).parents[1] / "lib")
    search = [flag for folder in folders for flag in (f"-L{folder}", f"-Wl,-rpath,{folder}")]
    linking = [f"-B{root}/usr/lib64", f"-Wl,--dynamic-linker={loader},--disable-new-dtags", *search]
    return compile_program(source, f"--sysroot={root}", *linking, *flags, output=output)


def build_library(folder, *settings):
    """Builds libmemtrack.so alone. The packages' headers are left out, as they bring the system's libc."""
    library = folder / "libmemtrack.so"
    plain = ["-j2", "WERROR=1", f"BUILD={folder}", "PACKAGE_CFLAGS=", "MISSING="]
    run(["make", "-C", ROOT, *plain, *settings, library], env={"MAKEFLAGS": ""})
    return library
