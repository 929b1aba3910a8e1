"""Finds and builds the libraries that tests load beside memtrack."""

from pathlib import Path

from .commands import compile_program, run
from .paths import LIBRARY, RUNTIMES, SYMBOLIZE
from .runtimes import missing

ALLOCATORS = {"jemalloc": "jemalloc", "mimalloc": "mimalloc", "tcmalloc": "tcmalloc_minimal"}
# A program that opens a plugin and calls one function of it.
HOST = '#include <dlfcn.h>\nint main(void) { ((void (*)(void))dlsym(dlopen("%s", RTLD_NOW), "%s"))(); }'


def newest_mimalloc():
    """The flags that build a program with it. It offers its own functions only, and leaves malloc alone."""
    prefix = RUNTIMES / "mimalloc3"
    if not prefix.is_dir():
        missing("mimalloc 3 is missing: scripts/install-runtimes installs it")
    return [f"-I{prefix}/include", prefix / "lib/libmimalloc.so", f"-Wl,-rpath,{prefix}/lib"]


def library(allocator, suffix=".so"):
    path = Path(
        run(["cc", f"-print-file-name=lib{ALLOCATORS.get(allocator, allocator)}{suffix}"]).stdout.strip()
    )
    if not path.is_absolute():
        missing(f"{path} is missing: `make test` installs it")
    return path.resolve()


def behind(allocator):
    return {"LD_PRELOAD": f"{LIBRARY}:{library(allocator)}"}


def warnings(profile):
    return run([SYMBOLIZE, profile.folder, "--format", "json", "-o", "-"]).stderr


def build(name, source, *flags):
    Path(name).write_text(source)
    return compile_program(name, *flags, output=name.split(".")[0] + (".so" if "-shared" in flags else ""))
