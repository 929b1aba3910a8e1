"""A program for the live views to look at."""

from . import LIBRARY, ROOT, compile_program

RECORDED = {"LD_PRELOAD": LIBRARY}


def phases():
    flags = ("-pthread", "-D_GNU_SOURCE", "-fno-inline", "-fno-optimize-sibling-calls")
    return compile_program(ROOT / "tests/programs/attach/phases.c", *flags)
