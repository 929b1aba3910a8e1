"""Real programs to profile, for the tests and the benchmark."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Optional

from support import BUILD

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
    client: Optional[str] = None  # a shell command, run unrecorded once the file `socket` exists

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
REDIS_LOAD = (
    "redis-benchmark -s socket -q -n 300000 -P 16 -r 100000 -t set,hset,lpush,zadd;"
    "redis-cli -s socket shutdown"
)
EXPRESS = Workload("express", ["node"], [f"{HERE}/express.js"], client=f"node {HERE}/express_load.js 30000")
MORE_WORKLOADS = [
    Workload("perl", ["perl"], [f"{HERE}/hashes.pl"]),
    Workload(
        "redis", ["redis-server"], ["--port", "0", "--unixsocket", "socket", "--save", ""], client=REDIS_LOAD
    ),
    EXPRESS,
    Workload("rust", [], [f"{BUILD}/bench/words"]),
]
SERVER = Workload("server", ["node"], [f"{HERE}/server.js"])
PYTHON_OBJECTS = [
    Workload("records", ["py313"], [f"{HERE}/records.py"]),
    Workload("syntax_trees", ["py313"], [f"{HERE}/syntax_trees.py"]),
    Workload("floats", ["py313"], [f"{HERE}/floats.py"]),
    Workload("calls", ["py313"], [f"{HERE}/calls.py"]),
]
