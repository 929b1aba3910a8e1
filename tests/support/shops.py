"""Three real servers that keep something of every request, for attaching to. Each listens on `socket`."""

import contextlib
import itertools
import socket
import subprocess
from pathlib import Path

from .commands import environment
from .paths import ROOT
from .runtimes import runtime
from .services import wait_for_listener

PROGRAMS = ROOT / "tests/programs/attach"


def exchange(request):
    with socket.socket(socket.AF_UNIX) as client:
        client.connect("socket")
        client.sendall(request)
        return b"".join(iter(lambda: client.recv(65536), b""))


def get(_):
    assert b" 200 OK\r\n" in exchange(b"GET / HTTP/1.0\r\n\r\n")


def store(number):
    assert exchange(b"SET key%d %s\r\nQUIT\r\n" % (number, b"v" * 2000)) == b"+OK\r\n+OK\r\n"


SHOPS = {
    "express": (["node22", PROGRAMS / "shop.js"], get),
    "gunicorn": (
        ["gunicorn", "--bind", "unix:socket", "--log-level", "warning", "--pythonpath", PROGRAMS, "shop"],
        get,
    ),
    "redis": (["redis-server", "--port", "0", "--unixsocket", "socket", "--save", ""], store),
}


@contextlib.contextmanager
def warm_shop(name):
    """Gives the process that answers, and a function that makes one request and checks the answer."""
    (program, *words), send = SHOPS[name]
    numbers = itertools.count()
    env = environment({"PYTHONDONTWRITEBYTECODE": "1"})
    with subprocess.Popen([runtime(program), *map(str, words)], env=env, stdout=subprocess.DEVNULL) as server:
        try:
            wait_for_listener(socket.AF_UNIX, "socket")
            for number in itertools.islice(numbers, 200):
                send(number)
            worker = Path(f"/proc/{server.pid}/task/{server.pid}/children").read_text()
            yield int(worker or server.pid), lambda: send(next(numbers))
        finally:
            server.terminate()


def load_until_exit(tool, request):
    while True:
        request()
        with contextlib.suppress(subprocess.TimeoutExpired):
            assert tool.wait(0.003) == 0
            return
