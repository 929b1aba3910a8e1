"""Builds for aarch64, and runs the result under qemu-user."""

import functools
import os
from pathlib import Path

from .commands import FLAGS, run
from .paths import BUILD, ROOT, RUNTIMES
from .profiles import Profile
from .runtimes import missing, runtime

SYSROOT = RUNTIMES / "aarch64"
CROSS_BUILD = BUILD / "aarch64"
PROTECTED = "-mbranch-protection=standard"
# Every extension. qemu's own signing function is many times faster to emulate than Arm's.
NEWEST_CPU = "max,pauth-impdef=on"
OLDEST_CPU = "cortex-a53"


def installed(path):
    """A path that scripts/install-aarch64 makes. Without it the test is skipped, or in CI fails."""
    if not path.exists():
        missing(f"{path} is missing: scripts/install-aarch64 makes it")
    return path


@functools.cache
def cross_built(name, *flags):
    """Makes a file with the project's Makefile, such as `libmemtrack.so`, and returns its path."""
    folder = CROSS_BUILD / ("protected" if PROTECTED in flags else "plain")
    compiler = f"{runtime('aarch64-linux-gnu-gcc')} --sysroot={installed(SYSROOT)}"
    env = {
        "MAKEFLAGS": "",
        "PKG_CONFIG_SYSROOT_DIR": SYSROOT,
        "PKG_CONFIG_LIBDIR": f"{SYSROOT}/usr/lib/aarch64-linux-gnu/pkgconfig:{SYSROOT}/usr/share/pkgconfig",
    }
    settings = [f"BUILD={folder}", f"CC={compiler}", f"CFLAGS={' '.join(['-O2', *flags])}", "LDFLAGS="]
    settings += ["CPPFLAGS=", "AR=aarch64-linux-gnu-ar", "WERROR=1"]
    run(["make", f"-j{os.cpu_count()}", *settings, folder / name], env=env, cwd=ROOT)
    return folder / name


def cross_compile(source, *flags, output=None):
    """Like `compile_program`."""
    source = Path(source)
    output = Path(output or source.stem).absolute()
    compiler = runtime("aarch64-linux-gnu-g++" if source.suffix == ".cpp" else "aarch64-linux-gnu-gcc")
    run([compiler, *FLAGS, source, "-o", output, *flags])
    return output


def emulated(command, *, env=None, cpu=NEWEST_CPU, options=()):
    """The command that runs an aarch64 program. `env` is for the program, and not for qemu."""
    variables = [word for name, value in (env or {}).items() for word in ("-E", f"{name}={value}")]
    return [runtime("qemu-aarch64"), "-cpu", cpu, "-L", installed(SYSROOT), *options, *variables, *command]


def record_emulated(command, *, env=None, protected=False, status=0, **how):
    """Like `record`. The other options are those of `emulated`."""
    library = cross_built("libmemtrack.so", *([PROTECTED] if protected else []))
    process = run(emulated(command, env={"LD_PRELOAD": library, **(env or {})}, **how), status=status)
    # qemu reports a fatal signal in its own words.
    lines = process.stderr.splitlines(keepends=True)
    process.stderr = "".join(line for line in lines if not line.startswith("qemu: uncaught target signal"))
    return Profile(Path("profile").absolute(), process)
