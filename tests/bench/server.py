"""A Node server under the load of one client, for the measurements that take minutes."""

import contextlib
import os
import subprocess
import tempfile
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from support import runtime
from workloads import HERE


@dataclass
class LoadedServer:
    folder: Path
    started: float
    client: subprocess.Popen[bytes]

    def seconds_until(self, minutes: int) -> float:
        return self.started + 60 * minutes - time.monotonic()

    def check_load(self) -> None:
        if self.client.poll() is not None:
            raise RuntimeError("the client has ended")


@contextlib.contextmanager
def loaded_server(
    command: Sequence[str | Path], env: dict[str, str], pause_ms: int
) -> Iterator[LoadedServer]:
    """The server runs in a new folder. At the end its collector is waited for too."""
    with tempfile.TemporaryDirectory(prefix="memtrack-bench-") as name:
        folder, started = Path(name), time.monotonic()
        server = subprocess.Popen(command, cwd=folder, env=env)
        while not (folder / "socket").exists():
            time.sleep(0.1)
        load = [runtime("node"), HERE / "express_load.js", "1e9", str(pause_ms)]
        client = subprocess.Popen(load, cwd=folder)
        try:
            yield LoadedServer(folder, started, client)
        finally:
            for child in (client, server):
                child.terminate()
                child.wait()
        os.wait()
