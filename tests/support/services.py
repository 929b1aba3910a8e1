"""Programs that keep running, for the tests that look at them meanwhile."""

import contextlib
import os
import signal
import socket
import subprocess
import time
from pathlib import Path

from .commands import HANG_SECONDS, environment
from .paths import LIBRARY
from .profiles import Profile


class Service:
    """It runs until its input ends.

    It prints one line when it is ready, which is `greeting`. The rest of its output becomes `output`.
    """

    def __init__(self, command, *, env=None, status=0):
        self._child = subprocess.Popen(
            [str(word) for word in command],
            env=environment(env),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
            start_new_session=True,
        )
        self._status = status
        self.pid = self._child.pid
        self.greeting = self._child.stdout.readline().strip()
        self.output = None

    def ask(self, line):
        print(line, file=self._child.stdin, flush=True)
        return self._child.stdout.readline().strip()

    def end_input(self):
        self._child.stdin.close()

    def __enter__(self):
        return self

    def __exit__(self, error, *_):
        with self._child:
            try:
                if not error:
                    self.end_input()
                    self._child.wait(HANG_SECONDS)
                    self.output = self._child.stdout.read()
                    assert self._child.returncode == self._status, self.output
            finally:
                if self._child.poll() is None:
                    with contextlib.suppress(ProcessLookupError):
                        os.killpg(self.pid, signal.SIGKILL)


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not (found := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.001)
    return found


def wait_for_listener(family, address):
    def listens():
        with socket.socket(family) as client:
            return client.connect_ex(address) == 0

    wait_until(listens)


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


@contextlib.contextmanager
def recorded_server(command, port, stop):
    """Enters once the port is open. The signal `stop` must end it with status 0, and a silent stderr."""
    env = environment({"LD_PRELOAD": LIBRARY})
    with subprocess.Popen(command, env=env, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE) as server:
        try:
            wait_for_listener(socket.AF_INET, ("127.0.0.1", port))
            yield Profile(Path("profile").absolute(), None)
        finally:
            server.send_signal(stop)
        assert (server.communicate()[1], server.returncode) == (b"", 0)


def disk_bytes(folder):
    """Of a folder whose files come and go."""
    total = 0
    for path in folder.glob("*"):
        with contextlib.suppress(FileNotFoundError):
            total += path.stat().st_blocks * 512
    return total
