"""Go's own reader of pprof files and endpoints."""

import re

from . import run, runtime


def pprof(path, *options):
    env = {"GOTOOLCHAIN": "local", "GOPROXY": "off", "PPROF_TMPDIR": "."}
    return run([runtime("go"), "tool", "pprof", *options, path], env=env).stdout


def pprof_total(path, *options):
    return int(re.search(r"of (\d+)B? total", pprof(path, "-top", "-unit=B", *options))[1])
