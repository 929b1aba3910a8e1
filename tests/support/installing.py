"""Runs the project's Makefile as a user would."""

from .commands import run
from .paths import BUILD, ROOT
from .runtimes import missing

# What an outer make or the caller's shell would pass on.
INHERITED = (
    *("MAKEFLAGS", "MAKELEVEL", "MFLAGS", "CC", "CPPFLAGS", "CFLAGS", "LDFLAGS", "PREFIX", "DESTDIR"),
    *("LIBDIR", "INCLUDEDIR", "MANDIR", "DOCDIR", "PYTHONDIR", "NODEDIR", "ZSHDIR"),
)


def make(*words, env=None, status=0, **variables):
    unset = [f"--unset={name}" for name in INHERITED if name not in (env or {})]
    settings = [f"{name}={value}" for name, value in {"BUILD": BUILD, **variables}.items()]
    return run(["env", *unset, "make", "-C", ROOT, *words, *settings], env=env, status=status)


def install(**options):
    """Never rebuilds, because other tests are using the build."""
    return make("--old-file=all", "install", **options)


def in_namespace(script, *arguments):
    """Runs a shell script that may mount, with no need for root."""
    probe = run(["unshare", "-rm", "true"], status=None)
    if probe.status:
        missing(f"cannot make a namespace: {probe.stderr}")
    return run(["unshare", "-rm", "sh", "-ec", script, "sh", *arguments])
