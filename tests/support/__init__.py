"""What an end-to-end test needs. Each test starts in an empty folder of its own.

profile = record([sample("leak")])
assert profile.stacks("leaked").total("main", "open_session") == 100_000
"""

from .commands import compile_program, run
from .paths import BUILD, LIBRARY, ROOT, SYMBOLIZE, line_of, sample
from .profiles import Profile, record
from .runtimes import runtime
from .stacks import Stacks

__all__ = [
    "BUILD",
    "LIBRARY",
    "ROOT",
    "SYMBOLIZE",
    "Profile",
    "Stacks",
    "compile_program",
    "line_of",
    "record",
    "run",
    "runtime",
    "sample",
]
