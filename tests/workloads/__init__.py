"""Real programs to profile, for the tests and the benchmark."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Optional

HERE = Path(__file__).resolve().parent
# Makes each Python object an allocation, which is the hard case for a profiler.
PYTHON_ENV = {"PYTHONMALLOC": "malloc"}


@dataclass(frozen=True)
class Workload:
    name: str
    programs: list[str]  # the command's first words, as `support.runtime` names them
    arguments: list[str]
    stdin: Optional[Path] = None
    env: dict[str, str] = field(default_factory=dict)

    @property
    def runtime(self) -> str:
        first = self.programs[0] if self.programs else ""
        return "python" if first.startswith("py") else "node" if first.startswith("node") else "native"

    def command(self, find: Callable[[str], str]) -> list[str]:
        return [*map(find, self.programs), *self.arguments]


WORKLOADS = [
    Workload("sqlite", ["sqlite3"], [":memory:"], stdin=HERE / "rows.sql"),
    Workload("clang", ["clang++"], ["-O1", "-c", f"{HERE}/regex.cpp", "-o", "regex.o"]),
    Workload("syntax_trees", ["py313"], [f"{HERE}/syntax_trees.py"], env=PYTHON_ENV),
    Workload("pandas", ["py313"], ["-c", "import pandas"], env=PYTHON_ENV),
    Workload("tsc", ["node", "typescript/bin/tsc"], ["--noEmit", "--target", "es2020", f"{HERE}/dom.ts"]),
]
SERVER = Workload("server", ["node"], [f"{HERE}/server.js"])
PYTHON_OBJECTS = [
    Workload("records", ["py313"], [f"{HERE}/records.py"]),
    Workload("syntax_trees", ["py313"], [f"{HERE}/syntax_trees.py"]),
    Workload("floats", ["py313"], [f"{HERE}/floats.py"]),
    Workload("calls", ["py313"], [f"{HERE}/calls.py"]),
]
